"""How a long computation tells its caller what it is doing."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Advance = Callable[[int], object]
LAYOUT = "{desc:<20} {percentage:3.0f}%|{bar}| {n}/{total} {unit} [{elapsed}<{remaining}]"


class Progress:
    """Says nothing."""

    def step(self, title: str, total: int, unit: str) -> AbstractContextManager[Advance]:
        return nullcontext(lambda _: None)

    def skipped(self, title: str) -> None:
        pass


class Bars(Progress):
    """On standard error."""

    @contextmanager
    def step(self, title: str, total: int, unit: str) -> Iterator[Advance]:
        from tqdm import tqdm

        pause = 0.2 if is_watched() else 15  # a log keeps every redrawing
        width = shutil.get_terminal_size().columns  # tqdm's own reading hides the bar where a terminal reports no size
        with tqdm(
            desc=title, total=total, unit=unit, bar_format=LAYOUT, mininterval=pause, smoothing=0, ncols=width, nrows=24
        ) as bar:
            yield lambda count: bar.update(min(count, total - bar.n))  # a retried trial counts its steps again

    def skipped(self, title: str) -> None:
        print(f"{title:<20} already done", file=sys.stderr)  # noqa: T201


def is_watched() -> bool:
    """Whether standard error goes to a terminal or a notebook."""
    return (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
