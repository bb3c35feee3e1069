"""Scenes in, pixels out, through a child process that runs Blender.

bpy cannot share a process politely. It must be imported, called and shut down on one thread, or it crashes at exit,
and it reports its progress from C straight to stdout. A child has a main thread and a stdout of its own.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from tempfile import TemporaryFile

import numpy as np

from cemap.errors import CemapError
from cemap.rendering.blender.installation import require_blender
from cemap.rendering.staged import StagedScene

_TURN = threading.Lock()


@dataclass(frozen=True)
class Renderer:
    """Renders square pictures `size` pixels wide with `samples` rays a pixel, on one core.

    Any thread may call it. All renderers of a process share one Blender, which starts with the first picture.
    """

    size: int
    samples: int

    def __post_init__(self) -> None:
        if not 32 <= self.size <= 512:
            raise CemapError(f"Pictures are 32 to 512 pixels wide, not {self.size}.")
        if self.samples < 1:
            raise CemapError(f"Rendering needs at least 1 sample a pixel, not {self.samples}.")
        require_blender()

    def shoot(self, staged: StagedScene) -> np.ndarray:
        """(size, size, 3) uint8 sRGB."""
        with _TURN:
            with suppress(_Stopped):  # it may have been killed, as for lack of memory. A new one gets one try.
                return _blender(os.getpid()).shoot(staged, self.size, self.samples)
            return _blender(os.getpid()).shoot(staged, self.size, self.samples)


class _Stopped(RuntimeError):
    pass


class _Blender:
    """The child process. It ends when its stdin closes, so it never outlives its parent, even a killed one."""

    def __init__(self) -> None:
        self._log = TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "cemap.rendering.blender.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )
        atexit.register(self._close)

    def shoot(self, staged: StagedScene, size: int, samples: int) -> np.ndarray:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        try:
            pickle.dump((staged, size, samples), requests)
            requests.flush()
            return pickle.load(replies)
        except BaseException as error:
            # Even after Ctrl-C the child must go: its late reply would pass for the next scene's picture.
            _blender.cache_clear()
            log = self._close()
            if isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
                raise _Stopped(f"Blender stopped with status {self._process.returncode}.\n{log}") from None
            raise

    def _close(self) -> str:
        """End the child and return what it wrote to stderr."""
        atexit.unregister(self._close)
        self._process.communicate(pickle.dumps(None))  # Closing is not enough while a fork holds the pipe open.
        with self._log as log:
            log.seek(0)
            return log.read().decode(errors="replace")


@cache
def _blender(owner: int) -> _Blender:
    """Cached by process id, so that a forked process does not talk to its parent's Blender."""
    return _Blender()
