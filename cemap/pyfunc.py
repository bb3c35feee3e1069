"""Bundles as MLflow models. Each stored model names this module as its loader, and holds no pickle."""

import base64
import binascii
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ParamSchema, ParamSpec

from cemap.api.explainer import Explainer, bundle_of
from cemap.api.loading import load
from cemap.bundle.manifest import copy_bundle
from cemap.errors import CemapError
from cemap.study.subjects import slug

__all__ = ["log_model", "save_model"]


def log_model(bundle: str | PathLike[str], **options: Any) -> Any:
    """Logs a bundle's folder. The options and the result are those of `mlflow.pyfunc.log_model`."""
    with _flavour(bundle) as flavour:
        return mlflow.pyfunc.log_model(**{"name": slug(Path(bundle).resolve().name), **flavour, **options})


def save_model(bundle: str | PathLike[str], path: str | PathLike[str], **options: Any) -> None:
    """Writes a bundle's folder as an MLflow model, with the options of `mlflow.pyfunc.save_model`."""
    with _flavour(bundle) as flavour:
        mlflow.pyfunc.save_model(str(path), **{**flavour, **options})


@contextmanager
def _flavour(bundle: str | PathLike[str]) -> Iterator[dict[str, Any]]:
    folder = Path(bundle).expanduser().resolve()
    options = [ParamSpec(name, "string", "") for name in ("output", "why_not", "legal", "method")]
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*An input example was not provided")  # the signature has only options
        yield {
            "loader_module": __name__,
            "data_path": str(copy_bundle(folder, Path(scratch, folder.name))),
            "model_config": {"model": "", "preprocess": ""},
            "signature": ModelSignature(params=ParamSchema([*options, ParamSpec("heat_maps", "boolean", False)])),
            "pip_requirements": [],  # MLflow would look for a package named cemap in the public index
        }


class _Model:
    def __init__(self, explainer: Explainer) -> None:
        self._explainer, self._form = explainer, bundle_of(explainer).network.input.form

    def get_raw_model(self) -> Explainer:
        return self._explainer

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        options = {name: value for name, value in (params or {}).items() if value}
        inputs = _inputs(model_input, self._form)
        return [each.to_dict() for each in self._explainer.explain_batch(inputs, **options)]


def _load_pyfunc(path: str, model_config: dict[str, Any] | None = None) -> _Model:
    return _Model(load(path, *((model_config or {}).get(key) or None for key in ("model", "preprocess"))))


def _inputs(given: Any, form: str) -> Any:
    if form == "table" and isinstance(given, dict):  # MLflow's server makes one row's cells arrays of no dimensions
        return pd.DataFrame({name: np.atleast_1d(cells) for name, cells in given.items()})
    is_column = isinstance(given, pd.DataFrame) and given.shape[1] == 1 and given.dtypes.iloc[0].kind == "O"
    if is_column and form != "table":
        given = given.iloc[:, 0]
    if isinstance(given, str | np.ndarray) and np.asarray(given).dtype.kind in "OSU":
        given = np.atleast_1d(given).tolist()
    if isinstance(given, list | tuple | pd.Series) and any(isinstance(each, str) for each in given):
        return [_file(each) if isinstance(each, str) and form != "text" else each for each in given]
    return given


def _file(text: str) -> bytes:
    """Text is never a path, since MLflow's own server passes on whatever a client sends."""
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except (binascii.Error, ValueError):
        raise CemapError("Text must be a file's content in base64. Give a path as a pathlib.Path.") from None
