"""Runs a study, and says how much CPU time went on anything but its work.

    python benchmarks/ray_overhead.py jobs/study.toml --out runs/study

The work is what the writers of parts and the trials use, with Blender. Ray's share is every other process that the run
starts, the workers' own start-up and messaging, and the driver while it waits on Ray. The driver's other time, for
planning, MLflow and the report, is on neither side.
"""

import argparse
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from cemap.cli.bars import Bars
from cemap.progress import Advance
from cemap.stages import WORK
from cemap.study.run import run_study


class Timed(Bars):
    driver = 0.0

    @contextmanager
    def step(self, title: str, total: int, unit: str) -> Iterator[Advance]:
        start = time.process_time() - sum(aside.values())
        with super().step(title, total, unit) as advance:
            yield advance
        self.driver += time.process_time() - sum(aside.values()) - start


used: dict[psutil.Process, tuple[str, float]] = {}
aside: dict[int | None, float] = {}  # of the driver's threads that log to MLflow, and of the one that watches


def watch() -> None:
    own = psutil.Process()
    while True:
        for process in own.children(recursive=True):
            with suppress(psutil.Error):
                kind = "blender" if "blender.worker" in " ".join(process.cmdline()) else used.get(process, ("ray",))[0]
                used[process] = kind, sum(process.cpu_times()[:2])
        named = {each.native_id for each in threading.enumerate() if each.name.startswith(("cemap-aside", "watch"))}
        aside.update({each.id: each.user_time + each.system_time for each in own.threads() if each.id in named})
        time.sleep(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    earlier, progress = set(arguments.out.glob(f"stages/*/*/{WORK}")), Timed()
    threading.Thread(target=watch, name="watch", daemon=True).start()
    run_study(arguments.study, str(arguments.out), progress)
    work, others = Counter[str](), Counter[str]()
    for path in set(arguments.out.glob(f"stages/*/*/{WORK}")) - earlier:
        work[path.parts[-3]] += json.loads(path.read_text())["cpu_seconds"]
    for kind, seconds in used.values():
        others[kind] += seconds
    overhead = others["ray"] - work.total() + progress.driver
    work["dataset"] += others["blender"]
    print(f"Work, in CPU seconds: {', '.join(f'{kind} {seconds:.0f}' for kind, seconds in work.items())}")
    print(
        f"Ray: {overhead:.0f} s, of which the driver {progress.driver:.0f} s. That adds {overhead / work.total():.1%}."
    )
    print(f"The driver's other time: {time.process_time() - progress.driver:.0f} s")


if __name__ == "__main__":
    main()
