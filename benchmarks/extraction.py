"""Peak memory while a custom study reads a folder of images and extracts their activations. Linux only.

    python benchmarks/extraction.py 10000
    python benchmarks/extraction.py 100000

The images are JPEGs of noise, and the network is small, so that the images are most of what could fill memory.
"""

import argparse
import re
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
import psutil
import torch
from PIL import Image
from torch import nn

SIDE = 96
ONTOLOGY = """Prefix(:=<http://cemap.example/noise#>)
Ontology(EquivalentClasses(:Both ObjectIntersectionOf(:Red :Green)))"""
STUDY = f"""
data = {{ domain = "custom", inputs = "images", labels = "labels.csv", ontology = "noise.ofn" }}
model = {{ factory = '{Path(__file__).resolve()}:build', weights = "weights.pt", outputs = "Both" }}
"""


def build() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 4, stride=4), nn.ReLU(), nn.Conv2d(8, 16, 4, stride=4), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(16 * (SIDE // 16) ** 2, 1)),
    )


def write_study(folder: Path, count: int) -> Path:
    random, lines = np.random.default_rng(0), ["file,Red,Green"]
    (folder / "images").mkdir()
    for index in range(count):
        pixels = np.frombuffer(random.bytes(SIDE * SIDE * 3), np.uint8).reshape(SIDE, SIDE, 3)
        Image.fromarray(pixels).save(folder / "images" / f"{index}.jpg")
        lines.append(f"{index}.jpg,{pixels[0, 0, 0] > 127},{pixels[0, 0, 1] > 127}")
    torch.save(build().state_dict(), folder / "weights.pt")
    for name, text in {"labels.csv": "\n".join(lines), "noise.ofn": ONTOLOGY, "noise.toml": STUDY}.items():
        (folder / name).write_text(text)
    return folder / "noise.toml"


class Peaks:
    """Stands for a run's progress bars. The kernel keeps each process's peak, so none between readings is missed."""

    def __init__(self) -> None:
        self.mib: dict[int, float] = {}
        self.extracted = 0

    def step(self, title: str, total: int, unit: str) -> nullcontext:
        return nullcontext(self.read if title == "Extract activations" else lambda _: None)

    def read(self, rows: int) -> None:
        self.extracted += rows
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(OSError, TypeError):  # it has ended
                status = Path(f"/proc/{process.pid}/status").read_text()
                self.mib[process.pid] = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def measure(folder: Path, count: int) -> dict[str, float]:
    from cemap.pipeline.cluster import Cluster
    from cemap.pipeline.domains import Workplace
    from cemap.pipeline.domains.custom import Domain
    from cemap.pipeline.extract import Extraction, extract
    from cemap.pipeline.study import read_study

    study, run, peaks = write_study(folder, count), folder / "run", Peaks()
    with Cluster() as cluster:
        (subject,) = Domain(study, read_study(study)).prepare(Workplace(run, cluster, peaks, None))
        work = [Extraction(subject.network, False, split, subject.layers.all, run) for split in subject.splits.values()]
        extract(work, cluster, peaks)
    driver = peaks.mib.pop(psutil.Process().pid)
    return {
        "images": peaks.extracted,
        "MiB as pixels": count * SIDE * SIDE * 3 / 2**20,
        "MiB as files": sum(path.stat().st_size for path in (folder / "images").iterdir()) / 2**20,
        "peak MiB, driver": driver,
        "peak MiB, largest worker": max(peaks.mib.values()),
        "sum of all processes' peaks": driver + sum(peaks.mib.values()),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int)
    with tempfile.TemporaryDirectory() as scratch:
        for name, value in measure(Path(scratch), parser.parse_args().count).items():
            print(f"{name:28} {value:9,.0f}")
