"""The child process of a `Renderer`: reads pickled stages from stdin and answers each with its pixels on stdout."""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image


@contextmanager
def one_core() -> Iterator[None]:
    """Show Blender a single core while it starts.

    Its scheduler, TBB, sizes its pool once, from the cores that it may use then. If Cycles is later limited to one
    thread, a spare worker spins for ever, even between renders, and takes a second core.
    """
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {sorted(cores)[os.getpid() % len(cores)]})
    yield
    os.sched_setaffinity(0, cores)


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Blender's progress reports.
    # Without a display, bpy gives a render's pixels only through a file. Blender's own scratch folder goes there too.
    with TemporaryDirectory(prefix="cemap-blender-") as folder, suppress(EOFError, BrokenPipeError):
        os.environ["TMPDIR"] = folder
        path = Path(folder) / "picture.bmp"
        with one_core():
            from cemap.domains.buildings.blender.studio import Studio

            studio = Studio()
        while True:
            stage, size, samples = pickle.load(sys.stdin.buffer)
            studio.shoot(stage, size, samples, path)
            with Image.open(path) as picture:
                pickle.dump(np.asarray(picture), replies)
            replies.flush()
            path.unlink()


if __name__ == "__main__":
    main()
    os._exit(0)  # Nothing is left to save, and bpy's own shutdown is slow.
