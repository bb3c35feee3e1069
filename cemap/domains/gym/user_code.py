"""The modules that a study file names."""

import hashlib
import sys
from pathlib import Path
from types import ModuleType

from cemap.errors import CemapError
from cemap.explain.factories import imported


def user_module(name: str, folder: Path, setting: str) -> ModuleType:
    """`name` is a module's, or a .py file's."""
    try:
        return sys.modules[imported(f"{name}:__name__", folder)]
    except Exception as error:
        cause = str(error).replace(":__name__", "") if isinstance(error, CemapError) else f"{name} failed: {error!r}"
        raise CemapError(f"{setting}: {cause}") from None


def source_key(name: str, folder: Path, setting: str) -> str:
    """Changes with the file of the module in `module:function`, so that what it made is made again."""
    module = name.rpartition(":")[0]
    file = getattr(user_module(module, folder, setting), "__file__", None) if module else None
    return hashlib.sha256(Path(file).read_bytes() if file else b"").hexdigest()
