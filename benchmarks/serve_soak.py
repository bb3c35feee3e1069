"""Runs `cemap serve` under load, checks every answer against `Explainer`, and then kills each deployment's replica.

    python benchmarks/serve_soak.py [RUN_FOLDER] [-n 20000] [--no-kills]

A tenth of the requests are malformed. The exit status is 1 if any answer is wrong or a process is left behind.
"""

import argparse
import asyncio
import json
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from serving_load import bundle_and_samples, free_port, load

import cemap

CLIENTS, PHASE = 32, 4000  # requests between two readings of memory
DEPLOYMENTS = ("MainNetwork", "MapperEnsemble", "Reasoner", "Routes")
BEFORE_KILL, AFTER_KILL = 300, 1200  # requests


def malformed(file, dice):
    as_json = {"Content-Type": "application/json"}
    return dice.choice(
        [
            {"data": file[: dice.randrange(len(file) // 2)]},
            {"data": dice.randbytes(500)},
            {"data": b'{"input": [[NaN, 0]]}', "headers": as_json},
            {"data": b'{"input": [1, 2, 3]}', "headers": as_json},
            {"data": b'{"input": ' + b"[" * 5000, "headers": as_json},
            {"data": file, "headers": {"Content-Type": "multipart/form-data; boundary=x"}},
            {"data": file, "params": {"why_not": "Nothing of the kind"}},  # fails only in the last deployment
        ]
    )


def agrees(answer, expected):
    pairs = zip(answer["observations"], expected.observations, strict=True)
    close = all(abs(given["probability"] - meant.probability) < 0.001 for given, meant in pairs)
    return close and (answer["verdict"], answer["text"]) == (expected.verdict, expected.text)


class Checker:
    def __init__(self, bundle, files):
        self.route, self.files, self.dice = f"/v1/bundles/{bundle.name}/explain", files, random.Random(0)
        self.expected = cemap.load(bundle).explain_batch(files)
        self.outcomes = Counter()

    async def send(self, session, number):
        index, is_bad = self.dice.randrange(len(self.files)), number % 10 == 9
        body = malformed(self.files[index], self.dice) if is_bad else {"data": self.files[index]}
        async with session.post(self.route, **body) as response:
            status, content = response.status, await response.read()
        if status == 503:
            self.outcomes["retryable"] += 1
            await asyncio.sleep(1)
        elif status == 200 and not is_bad and agrees(json.loads(content), self.expected[index]):
            self.outcomes["right"] += 1
        else:
            self.outcomes["refused" if status == 400 and is_bad else f"WRONG {status}"] += 1

    def report(self, title):
        print(f"{title}: {dict(self.outcomes)}", flush=True)
        faults = sum(count for outcome, count in self.outcomes.items() if outcome.startswith("WRONG"))
        self.outcomes.clear()
        return faults


def mebibytes(server):
    """Private memory, since pages shared with Ray's object store would be counted in each process."""
    held = Counter()
    for each in [server, *server.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            held[each.pid, role_of(each)] = each.memory_full_info().uss / 2**20
    return held


def role_of(process):
    words = " ".join(process.cmdline()).split() or [""]
    return Path(next((word for word in words[:3] if word.endswith(".py")), words[0])).name


def soak(server, port, checker, count):
    faults, before = 0, mebibytes(server)
    for sent in range(PHASE, count + 1, PHASE):
        load(port, CLIENTS, PHASE, checker.send)
        now = mebibytes(server)
        grown = ", ".join(f"{role} +{size:.1f}" for (_, role), size in (now - before).most_common(4))
        faults += checker.report(f"{sent:,} requests, {now.total():,.0f} MiB ({grown})")
        before = now
    return faults


def kill_under_load(server, deployment, port, checker):
    (replica,) = (each for each in server.children(recursive=True) if f":cemap:{deployment}" in str(each.cmdline()))

    async def send(session, number):
        if number == BEFORE_KILL:
            replica.kill()
        await checker.send(session, number)

    return max(load(port, CLIENTS, BEFORE_KILL + AFTER_KILL, send))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path, nargs="?", default=Path("runs/demo"))
    parser.add_argument("-n", type=int, default=20_000)
    parser.add_argument("--no-kills", action="store_true")
    arguments = parser.parse_args()
    (bundle, files), port = bundle_and_samples(arguments.run), free_port()
    checker, faults = Checker(bundle, files), 0
    command = [sys.executable, "-m", "cemap", "serve", bundle, "--port", str(port)]
    with psutil.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            faults += soak(server, port, checker, arguments.n)
            for deployment in () if arguments.no_kills else DEPLOYMENTS:
                slowest = kill_under_load(server, deployment, port, checker)
                faults += checker.report(f"{deployment} killed, slowest answer {slowest:.1f} s")
        finally:
            family, start = server.children(recursive=True), time.perf_counter()
            server.send_signal(signal.SIGINT)
    left = [each for each in psutil.wait_procs(family, timeout=30)[1] if each.status() != psutil.STATUS_ZOMBIE]
    print(f"{time.perf_counter() - start:.0f} s after Ctrl-C, {len(left)} of {len(family)} processes are left.")
    return bool(faults or left)


if __name__ == "__main__":
    sys.exit(main())
