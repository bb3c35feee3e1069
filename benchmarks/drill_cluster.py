"""A small study through `ray job submit` on two Ray nodes, with an MLflow server and MinIO, all on this machine.

    python benchmarks/drill_cluster.py runs/drills --minio PATH/TO/minio

It runs three times: untouched, with the worker node killed, and with the driver killed. Each must end as a local
run does. The nodes have three logical GPUs between them, and the worker cannot see the head's folders. They keep Ray's
network defaults, so run this as root in a network namespace that has only loopback, as `.ci/run` runs the tests.
"""

import argparse
import os
import secrets
import shutil
import socket
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from drilling import MOMENTS, PATIENCE, STUDY, Run, family, kill, start, undisturbed, wait_until
from pyarrow import fs
from ray.util.state import list_nodes
from serving_load import free_port

import cemap


class Rig:
    def __init__(self, scratch, minio, log):
        self.scratch, self.log = scratch, log
        self.store, self.tracking, self.gcs, self.dashboard = (free_port() for _ in range(4))
        key, secret = secrets.token_hex(8), secrets.token_hex(16)
        os.environ.update(MINIO_ROOT_USER=key, MINIO_ROOT_PASSWORD=secret, MINIO_BROWSER="off", MINIO_UPDATE="off")
        os.environ.update(AWS_ACCESS_KEY_ID=key, AWS_SECRET_ACCESS_KEY=secret, AWS_EC2_METADATA_DISABLED="true")
        os.environ.update(RAY_AUTH_TOKEN=secrets.token_hex(32), RAY_USAGE_STATS_ENABLED="0")
        os.environ.update(MLFLOW_TRACKING_URI=f"http://127.0.0.1:{self.tracking}")
        os.environ.update(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
        self.serve("store", self.store, minio, "server", ".", f"--address=127.0.0.1:{self.store}")
        self.serve("tracking", self.tracking, "mlflow", "server", f"--port={self.tracking}", "--workers=1")
        ports = f"--port={self.gcs}", f"--dashboard-port={self.dashboard}"
        self.head = self.serve("head", self.dashboard, *self.node("head", 1), "--head", *ports)
        self.add_worker()
        filesystem, bucket = fs.FileSystem.from_uri(self.url("") + "&allow_bucket_creation=true")
        filesystem.create_dir(bucket)
        shutil.copy(STUDY, self.folder("job"))

    def folder(self, name):
        (self.scratch / name).mkdir(exist_ok=True)
        return self.scratch / name

    def url(self, name):
        return f"s3://studies/{name}?region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{self.store}"

    def serve(self, name, port, *command):
        def listens():
            with socket.socket() as probe:
                return not probe.connect_ex(("127.0.0.1", port))

        wait_until(listens, process := start(command, self.log, cwd=self.folder(name)))
        return process

    def node(self, name, size):
        """Nodes that shared a temporary folder would replace each other's copy of the job's files."""
        own = self.folder(name)
        sizes = f"--num-cpus={size}", f"--num-gpus={size}", "--object-store-memory=200000000"
        return "env", f"TMPDIR={own}", "ray", "start", "--block", f"--temp-dir={own}", *sizes

    def nodes(self):
        return {node.node_id for node in list_nodes(f"http://127.0.0.1:{self.dashboard}") if node.state == "ALIVE"}

    def add_worker(self):
        before = self.nodes()
        hiding = "unshare", "--mount", "sh", "-c", 'mount -t tmpfs hidden "$0" && exec "$@"', self.folder("head")
        command = *hiding, *self.node("worker", 2), f"--address=127.0.0.1:{self.gcs}"
        self.worker = start(command, self.log, cwd=self.folder("worker"))
        wait_until(lambda: time.sleep(1) or self.nodes() - before, self.worker)

    def submit(self, run):
        where = f"--address=http://127.0.0.1:{self.dashboard}", f"--working-dir={self.folder('job')}"
        return start(["ray", "job", "submit", *where, "--", "cemap", "run", STUDY.name, "--out", run.out], self.log)

    def run(self, name):
        return Run(self.url(name), os.environ["MLFLOW_TRACKING_URI"])


def untouched(rig, reference):
    job = rig.submit(run := rig.run("untouched"))
    run.reach("rendering", job)
    assert rig.submit(run).wait(PATIENCE) != 0, "a second job on the same folder must be refused"
    assert job.wait(PATIENCE) == 0
    run.judge("On two nodes", reference)
    trials = Counter((work["node"][:6], *map(str, work["gpus"])) for work in run.work() if work.get("gpus"))
    print(f"  Trials by node and GPU: {dict(trials)}", flush=True)
    assert len(trials) == 3
    sample = next((Path(reference.out) / "samples").iterdir())
    places = rig.url("untouched/bundles/commercial-c2"), f"{reference.out}/bundles/commercial-c2"
    assert len({cemap.load(place).explain(sample).to_json() for place in places}) == 1


def lost_nodes(rig, reference):
    """The job must get through by itself. A new node joins after each loss, as an autoscaler would add one."""
    job = rig.submit(run := rig.run("lost-nodes"))
    for moment in list(MOMENTS)[:-1]:
        run.reach(moment, job)
        kill([*family(rig.worker), rig.worker])
        run.note_finished()
        rig.add_worker()
    assert job.wait(PATIENCE) == 0
    run.judge("With the worker node killed in each stage", reference)


def lost_drivers(rig, reference):
    run = rig.run("lost-drivers")
    for moment in ("extraction", "the search", "the report"):
        run.reach(moment, job := rig.submit(run))
        kill(family(rig.head, f"cemap run {STUDY.name}"))
        assert job.wait(PATIENCE) != 0
        run.note_finished()
    assert rig.submit(run).wait(PATIENCE) == 0
    run.judge("With the driver killed three times", reference)


def main():
    drills = {each.__name__: each for each in (untouched, lost_nodes, lost_drivers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).absolute())
    parser.add_argument("drills", nargs="*", help=f"of {', '.join(drills)}; by default all")
    parser.add_argument("--minio", default="minio")
    arguments = parser.parse_args()
    reference = undisturbed(arguments.folder)
    (log := arguments.folder / "cluster.log").write_text("")
    with tempfile.TemporaryDirectory() as scratch:  # a short path, as Ray puts sockets in it
        try:
            rig = Rig(Path(scratch), arguments.minio, log)
            for name in arguments.drills or drills:
                drills[name](rig, reference)
        finally:
            kill(family(psutil.Process()))


if __name__ == "__main__":
    main()
