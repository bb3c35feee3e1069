"""Printing what `cemap run --dry-run` foresees."""

import os
from pathlib import Path

from cemap.study.forecast import forecast

LINE = "{:<22}{:>20}{:>8}{:>12}{:>10}"
BUSY = 0.75  # the share of the cores' time that goes on the work; the rest is Ray's, MLflow's or idle


def print_forecast(study: Path) -> None:
    steps, cores = forecast(study), os.cpu_count() or 1
    print(LINE.format("Stage", "Work", "Trials", "Core time", "Disk"))
    for step in steps:
        work = f"{step.count:,} {step.unit:<8}"
        print(LINE.format(step.title, work, step.trials or "", _duration(step.seconds), _size(step.bytes)))
    totals = [sum(getattr(step, name) for step in steps) for name in ("trials", "seconds", "bytes")]
    print(LINE.format("In all", "", totals[0], _duration(totals[1]), _size(totals[2])))
    wall = sum(step.seconds / min(cores, step.trials or cores) for step in steps) / BUSY
    print(f"\nEstimated time from scratch on this machine's {cores} cores, without a GPU: {_duration(wall)}.")
    print("Expect times and sizes to be within a factor of two. Nothing was run or written.")


def _duration(seconds: float) -> str:
    unit, size = next(
        (each for each in (("days", 86400), ("h", 3600), ("min", 60)) if seconds >= 2 * each[1]), ("s", 1)
    )
    return f"{seconds / size:.{int(size > 60)}f} {unit}"


def _size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
