"""Importing the code that someone names as `package.module:factory`. A bundle never names it for them."""

import sys
import traceback
from functools import reduce
from importlib import import_module, invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import nn

from cemap.errors import CemapError
from cemap.seeds import derive_seed


def imported(name: str, folder: Path | None = None) -> Any:
    """The module may be installed, or lie in `folder`, which is the working folder by default."""
    module, attribute = module_of(name, folder), name.rpartition(":")[2].strip()
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        names = [key for key, each in vars(module).items() if getattr(each, "__module__", None) == module.__name__]
        defined = f" It defines: {', '.join(names)}." if names else ""
        raise CemapError(f"Cannot import {name}: the module has no {attribute}.{defined}") from None


def module_of(name: str, folder: Path | None = None) -> ModuleType:
    module, _, attribute = (part.strip() for part in name.rpartition(":"))
    if not module or not attribute:
        raise CemapError(f"Name the code as package.module:factory or path/to/file.py:factory, not {name}.")
    root = (folder if folder and folder.is_dir() else Path()).resolve()  # another node has its own working folder
    file = root / f"{module.replace('.', '/')}.py"
    if module.endswith(".py") and not file.is_file():
        if not (file := root / Path(module).expanduser()).is_file():
            raise CemapError(f"Cannot import {name}: there is no file {file}.")
        root = next(parent for parent in file.resolve().parents if not (parent / "__init__.py").exists())
        module = ".".join(file.resolve().relative_to(root).with_suffix("").parts)
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    invalidate_caches()
    try:
        return _from_file(module, file.resolve()) if file.is_file() and "." not in module else import_module(module)
    except ImportError as error:
        raise CemapError(
            f"Cannot import {name}: {error}. Install it, or name its file, as in path/to/model.py:{attribute}."
        ) from None
    except (Exception, SystemExit) as error:
        raise CemapError(f"Importing {name} failed with {_described(error)}.") from error


def build_model(factory: Any, folder: Path | None = None) -> nn.Module:
    """`factory` takes no arguments and returns a module. It may be given by name."""
    with torch.random.fork_rng(devices=[]):
        function = imported(factory, folder) if isinstance(factory, str) else factory
        module = function if isinstance(function, nn.Module) else called(function, factory, "returns a model")
    if not isinstance(module, nn.Module):
        raise CemapError(f"{factory} returned a {type(module).__name__}, where a torch.nn.Module is needed.")
    return module


def called(function: Any, name: Any, purpose: str) -> Any:
    try:
        return function()
    except CemapError:
        raise
    except Exception as error:
        raise CemapError(
            f"Calling {name} failed with {_described(error)}. "
            f"It must be a function or class that takes no arguments and {purpose}."
        ) from error


def _from_file(name: str, file: Path) -> ModuleType:
    """Many files are called model.py, so this one takes another name if that is in use."""
    if name in sys.modules and Path(getattr(sys.modules[name], "__file__", None) or "").resolve() != file:
        name = f"{name}_{derive_seed(str(file))}"
    if name not in sys.modules:
        spec: Any = spec_from_file_location(name, file)
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _described(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__ and f.filename[0] != "<"]
    where = f" at {frames[0].filename}, line {frames[0].lineno}" if frames else ""
    return f"{type(error).__name__}{where}: {str(error).rstrip('.')}"
