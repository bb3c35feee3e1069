"""What the kinds share whose preprocessing is a user's code. A bundle never holds that code, so it is named again."""

import copy
import inspect
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import default_collate

from cemap.errors import CemapError
from cemap.inputs.kinds.fields import attention_mask, ways_to_pass
from cemap.inputs.preprocessing import is_code
from cemap.networks.factories import called, imported
from cemap.networks.inputs import Batch, Input, Passing, passed, stacked

T = TypeVar("T")

PROBE = 9  # inputs that code is tried on; more than a model has arguments, so that a list of either can be told apart
TOLERANCE = 0.01  # of the mean size of the values; libraries and processors round differently


@dataclass(frozen=True)
class Raw:
    """One input that the code has yet to prepare."""

    value: Any
    path: Path | None = None  # of its file, if it came from one


@dataclass(frozen=True, kw_only=True)
class Coded(Input):
    code: str = ""  # its name, for messages
    each: bool = False  # whether it takes one input, and not a batch
    passing: Passing = "whole"
    keys: tuple[str, ...] = ()  # that the model takes, where the code returns a dictionary
    check: tuple[float, ...] = ()  # a summary of what it makes of the `made_up` input, by which it is known again

    def __str__(self) -> str:
        return f"what {self.code} returns. That must be the model's input, or a tuple or dictionary of its arguments."

    def handed(self, raws: Sequence[Raw]) -> AbstractContextManager[Any]:
        """The batch as the code takes it."""
        return nullcontext([raw.value for raw in raws])

    def made_up(self) -> Any:
        """An input that holds none of the user's data. None if there is no way to make one."""
        return None

    def summary(self) -> tuple[float, ...]:
        try:
            tensors = self.tensors(stacked([self.prepare(self.made_up())] * 2), torch.device("cpu"), torch.float32)
            parts = tensors.values() if isinstance(tensors, dict) else [tensors]
            values = torch.cat([each.flatten().double() for each in parts]).nan_to_num(0, 0, 0)
        except Exception:  # the user's code may refuse a made-up input, or return what is not a tensor
            return ()
        wave = torch.arange(len(values)).cos()  # so that a change of order shows too
        return tuple(float(f"{each.mean():.4g}") for each in (values.abs(), values, values * wave))

    def adapted(self, sample: Sequence[Any], run: Callable[[Input, Batch], Tensor]) -> Input:
        """Code that draws random numbers cannot be known again."""
        check = self.summary()
        return holding(replace(self, check=check), held_by(self)) if check == self.summary() else self

    def result(self, raws: Sequence[Raw]) -> Any:
        code = held_by(self)
        with self.handed(raws) as batch:
            try:
                return default_collate([_dense(_run(code, x)) for x in batch]) if self.each else _run(code, batch)
            except Exception as error:  # the user's code, which may raise anything
                said = " ".join(str(error).split())[:300].rstrip(".")
                raise CemapError(f"preprocess fails on an input, with {type(error).__name__}: {said}.") from error

    def tensors(self, batch: Any, device: torch.device, dtype: torch.dtype) -> Any:
        result = self.result(batch)
        if isinstance(result, Mapping):
            return {key: _moved(result[key], device, dtype) for key in (*self.keys, "attention_mask") if key in result}
        if self.passing == "positions":
            return {str(number): _moved(each, device, dtype) for number, each in enumerate(result)}
        return _moved(result, device, dtype)

    def call(self, module: nn.Module, tensors: Any) -> Any:
        return passed(module, {key: tensors[key] for key in self.keys} if self.keys else tensors, self.passing)

    def mask(self, tensors: Any) -> Tensor | None:
        return attention_mask(tensors)

    def restored(self, folder: Path, preprocess: Any) -> Input:
        if not is_code(code := named_code(preprocess)):
            raise CemapError(
                f"The inputs of {folder} are prepared by {self.code}, and a bundle never holds code. "
                "Name it with --preprocess package.module:function, or give cemap.load the same preprocess as fit."
            )
        spec = holding(self, code)
        if self.check and not np.allclose(spec.summary() or np.nan, self.check, 0, TOLERANCE * self.check[0] + 1e-6):
            raise CemapError(
                f"This preprocess prepares inputs otherwise than {self.code} did when {folder} was fitted. "
                "Name that one, or fit again."
            )
        return spec


def holding(spec: T, thing: Any) -> T:
    """A copy with something beside its fields, which are all that a manifest stores."""
    twin = copy.copy(spec)
    vars(twin)["_held"] = thing
    return twin


def held_by(spec: Input) -> Any:
    return vars(spec)["_held"]


def named_code(preprocess: Any, folder: Path | None = None) -> Any:
    """A name is imported. A function or class that takes no arguments is a factory, and is called."""
    found = imported(preprocess, folder) if isinstance(preprocess, str) else preprocess
    if not (
        inspect.isfunction(found) or (inspect.isclass(found) and any(map(vars(found).get, ("__call__", "forward"))))
    ):
        return found
    parameters = inspect.signature(found).parameters.values()
    if any(each.default is each.empty for each in parameters):
        return found
    return called(found, preprocess, "returns the preprocessing")


def workable(model: nn.Module, ways: Sequence[Coded], sample: Sequence[Any], code: Any) -> list[Any]:
    """The first of these ways to hand over inputs that the code accepts, with each way to pass its result on."""
    name = getattr(code, "__qualname__", type(code).__name__)
    probe = [sample[round(place)] for place in np.linspace(0, len(sample) - 1, PROBE)]
    failures = []
    for each in (True,) if type(code).__module__.startswith("torchvision.") else (False, True):
        for way in (replace(way, code=name, each=each) for way in ways):
            try:
                result = holding(way, code).result(stacked([way.prepare(x) for x in probe]))  # type: ignore[arg-type]
                passings = _passings(model, result)
            except CemapError as error:
                failures.append(error)
            else:
                return [holding(replace(way, passing=how, keys=keys), code) for how, keys in passings]
    raise failures[0]


@contextmanager
def on_disk(raws: Sequence[Raw], suffixes: Sequence[str], as_strings: bool) -> Iterator[list[Any]]:
    """Paths, for code that opens files itself. What came without one is written to a temporary file."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = []
        for number, (raw, suffix) in enumerate(zip(raws, suffixes, strict=True)):
            paths.append(raw.path or Path(scratch, f"{number}{suffix}"))
            if raw.path is None:
                paths[-1].write_bytes(raw.value)
        yield list(map(str, paths)) if as_strings else paths


def _run(code: Any, inputs: Any) -> Any:
    if hasattr(code, "image_mean") or hasattr(code, "image_processor"):  # Hugging Face's processors
        return code(images=inputs, return_tensors="pt")
    if hasattr(code, "pad_token"):  # and its tokenisers that cannot be stored
        return code(inputs, padding=True, truncation=True, return_tensors="pt")
    return code(inputs) if callable(code) else code.transform(inputs)


def _passings(model: nn.Module, result: Any) -> list[tuple[Passing, tuple[str, ...]]]:
    if isinstance(result, Mapping):
        return ways_to_pass(model, result)
    if isinstance(result, tuple | list) and len(result) != PROBE:
        return [("positions", ()), ("whole", ())]
    if result is None or tuple(getattr(result, "shape", (PROBE,))[:1]) != (PROBE,):
        found = None if result is None else f"the shape {tuple(result.shape)}"
        raise CemapError(f"preprocess returns {found} for {PROBE} inputs. It must return a row for each.")
    return [("whole", ())]


def _dense(values: Any) -> Any:
    if hasattr(values, "toarray"):  # SciPy's sparse matrices
        return values.toarray()
    if hasattr(values, "iloc"):
        return values.to_numpy() if values.to_numpy().dtype.kind in "iu" else values.to_numpy(float, na_value=np.nan)
    return values


def _moved(values: Any, device: torch.device, dtype: torch.dtype) -> Any:
    """Numbers as a tensor for the model. Anything else is left as it is."""
    if isinstance(values, tuple):
        return tuple(_moved(each, device, dtype) for each in values)
    if isinstance(values, list) and values and not isinstance(values[0], str):
        items = [_moved(each, device, dtype) for each in values]
        is_even = all(isinstance(each, Tensor) and each.shape == items[0].shape for each in items)
        return torch.stack(items) if is_even else items
    if isinstance(values := _dense(values), np.ndarray | np.number | int | float):
        values = torch.tensor(np.array(values, float if getattr(values, "dtype", None) == np.dtype(object) else None))
    if not isinstance(values, Tensor):
        return values
    return values.to(device, dtype if values.is_floating_point() else None)
