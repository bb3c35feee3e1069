"""The child process of a `Renderer`: reads pickled stages from stdin and answers each with its pixels on stdout."""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory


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
    # No folder is kept between pictures, so none is left when Ray kills an actor's children.
    with TemporaryDirectory(prefix="cemap-") as scratch, one_core():
        os.environ["TMPDIR"] = scratch  # Blender makes a folder there as it starts, and rendering never uses it.
        from cemap.rendering.blender.studio import Studio

        studio = Studio()
    with suppress(EOFError, BrokenPipeError):
        while request := pickle.load(sys.stdin.buffer):
            pickle.dump(studio.shoot(*request), replies)
            replies.flush()


if __name__ == "__main__":
    main()
    os._exit(0)  # Nothing is left to save, and bpy's own shutdown is slow.
