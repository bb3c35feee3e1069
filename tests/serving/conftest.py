"""One `cemap serve` process on loopback, with a bundle of every kind."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cemap
from tests import lights
from tests.conftest import DATA
from tests.data.lights_model import trained
from tests.tictactoe_agent import quick_bundle, untrained_subject

IMAGE = (DATA / "building.png").read_bytes()
ROUTE = "/v1/bundles/bundle-v1/explain"
MARKUP = "<img src=x onerror=alert(1)> #?"  # a bundle's name, and the label of one of its classes
QUEUE = 100


@pytest.fixture(scope="package")
def own(tmp_path_factory):
    """The folder of three bundles of a user's own model."""
    folder, lit = tmp_path_factory.mktemp("own"), np.random.default_rng(0).integers(2, size=(60, 3))
    values, labels = lit.astype(np.float32), dict(zip(lights.CONCEPTS, lit.T, strict=True))
    marked = folder / "marked.ttl"
    marked.write_text(f'{lights.ONTOLOGY.read_text()}:Red <http://www.w3.org/2000/01/rdf-schema#label> "{MARKUP}" .')
    kinds = {"vectors": values, "dictionaries": {"x": values[:, :2], "blue": lit[:, 2]}, MARKUP: values}
    for name, inputs in kinds.items():
        ontology = marked if name == MARKUP else lights.ONTOLOGY
        explainer = cemap.fit(trained(), inputs, labels, ontology, "Go", few_labels=False)
        cemap.fit_surrogate(explainer, "soft_tree", inputs, depth=2, steps=100).save(folder / name)
    return folder


@pytest.fixture(scope="package")
def registry(tmp_path_factory, own):
    """The URI of an MLflow in which the bundle `dictionaries` is registered, with the alias `best`."""
    import mlflow

    import cemap.pyfunc

    folder = tmp_path_factory.mktemp("mlflow")
    uri = f"sqlite:///{folder / 'mlflow.db'}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", uri)
        patch.setenv("MLFLOW_EXPERIMENT_ID", mlflow.create_experiment("models", (folder / "artifacts").as_uri()))
        cemap.pyfunc.log_model(own / "dictionaries", registered_model_name="dictionaries")
        mlflow.MlflowClient().set_registered_model_alias("dictionaries", "best", "1")
    return uri


def run_with_samples(run):
    bundle = shutil.copytree(DATA / "bundle-v1", run / "bundles" / "second one")
    (run / "samples").mkdir()
    (run / "samples" / "first.png").write_bytes(IMAGE)
    level = cemap.load(bundle)._bundle.origin["complexity"]
    pq.write_table(pa.table({"id": ["first"], "complexity": [level]}), run / "samples.parquet")
    return bundle


@pytest.fixture(scope="package")
def server(tmp_path_factory, own, registry):
    run, agent = tmp_path_factory.mktemp("run"), tmp_path_factory.mktemp("agent")
    bundles = [DATA / "bundle-v1", run_with_samples(run), own / "vectors", "models:/dictionaries@best", own / MARKUP]
    bundles.append(quick_bundle(untrained_subject(agent), agent / "game"))
    with ExitStack() as held:
        port, metrics = (held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in "12")
    options = {"--port": port, "--metrics-port": metrics, "--queue-length": QUEUE}
    options["--model"] = f"{DATA / 'lights_model.py'}:Lights"
    command = [sys.executable, "-m", "cemap", "serve", *bundles, *(f"{k}={v}" for k, v in options.items())]
    environment = os.environ | {"MLFLOW_TRACKING_URI": registry, "RAY_metrics_report_interval_ms": "1000"}
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert "Serving bundle-v1, second one" in process.stdout.readline()
            shutil.rmtree(run / "bundles")  # as when its run is repeated
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}", port=port, metrics=metrics, process=process)
        finally:
            family = process.children(recursive=True)
            process.send_signal(signal.SIGINT)
            status = process.wait(60)
    _, left = psutil.wait_procs(family, timeout=30)
    assert (status, [each for each in left if each.status() != psutil.STATUS_ZOMBIE]) == (0, [])


@pytest.fixture(scope="package")
def client(server):
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client:
        yield client
