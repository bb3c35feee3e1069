"""The real activations that the search benchmarks train on: the paper's nine pairs at complexity 2.

They come from the demo study with all three main classes. To make the file again, run that study, then:

    python benchmarks/activations.py STUDY.toml RUN_FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from cemap.mapping.tasks import Split, Splits
from cemap.networks.taps import Activations, Tap

FILE = Path(__file__).parent / "data" / "activations.npz"
TAPS = (Tap("dense"),)  # the dense layers, side by side
PARTS = ("train", "validation", "test")


def load_pairs() -> dict[str, list[Splits]]:
    """The balanced sets of each compared concept, by main class."""
    arrays = np.load(FILE)
    pairs: dict[str, list[Splits]] = {}
    for network, concept in dict.fromkeys(tuple(name.split("|")[:2]) for name in arrays):
        rows = [arrays[f"{network}|{concept}|{part}"].astype(np.float32) for part in PARTS]
        splits = [Split(Activations(network, {"dense": each[:, 1:]}), {concept: each[:, 0] > 0}) for each in rows]
        pairs.setdefault(network, []).append(Splits(*splits))
    return pairs


def export(study_file: Path, folder: Path) -> None:
    from cemap.domains.buildings.datasets import plan_datasets
    from cemap.domains.buildings.plan import make_plan
    from cemap.domains.buildings.study import subjects_of
    from cemap.storage import Location
    from cemap.study.settings import read_study
    from cemap.study.stages.search import search_jobs

    run = Location.of(folder)
    plan, arrays = make_plan(study_file, read_study(study_file)), {}
    for subject in subjects_of(plan, plan_datasets(plan, run), run):
        for job in search_jobs(plan.study, subject, run):
            for examples in job.examples() if job.purpose == "comparison" else ():
                for part, split in vars(job.splits(examples)).items():
                    ((concept, labels),) = split.labels.items()
                    rows = np.column_stack([labels, split.activations.joined(job.view.taps)])
                    arrays[f"{subject.title.main_class}|{concept}|{part}"] = rows.astype(np.float16)
    FILE.parent.mkdir(exist_ok=True)
    np.savez_compressed(FILE, **arrays)


if __name__ == "__main__":
    export(Path(sys.argv[1]), Path(sys.argv[2]))
