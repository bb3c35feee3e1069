"""The modules that a study file names."""

import hashlib
from pathlib import Path
from types import ModuleType

from cemap.errors import CemapError
from cemap.networks.factories import module_of


def user_module(name: str, folder: Path, setting: str) -> ModuleType:
    """`name` is a module's, or a .py file's."""
    try:
        return module_of(f"{name}:*", folder)
    except CemapError as error:
        raise CemapError(f"{setting}: {str(error).replace(':*', '')}") from None


def source_key(name: str, folder: Path, setting: str) -> str:
    """Changes with the file of the module in `module:function`, so that what it made is made again."""
    module = name.rpartition(":")[0]
    file = getattr(user_module(module, folder, setting), "__file__", None) if module else None
    return hashlib.sha256(Path(file).read_bytes() if file else b"").hexdigest()
