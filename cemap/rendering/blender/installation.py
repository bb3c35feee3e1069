"""Check that Blender can start, without the seconds that starting it takes."""

import ctypes
import sys
from importlib.util import find_spec

from cemap.errors import CemapError

# What bpy links against on Linux, even with no display, and the Debian package of each.
_LIBRARIES = {
    "libX11.so.6": "libx11-6",
    "libXrender.so.1": "libxrender1",
    "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libSM.so.6": "libsm6",
    "libICE.so.6": "libice6",
    "libGL.so.1": "libgl1",
}


def require_blender() -> None:
    """Raise a `CemapError` that says what to install if rendering cannot work here."""
    if find_spec("bpy") is None:
        python = "{}.{}".format(*sys.version_info)
        version = "" if python == "3.11" else f"Blender needs Python 3.11, and this is {python}. "
        raise CemapError(
            f"Rendering needs Blender, which is cemap's `render` extra. {version}"
            'Install cemap again with it, on Python 3.11: pip install ".[render]" in a checkout, '
            'or pip install "cemap[render] @ URL" with the URL of its wheel or git repository.'
        )
    if sys.platform == "linux" and (missing := [name for name in _LIBRARIES if not _loads(name)]):
        raise CemapError(
            f"Blender needs system libraries that are missing: {', '.join(missing)}. "
            f"On Debian or Ubuntu, run: apt-get install {' '.join(_LIBRARIES[name] for name in missing)}"
        )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
