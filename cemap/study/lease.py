"""One writer at a time for a folder in an object store, which has no locks.

A writer announces itself in a file of its own and then lists the others'. Of two that start together, at least one sees
the other. Each keeps rewriting its file, so one that stays the same was left by a killed process.
No two machines' clocks are compared.
"""

import _thread
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cemap.errors import CemapError
from cemap.storage import Location

PREFIX = ".lease-"
BEAT, PATIENCE = 2.0, 20.0  # seconds


class Busy(Exception):
    pass


@contextmanager
def leased(folder: Location) -> Iterator[None]:
    mine, ended, lost = folder / f"{PREFIX}{uuid.uuid4().hex}", threading.Event(), threading.Event()

    def renew() -> None:
        while not ended.wait(BEAT):
            with suppress(OSError):  # the run's own work reports a store that stays away
                if not mine.exists():  # this process stood still for so long that another took it for dead
                    lost.set()
                    _thread.interrupt_main()
                    return
                mine.write_bytes(uuid.uuid4().bytes)

    mine.write_bytes(uuid.uuid4().bytes)  # A read fails if the size changes while it is under way.
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        _outwait([folder / name for name in folder.names() if name.startswith(PREFIX) and name != mine.name])
        yield
    except KeyboardInterrupt:
        if lost.is_set():
            raise CemapError(f"Another `cemap run` has taken over {folder}, so this one stopped.") from None
        raise
    finally:
        ended.set()
        renewer.join()
        with suppress(OSError):
            mine.unlink()


def _outwait(rivals: list[Location]) -> None:
    seen = {rival: _content(rival) for rival in rivals}
    deadline = time.monotonic() + PATIENCE
    while seen and time.monotonic() < deadline:
        time.sleep(BEAT / 2)
        for rival, before in list(seen.items()):
            if (now := _content(rival)) is None:
                del seen[rival]
            elif now != before:
                raise Busy
    for rival in seen:
        rival.unlink()


def _content(lease: Location) -> bytes | None:
    try:
        return lease.read_bytes()
    except OSError:  # It is not always FileNotFoundError if the lease ends during the read.
        if lease.exists():
            raise
        return None
