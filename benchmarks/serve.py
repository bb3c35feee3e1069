"""The service against an empty Serve application of the same shape, and its batch route against `explain_batch`.

    python benchmarks/serve.py [RUN_FOLDER] [--tuned] [--json]

The empty application has a FastAPI route in front of three deployments that return what they are given. It is measured
twice: passing each request on by itself, and batching them as cemap does. All are on one Ray, and take turns. It has
Serve's default settings, while cemap's deployments turn Serve's extra threads off; `--tuned` does so for both.
The processor time of a request is that of the clients, Serve's proxy and the application's replicas. Other work on the
machine disturbs it less than it does the clock.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import aiohttp
import psutil
from fastapi import FastAPI, Request
from ray import serve
from serving_load import bundle_and_samples, free_port, load

import cemap
from cemap.ray_runtime.private_serve import QUIET, private_serve
from cemap.serving.application import application
from cemap.serving.deployments import LIGHT, Deployment
from cemap.serving.settings import Settings

ROUNDS, CLIENTS = 5, 32
ALONE, TOGETHER, BATCHES = 40, 256, 2  # requests in a round

DEFAULT = {"num_cpus": LIGHT["num_cpus"]}

api = FastAPI()


@serve.deployment(max_ongoing_requests=CLIENTS)
class Idle(Deployment):
    async def __call__(self, values):
        return values


@serve.deployment(max_ongoing_requests=2**16)
@serve.ingress(api)
class Front(Deployment):
    def __init__(self, *steps):
        super().__init__()
        self.steps = steps

    @api.post("/plain")
    async def plain(self, request: Request):
        return len(await self.through(await request.body()))

    @api.post("/batching")
    async def batching(self, request: Request):
        return len(await self.batched(await request.body()))

    @serve.batch(
        max_batch_size=Settings.batch_size, max_concurrent_batches=Settings.concurrent_batches, batch_wait_timeout_s=0
    )
    async def batched(self, bodies):
        return await self.through(bodies)

    async def through(self, values):
        for step in self.steps:
            values = await step.remote(values)
        return values


def per_second(count, work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return count / (time.perf_counter() - start)


def processor_seconds(application):
    names, here = (f":{application}:", "ProxyActor"), psutil.Process()
    serving = [each for each in here.children(recursive=True) if any(n in str(each.cmdline()) for n in names)]
    return sum(sum(each.cpu_times()[:2]) for each in (here, *serving))


def one_round(port, route, explainer, files):
    def sender(path, body):
        async def send(session, number):
            async with session.post(path, data=body(number), raise_for_status=True) as response:
                await response.read()

        return send

    def form(_):
        return aiohttp.FormData([("file", file) for file in files], default_to_multipart=True)

    figures = {}
    for name, path in {"cemap": route, "empty": "/empty/plain", "empty_batching": "/empty/batching"}.items():
        send = sender(path, lambda number: files[number % len(files)])
        figures[f"{name}_ms"] = 1000 * statistics.median(load(port, 1, ALONE, send))
        before = processor_seconds(app := name.partition("_")[0])
        figures[f"{name}_per_second"] = per_second(TOGETHER, load, port, CLIENTS, TOGETHER, send)
        figures[f"{name}_processor_ms"] = 1000 * (processor_seconds(app) - before) / TOGETHER
    inputs = BATCHES * len(files)
    figures["batch_route_per_second"] = per_second(inputs, load, port, 1, BATCHES, sender(f"{route}-batch", form))
    figures["in_process_per_second"] = per_second(inputs, explainer.explain_batch, files * BATCHES)
    ratios = {
        "latency_ratio": ("cemap_ms", "empty_ms"),
        "throughput_ratio": ("cemap_per_second", "empty_per_second"),
        "latency_ratio_to_batching": ("cemap_ms", "empty_batching_ms"),
        "throughput_ratio_to_batching": ("cemap_per_second", "empty_batching_per_second"),
        "processor_ratio_to_batching": ("empty_batching_processor_ms", "cemap_processor_ms"),
        "batch_ratio": ("batch_route_per_second", "in_process_per_second"),
    }
    return figures | {name: figures[ours] / figures[theirs] for name, (ours, theirs) in ratios.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path, nargs="?", default=Path("runs/demo"))
    parser.add_argument("--tuned", action="store_true")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    (bundle, files), port = bundle_and_samples(arguments.run), free_port()
    with private_serve("127.0.0.1", port):
        serve.run(application(Settings((str(bundle),))), name="cemap", logging_config=QUIET)
        actor = {"ray_actor_options": LIGHT if arguments.tuned else DEFAULT}
        steps = [Idle.options(name=name, **actor).bind() for name in ("First", "Second", "Third")]
        empty = Front.options(**actor).bind(*steps)
        serve.run(empty, name="empty", route_prefix="/empty", logging_config=QUIET)
        explainer, route = cemap.load(bundle), f"/v1/bundles/{bundle.name}/explain"
        _, *rounds = (one_round(port, route, explainer, files) for _ in range(1 + ROUNDS))  # the first warms up
    figures = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    print(json.dumps(figures) if arguments.json else "\n".join(f"{k}: {v:.4g}" for k, v in figures.items()))


if __name__ == "__main__":
    main()
