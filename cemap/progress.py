"""How a run tells its caller what it is doing. Only the command line prints."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[[int], object]


class Progress:
    """Says nothing."""

    def step(self, title: str, total: int, unit: str) -> AbstractContextManager[Advance]:
        return nullcontext(lambda _: None)

    def skipped(self, title: str) -> None:
        pass
