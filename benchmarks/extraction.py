"""Peak memory while a custom study reads a folder of images and extracts their activations. Linux only.

    python benchmarks/extraction.py [COUNT...]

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

from cemap.domains.custom.study import Domain
from cemap.networks.factories import build_model
from cemap.ray_runtime.cluster import Cluster
from cemap.storage import Location
from cemap.study.domain import RunContext
from cemap.study.settings import read_study
from cemap.study.stages.extract import Extraction, extract

SIDE = 96
HEADINGS = ("Images", "MiB as pixels", "MiB as files", "Peak MiB, driver", "Peak MiB, largest worker")
ONTOLOGY = """Prefix(:=<http://cemap.example/noise#>)
Ontology(EquivalentClasses(:Both ObjectIntersectionOf(:Red :Green)))"""
MODEL = f"""from torch import nn
def build():
    blocks = nn.Conv2d(3, 8, 4, stride=4), nn.ReLU(), nn.Conv2d(8, 16, 4, stride=4), nn.ReLU()
    return nn.Sequential(*blocks, nn.Flatten(), nn.Linear({16 * (SIDE // 16) ** 2}, 1))
"""
STUDY = """
data = { domain = "custom", inputs = "images", labels = "labels.csv", ontology = "noise.ofn" }
model = { factory = "net:build", weights = "weights.pt", outputs = "Both", scores = "logits" }
"""


def write_study(folder: Path, count: int) -> Path:
    random, lines = np.random.default_rng(0), ["file,Red,Green"]
    (folder / "images").mkdir(parents=True)
    for index in range(count):
        pixels = np.frombuffer(random.bytes(SIDE * SIDE * 3), np.uint8).reshape(SIDE, SIDE, 3)
        Image.fromarray(pixels).save(folder / "images" / f"{index}.jpg")
        lines.append(f"{index}.jpg,{pixels[0, 0, 0] > 127},{pixels[0, 0, 1] > 127}")
    texts = {"labels.csv": "\n".join(lines), "noise.ofn": ONTOLOGY, "net.py": MODEL, "noise.toml": STUDY}
    for name, text in texts.items():
        (folder / name).write_text(text)
    torch.save(build_model("net:build", folder).state_dict(), folder / "weights.pt")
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


def measure(study: Path, cluster: Cluster) -> list[float]:
    run, peaks = Location.of(study.parent / "run"), Peaks()
    (subject,) = Domain(study, read_study(study)).prepare(RunContext(run, cluster, peaks, None))
    work = [Extraction(subject.network, False, split, subject.layers.all, run) for split in subject.splits.values()]
    extract(work, cluster, peaks)
    files = sum(path.stat().st_size for path in (study.parent / "images").iterdir())
    driver = peaks.mib.pop(psutil.Process().pid)
    return [peaks.extracted, peaks.extracted * SIDE**2 * 3 / 2**20, files / 2**20, driver, max(peaks.mib.values())]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("counts", type=int, nargs="*", default=[10_000, 100_000], metavar="COUNT")
    counts = sorted(set(parser.parse_args().counts))  # rising, because the driver's peak carries over
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    with tempfile.TemporaryDirectory() as scratch, Cluster() as cluster:
        for study in [write_study(Path(scratch, str(count)), count) for count in counts]:
            print(f"| {' | '.join(f'{figure:,.0f}' for figure in measure(study, cluster))} |", flush=True)
