"""A small study through `ray job submit` on two Ray nodes, with an MLflow server and MinIO, all on this machine.

    unshare --net python benchmarks/drill_cluster.py runs/drills --minio PATH/TO/minio

Each drill must end as a local run does. Every node has a network namespace of its own, joined by veth to a bridge that
also carries the two servers and has no route out. That needs root. The nodes have three logical GPUs between them, and
the worker cannot see the head's folders.
"""

import argparse
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
from drilling import MOMENTS, PATIENCE, STUDY, Run, family, kill, start, undisturbed, wait_until
from pyarrow import fs
from ray.util.state import list_nodes

import cemap

SERVERS, HEAD = "10.77.0.1", "10.77.0.2"
STORE, TRACKING, GCS, DASHBOARD = (SERVERS, 9000), (SERVERS, 5000), (HEAD, 6379), (HEAD, 8265)
SHORT_CUT = 8  # seconds, which is too few for Ray to give a node up


def joined(address):
    return "{}:{}".format(*address)


def ip(arguments, inside=()):
    subprocess.run([*inside, "ip", *arguments.split()], check=True)


class Host:
    """A network namespace, with one link to the bridge. It lasts as long as a process that sleeps in it."""

    def __init__(self, number, log):
        self.address, self.link = f"10.77.0.{number}", f"link{number}"
        holder = start(["unshare", "--net", "sleep", "infinity"], log)
        wait_until(lambda: psutil.Process(holder.pid).name() == "sleep", holder)
        self.enter = "nsenter", f"--net=/proc/{holder.pid}/ns/net"
        ip(f"link add {self.link} up master switch type veth peer eth0 netns {holder.pid}")
        for command in ("link set lo up", f"address add {self.address}/24 dev eth0", "link set eth0 up"):
            ip(command, self.enter)

    @contextmanager
    def cut_off(self):
        """Packets are lost without a word to either side."""
        ip(f"link set {self.link} nomaster")
        yield
        ip(f"link set {self.link} master switch")


class Rig:
    def __init__(self, scratch, minio, log):
        self.scratch, self.log = scratch, log
        # The bridge has an address of its own, or it would take one from whichever links are on it.
        ip("link add switch up address 02:00:00:00:00:01 type bridge")
        ip(f"address add {SERVERS}/24 dev switch")
        self.hosts = (Host(number, log) for number in count(2))
        key, secret = secrets.token_hex(8), secrets.token_hex(16)
        os.environ.update(MINIO_ROOT_USER=key, MINIO_ROOT_PASSWORD=secret, MINIO_BROWSER="off", MINIO_UPDATE="off")
        os.environ.update(AWS_ACCESS_KEY_ID=key, AWS_SECRET_ACCESS_KEY=secret, AWS_EC2_METADATA_DISABLED="true")
        os.environ.update(RAY_AUTH_TOKEN=secrets.token_hex(32), RAY_USAGE_STATS_ENABLED="0")
        os.environ.update(MLFLOW_TRACKING_URI=f"http://{joined(TRACKING)}")
        os.environ.update(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
        self.serve("store", STORE, minio, "server", ".", f"--address={joined(STORE)}")
        self.serve("tracking", TRACKING, "mlflow", "server", f"--host={SERVERS}", "--workers=1")
        head = self.node("head", next(self.hosts), 1)
        self.head = self.serve("head", DASHBOARD, *head, "--head", f"--dashboard-host={HEAD}")
        self.add_worker()
        filesystem, bucket = fs.FileSystem.from_uri(self.url("") + "&allow_bucket_creation=true")
        filesystem.create_dir(bucket)
        shutil.copy(STUDY, self.folder("job"))

    def folder(self, name):
        (self.scratch / name).mkdir(exist_ok=True)
        return self.scratch / name

    def url(self, name):
        return f"s3://studies/{name}?region=us-east-1&scheme=http&endpoint_override={joined(STORE)}"

    def serve(self, name, address, *command):
        def listens():
            with socket.socket() as probe:
                return not probe.connect_ex(address)

        wait_until(listens, process := start(command, self.log, cwd=self.folder(name)))
        return process

    def node(self, name, host, size):
        """Nodes that shared a temporary folder would replace each other's copy of the job's files."""
        folder = self.folder(name)
        sizes = f"--num-cpus={size}", f"--num-gpus={size}", "--object-store-memory=200000000"
        where = f"--temp-dir={folder}", f"--node-ip-address={host.address}"
        return *host.enter, "env", f"TMPDIR={folder}", "ray", "start", "--block", *where, *sizes

    def nodes(self):
        return {node.node_id for node in list_nodes(f"http://{joined(DASHBOARD)}") if node.state == "ALIVE"}

    def add_worker(self):
        before, self.worker_host = self.nodes(), next(self.hosts)
        hiding = "unshare", "--mount", "sh", "-c", 'mount -t tmpfs hidden "$0" && exec "$@"', self.folder("head")
        command = *hiding, *self.node("worker", self.worker_host, 2), f"--address={joined(GCS)}"
        self.worker = start(command, self.log, cwd=self.folder("worker"))
        wait_until(lambda: time.sleep(1) or self.nodes() - before, self.worker)

    def submit(self, run):
        where = f"--address=http://{joined(DASHBOARD)}", f"--working-dir={self.folder('job')}"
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
    bundles = rig.url("untouched/bundles/commercial-c2"), f"{reference.out}/bundles/commercial-c2"
    assert len({cemap.load(each).explain(sample).to_json() for each in bundles}) == 1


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


def cut_link(rig, reference):
    """The worker's link is cut twice in the search: briefly, and then until Ray has given the node up.

    The head's trial is paused meanwhile, or it would finish this small search before the worker had begun.
    """

    def await_the_worker():
        before = run.count("the search")
        wait_until(lambda: run.count("the search") > before, job)

    job = rig.submit(run := rig.run("cut-link"))
    run.reach("the search", job)
    for process in (paused := family(rig.head, "ImplicitFunc")):
        process.suspend()
    await_the_worker()
    with rig.worker_host.cut_off():
        time.sleep(SHORT_CUT)
    await_the_worker()
    before, started = rig.nodes(), time.monotonic()
    with rig.worker_host.cut_off():
        run.note_finished()
        assert len(before) == 2
        assert not any(name.startswith("stages/audit") for name in run.files()), "the search ended too soon"
        wait_until(lambda: time.sleep(2) or rig.nodes() != before, rig.head)
    print(f"  Ray gave the node up after {time.monotonic() - started:.0f} s", flush=True)
    assert job.poll() is None, "the job had no work on the worker"
    run.note_finished()
    for process in paused:
        with suppress(psutil.NoSuchProcess):  # Ray may have replaced it
            process.resume()
    assert job.wait(PATIENCE) == 0
    run.judge("With the worker's link cut and restored", reference)
    kill([*family(rig.worker), rig.worker])
    rig.add_worker()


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
    drills = {each.__name__: each for each in (untouched, lost_nodes, cut_link, lost_drivers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).absolute())
    parser.add_argument("drills", nargs="*", help=f"of {', '.join(drills)}; by default all")
    parser.add_argument("--minio", default="minio")
    arguments = parser.parse_args()
    if any(link.isup and name != "lo" for name, link in psutil.net_if_stats().items()):
        parser.error("the nodes keep Ray's network defaults, so run this under `unshare --net`")
    ip("link set lo up")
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
