"""What the drills share: finding a run in the middle of a stage, killing our own processes, and judging the outcome."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import psutil
from mlflow import MlflowClient
from pyarrow import fs

from cemap.storage import Location
from cemap.study.folder import read_run

STUDY, BIN = Path(__file__).with_name("drill.toml").absolute(), Path(sys.executable).parent
TOLERANCE, PATIENCE = 1e-6, 900
# A stage is under way once this many such files exist.
MOMENTS = {
    "rendering": ("stages/dataset/*/part-*", 2),
    "training": ("stages/network/*/_manifest.json", 1),
    "extraction": ("stages/activations/*/part-*", 1),
    "the search": ("stages/mappers/*/_manifest.json", 2),
    "the audit": ("stages/audit/*/_manifest.json", 1),
    "the report": ("results.parquet", 1),
}
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}


def start(command, log, **options):
    with log.open("a") as file:
        return subprocess.Popen(
            [str(word) for word in command], stdout=file, stderr=file, start_new_session=True, **options
        )


def wait_until(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, f"{process.args} ended too soon, with status {process.returncode}"
        assert time.monotonic() < deadline, f"{process.args} is stuck"
        time.sleep(0.2)


def family(process, named=""):
    """Its descendants whose command line holds these words."""
    found = []
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [child] if named in " ".join(child.cmdline()) else []
    return found


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


class Run:
    def __init__(self, out, tracking=None):
        self.out, self.folder = str(out), Location.of(out)
        self.tracking = tracking or f"sqlite:///{out}/mlflow.db"
        self.finished = {}

    def files(self):
        filesystem, root = fs.FileSystem.from_uri(self.out)
        entries = filesystem.get_file_info(fs.FileSelector(root, allow_not_found=True, recursive=True))
        return {each.path[len(root) + 1 :]: each.mtime_ns for each in entries if each.is_file}

    def count(self, moment):
        return sum(fnmatch(name, MOMENTS[moment][0]) for name in self.files())

    def reach(self, moment, process):
        wait_until(lambda: self.count(moment) >= MOMENTS[moment][1], process)

    def note_finished(self):
        """Whole parts, and the files of whole stages: none of these may be written again."""
        files = self.files()
        for name, written in files.items():
            folder, _, file = name.rpartition("/")
            if file.startswith("part-") or (f"{folder}/_manifest.json" in files and file[0] not in "._"):
                self.finished.setdefault(name, written)

    def work(self):
        names = [name for name in self.files() if name.endswith("_work.json")]
        return [json.loads((self.folder / name).read_bytes()) for name in names]

    def logged(self):
        client = MlflowClient(self.tracking)
        experiment = client.get_experiment_by_name(self.folder.name).experiment_id
        runs = Counter((run.data.tags["cemap.key"], run.info.status) for run in client.search_runs([experiment]))
        return runs + Counter((model.name, str(model.status)) for model in client.search_logged_models([experiment]))

    def figures(self):
        rows = (self.folder / "results.parquet").parquet().read().to_pylist()
        return _leaves([rows, [bundle["audit"] for bundle in read_run(self.folder)["bundles"]]])

    def judge(self, title, reference):
        pairs = list(zip(self.figures(), reference.figures(), strict=True))
        gap = max(abs(a - b) if isinstance(a, float) else float(a != b) for a, b in pairs)
        files, logged = self.files(), self.logged()
        redone = [name for name, written in self.finished.items() if files.get(name) != written]
        print(
            f"{title}: {len(pairs):,} values differ by at most {gap:.1g}; {len(redone)} of {len(self.finished)} "
            f"finished files written again; {logged.total()} MLflow runs and models, of {reference.logged().total()}",
            flush=True,
        )
        assert gap <= TOLERANCE
        assert not redone, redone
        assert logged == reference.logged()
        lost = [name for name in reference.files().keys() - files.keys() if not name.startswith((".", "mlflow"))]
        assert all(name.endswith("_work.json") for name in lost), lost  # a trial notes its time after it has finished


def _leaves(value):
    if isinstance(value, dict | list):
        return [leaf for each in (value.values() if isinstance(value, dict) else value) for leaf in _leaves(each)]
    return [value]


def undisturbed(folder):
    """The run that the others are compared with. It is kept, so that further drills need not repeat it."""
    folder.mkdir(parents=True, exist_ok=True)
    run = Run(folder / "undisturbed")
    assert start(["cemap", "run", STUDY, "--out", run.out], folder / "undisturbed.log").wait(PATIENCE) == 0
    return run
