"""Building fused.c with the machine's C compiler, once. Without one, populations run on torch's own kernels."""

import ctypes
import hashlib
import logging
import os
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).with_name("fused.c")
# Sums may be reordered, so that they vectorise. Unlike -ffast-math, this keeps NaN and infinity.
ARITHMETIC = "-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math", "-fno-math-errno"
FLAGS = "-O2", "-ftree-vectorize", "-march=native", "-fopenmp", *ARITHMETIC

_log = logging.getLogger("cemap")


@cache
def library(real: str) -> ctypes.CDLL | None:
    """`real` is "float" or "double". None where the environment's CC is empty or cannot build it."""
    compiler = os.environ.get("CC", "cc")
    if sys.platform != "linux" or not compiler:  # on a Mac without Xcode, cc opens a window
        return None
    try:
        return ctypes.CDLL(str(_built([*shlex.split(compiler), *FLAGS, f"-Dreal={real}"])))
    except (OSError, RuntimeError, ValueError, subprocess.SubprocessError) as error:
        _log.info("Mappers train more slowly, since their kernels could not be compiled: %s", error)
        return None


def _built(command: list[str]) -> Path:
    # The compiler's macros name its version and this processor's instructions. Machines may share a home folder.
    macros = _output([*command, "-dM", "-E", "-x", "c", os.devnull])
    key = hashlib.sha256(repr((command, sorted(macros.splitlines()), SOURCE.read_bytes())).encode()).hexdigest()
    file = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cemap" / f"fused-{key[:24]}.so"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:  # other workers may be building it too
            _output([*command, "-shared", "-fPIC", str(SOURCE), "-o", str(draft := Path(folder) / file.name), "-lm"])
            draft.replace(file)
    return file


def _output(command: list[str]) -> bytes:
    return subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL).stdout
