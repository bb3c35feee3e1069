"""Progress bars on standard error."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from cemap.progress import Advance, Progress

LAYOUT = "{desc:<20} {percentage:3.0f}%|{bar}| {n}/{total} {unit} [{elapsed}<{remaining}]"


class Bars(Progress):
    @contextmanager
    def step(self, title: str, total: int, unit: str) -> Iterator[Advance]:
        pause = 0.2 if sys.stderr.isatty() else 15  # a log keeps every redrawing
        width = shutil.get_terminal_size().columns  # tqdm's own reading hides the bar where a terminal reports no size
        with tqdm(
            desc=title, total=total, unit=unit, bar_format=LAYOUT, mininterval=pause, smoothing=0, ncols=width, nrows=24
        ) as bar:
            yield lambda count: bar.update(min(count, total - bar.n))  # a retried trial counts its steps again

    def skipped(self, title: str) -> None:
        print(f"{title:<20} already done", file=sys.stderr)
