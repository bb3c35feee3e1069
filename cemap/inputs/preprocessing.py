"""A user's preprocessing as plain settings.

What is read from torchvision's and Hugging Face's objects is a guess, which `kinds/image.py` checks by running them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from cemap.errors import CemapError

Side = Annotated[int, Field(ge=1, le=8192)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]

_PILLOW = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}
_FORMS = {
    "size": "a side, or [height, width], from 1 to 8,192 pixels",
    "resize": "the shorter side, from 1 to 8,192 pixels",
    "channels": "1 or 3",
    "interpolation": "nearest, bilinear, bicubic or lanczos",
    "mean": "a number or a list of numbers",
    "std": "a positive number or a list of them",
}
_INSTEAD = f"Give preprocess as a function, or as a dictionary of {', '.join(_FORMS)}."


class Transformer(Protocol):
    """As in scikit-learn."""

    def transform(self, inputs: Any, /) -> Any: ...


Preprocess = Mapping[str, Any] | Callable[..., Any] | Transformer | str  # a string names code to import


@dataclass(frozen=True)
class Preprocessing:
    """What is None is taken from the inputs and the model. `ImageInput` and `ArrayInput` say what the rest mean."""

    size: Side | tuple[Side, Side] | None = None
    resize: Side | None = None
    channels: Literal[1, 3] | None = None
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos"] | None = None
    mean: tuple[Finite, ...] | None = None
    std: tuple[Positive, ...] | None = None

    @property
    def for_images(self) -> bool:
        return any((self.size, self.resize, self.channels, self.interpolation))


def is_code(preprocess: Any) -> bool:
    return callable(preprocess) or hasattr(preprocess, "transform")


def read_preprocessing(source: Any) -> Preprocessing:
    if source is None:
        return Preprocessing()
    settings = {key: value for key, value in _settings(source).items() if value is not None}
    if unknown := [key for key in settings if key not in _FORMS]:
        raise CemapError(f"preprocess has no setting {unknown[0]!r}. It has: {', '.join(_FORMS)}.")
    for key, value in settings.items():
        values = np.asarray(value, dtype=object).ravel().tolist()
        settings[key] = values[0] if len(values) == 1 and key not in ("mean", "std") else values
    try:
        return TypeAdapter(Preprocessing).validate_python(settings)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        raise CemapError(f"In preprocess, {key} must be {_FORMS[key]}, not {str(settings[key])[:60]}.") from None


def _settings(source: Any) -> Mapping[str, Any]:
    if isinstance(source, Mapping):
        return source
    if hasattr(source, "image_mean"):
        return _from_processor(source)
    if hasattr(source, "resize_size"):  # torchvision's weights.transforms()
        kept = {"size": source.crop_size, "resize": source.resize_size, "mean": source.mean, "std": source.std}
        return kept | {"interpolation": _interpolation(source.interpolation)}
    if isinstance(getattr(source, "transforms", None), list):
        return _from_steps(source.transforms)
    if type(source).__module__.startswith("torchvision.transforms"):
        return _from_steps([source])
    raise CemapError(f"A {type(source).__name__} cannot prepare inputs. {_INSTEAD}")


def _from_processor(processor: Any) -> dict[str, Any]:
    def sides(size: Any) -> Any:
        return size.get("shortest_edge") or (size.get("height"), size.get("width"))

    size = sides(processor.size) if getattr(processor, "do_resize", True) else None
    if (fraction := getattr(processor, "crop_pct", None)) and isinstance(size, int):  # as in ResNet and ConvNeXt
        settings = {"size": size, "resize": int(size / fraction) if size < 384 else None}
    else:
        settings = _geometry(size, sides(processor.crop_size) if getattr(processor, "do_center_crop", False) else None)
    scale = 255 * (processor.rescale_factor if getattr(processor, "do_rescale", False) else 1)
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else (0, 1)
    scaled = {"mean": np.divide(mean, scale), "std": np.divide(std, scale)}
    return settings | scaled | {"interpolation": _interpolation(processor.resample)}


def _from_steps(steps: list[Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {"interpolation": "bilinear"}
    size = crop = None
    for step in steps:
        kind = type(step).__name__
        if kind == "Resize" and size is None and crop is None and not getattr(step, "max_size", None):
            size = step.size if isinstance(step.size, int) or len(step.size) == 2 else step.size[0]
            settings["interpolation"] = _interpolation(step.interpolation)
        elif kind == "CenterCrop" and crop is None:
            crop = step.size
        elif kind == "Normalize" and "mean" not in settings:
            settings |= {"mean": step.mean, "std": step.std}
        elif kind == "Grayscale" and step.num_output_channels == 1:
            settings["channels"] = 1
        elif not kind.endswith(("ToTensor", "ToImage", "RGB")) and not (kind == "ToDtype" and step.scale):
            raise CemapError(f"The step {kind} cannot be saved as preprocessing. {_INSTEAD}")
    return settings | _geometry(size, crop)


def _geometry(size: Any, crop: Any) -> dict[str, Any]:
    """For a resize, of the shorter side or to a height and width, and then a crop of the centre."""
    if isinstance(size, int):
        return {"resize": size, "size": crop or size}
    if crop is not None and tuple(crop) != tuple(size or ()):
        raise CemapError(f"A crop can be saved only after a resize of the shorter side. {_INSTEAD}")
    return {"size": size}


def _interpolation(mode: Any) -> Any:
    value = getattr(mode, "value", mode)
    return _PILLOW.get(value, value)
