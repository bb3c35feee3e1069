"""The ways in which a model might take some inputs, the likeliest first. Running it shows which is right."""

import inspect
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from torch import nn

from cemap.errors import CemapError
from cemap.inputs.batches import as_array, read_values
from cemap.inputs.images import opened
from cemap.inputs.preprocessing import Preprocessing
from cemap.networks.inputs import ArrayInput, DictInput, ImageInput, Input

TARGETS = ("label", "labels", "target", "targets")  # beside the inputs in a Dataset's dictionaries


def possible_inputs(model: nn.Module, sample: Sequence[Any], settings: Preprocessing) -> Sequence[Input]:
    first = sample[0]
    is_file = isinstance(first, str | PathLike | bytes)
    holds_values = isinstance(first, str | PathLike) and Path(first).suffix.lower() in (".npy", ".npz", ".json")
    if isinstance(first, Image.Image) or (is_file and not holds_values):
        return _images(model, sample, settings)
    if is_file:
        first = read_values(first)
    if isinstance(first, Mapping):
        if settings != Preprocessing():
            raise CemapError("preprocess is for images and arrays. Prepare a dictionary's values beforehand.")
        return _dictionaries(model, first)
    if settings.for_images and not is_file:
        return _images(model, sample, settings)
    values = as_array(first, "The input")
    if values.dtype.kind not in "fiub":
        raise CemapError("The inputs must be images or hold numbers only. Tokenise text beforehand.")
    exact = _normalised(_array(values), settings)
    if values.dtype == np.uint8 and values.ndim >= 2 and {values.shape[0], values.shape[-1]} & {1, 3}:
        images = _images(model, sample, settings) if values.ndim == 3 else []
        return images or [exact] if settings != Preprocessing() else [exact, *images]
    return list(dict.fromkeys([exact, replace(exact, dtype="float32")]))


def _array(values: np.ndarray) -> ArrayInput:
    kept: Any = values.dtype.name if values.dtype.name in ("float64", "uint8", "bool") else None
    return ArrayInput(values.shape, kept or ("float32" if values.dtype.kind == "f" else "int64"))


def _normalised(spec: ArrayInput, settings: Preprocessing) -> ArrayInput:
    def for_each_value(name: str, given: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if given is None:
            return None
        channels, size = spec.shape[:1] if len(spec.shape) == 3 else spec.shape[-1:], int(np.prod(spec.shape))
        if len(given) not in (1, size, *channels):
            raise CemapError(f"In preprocess, {name} has {len(given)} values, for inputs of the shape {spec.shape}.")
        spread = np.repeat if len(spec.shape) == 3 else np.tile
        return tuple(spread(given, size // len(given)).tolist())

    return replace(spec, mean=for_each_value("mean", settings.mean), std=for_each_value("std", settings.std))


def _dictionaries(model: nn.Module, first: Mapping[str, Any]) -> list[Input]:
    parameters = inspect.signature(model.forward).parameters.values()
    named = {each.name: each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}
    required = {name for name, each in named.items() if each.default is each.empty}
    arrays = {name: as_array(values, f"The input's {name}") for name, values in first.items()}
    fields = {
        name: _array(values)
        for name, values in arrays.items()
        if values.dtype.kind in "fiub" and (name in required or name not in TARGETS)
    }
    if not fields:
        raise CemapError(f"The inputs are dictionaries with no arrays of numbers. Their keys: {', '.join(first)}.")
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters)
    by_name = {name: field for name, field in fields.items() if takes_any or name in named}
    ways = [DictInput(by_name)] * bool(by_name and required <= fields.keys()) + [DictInput(fields, keywords=False)]
    as_floats = [
        replace(way, fields={name: replace(field, dtype="float32") for name, field in way.fields.items()})
        for way in ways
    ]
    return [*ways, *(way for way in as_floats if way not in ways)]


def _images(model: nn.Module, sample: Sequence[Any], settings: Preprocessing) -> list[Input]:
    looks = [
        opened(each, lambda image: ((image.height, image.width), Image.getmodebase(image.mode))) for each in sample
    ]
    sizes = Counter(size for size, _ in looks)
    size = settings.size or settings.resize or sizes.most_common(1)[0][0]
    if len(sizes) > 1 and not (settings.size or settings.resize):
        warnings.warn(
            f"The images differ in size, so all are scaled to the commonest height and width, {size}. "
            'Give the size that the model was trained on, as in preprocess={"size": 224}.',
            stacklevel=2,
        )
    if settings.resize and settings.resize < np.min(size):
        raise CemapError(f"In preprocess, resize ({settings.resize}) must be at least size ({size}), which is a crop.")
    mean, std = settings.mean or (0.0,), settings.std or (1.0,)
    first = next((each.in_channels for each in model.modules() if isinstance(each, nn.Conv2d)), None)
    is_grey = first == 1 or (first != 3 and all(mode == "L" for _, mode in looks))
    options: Any = [settings.channels] if settings.channels else [1, 3] if is_grey else [3, 1]
    if not (options := [channels for channels in options if {len(mean), len(std)} <= {1, channels}]):
        raise CemapError("In preprocess, mean and std take one number, or one for each of the image's channels.")
    interpolation = settings.interpolation or "bilinear"
    return [ImageInput(size, channels, mean, std, settings.resize, interpolation) for channels in options]
