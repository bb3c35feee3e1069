"""`cemap serve` as a real process, over HTTP on loopback."""

import io
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
import yaml
from PIL import Image
from ray.serve.schema import ServeDeploySchema

import cemap
from cemap.cli import main
from cemap.explain.images import MAX_BYTES
from tests import lights
from tests.conftest import DATA
from tests.data.lights_model import trained

IMAGE = (DATA / "building.png").read_bytes()
ROUTE = "/v1/bundles/bundle-v1/explain"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """The folder of two bundles of a user's own model."""
    folder, lit = tmp_path_factory.mktemp("own"), np.random.default_rng(0).integers(2, size=(60, 3))
    values, labels = lit.astype(np.float32), dict(zip(lights.CONCEPTS, lit.T, strict=True))
    for name, inputs in {"vectors": values, "dictionaries": {"x": values[:, :2], "blue": lit[:, 2]}}.items():
        cemap.fit(trained(), inputs, labels, lights.ONTOLOGY, "Go", few_labels=False).save(folder / name)
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory, own):
    second = shutil.copytree(DATA / "bundle-v1", tmp_path_factory.mktemp("bundles") / "second one")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    bundles = [DATA / "bundle-v1", second, own / "vectors", own / "dictionaries"]
    options = ["--port", str(port), "--model", f"{DATA / 'lights_model.py'}:Lights"]
    command = [sys.executable, "-m", "cemap", "serve", *bundles, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "Serving bundle-v1, second one" in process.stdout.readline()
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
                yield client, psutil.Process(process.pid)
        finally:
            family = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGINT)
            process.wait(60)
    _, left = psutil.wait_procs(family, timeout=30)
    assert (process.returncode, [each for each in left if each.status() != psutil.STATUS_ZOMBIE]) == (0, [])


@pytest.fixture
def client(server):
    return server[0]


@pytest.mark.parametrize(
    "body",
    [
        {"content": IMAGE},
        {"content": IMAGE, "headers": {"content-type": "application/x-www-form-urlencoded"}},  # as curl sends it
        {"files": {"file": ("building.png", IMAGE)}},
        {"json": {"input": np.asarray(Image.open(io.BytesIO(IMAGE))).tolist()}},
    ],
    ids=["bytes", "curl", "multipart", "json"],
)
def test_the_route_gives_the_same_explanation_as_python(client, body):
    served, local = client.post(ROUTE, **body).json(), cemap.load(DATA / "bundle-v1").explain(IMAGE).to_dict()
    assert (served.keys(), served["verdict"], served["text"]) == (local.keys(), local["verdict"], local["text"])
    assert served["observations"] == [pytest.approx(reading, abs=1e-4) for reading in local["observations"]]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"content": b""}, 400, "empty"),
        ({"content": b"words"}, 400, "not an image"),
        ({"content": IMAGE[:200]}, 400, "damaged"),
        ({"content": b"{", "headers": {"content-type": "application/json"}}, 400, "not valid JSON"),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data; boundary=b"}}, 400, ""),
        ({"json": {"input": str(DATA / "building.png")}}, 400, "array of numbers"),
        ({"json": {"input": [1, 2]}}, 400, "shape"),
        ({"files": {"picture": ("building.png", IMAGE)}}, 400, "named `file`"),
        ({"content": bytes(MAX_BYTES + 1)}, 413, "20 MiB"),
    ],
)
def test_bad_input_is_refused_with_its_cause(client, body, status, cause):
    response = client.post(ROUTE, **body)
    assert response.status_code == status
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(("name", "x"), [("vectors", [1, 0, 1]), ("dictionaries", {"x": [1, 1], "blue": 0})])
def test_a_users_own_model_takes_arrays_and_objects_of_them(client, own, name, x):
    served = client.post(f"/v1/bundles/{name}/explain", json={"input": x}).json()
    local = cemap.load(own / name, model=trained()).explain(x).to_dict()
    assert (served["output"]["holds"], served["text"]) == (name == "dictionaries", local["text"])
    assert served["observations"] == [pytest.approx(reading, abs=1e-4) for reading in local["observations"]]


@pytest.mark.parametrize(
    ("name", "x", "cause"),
    [
        ("vectors", [1, 0], "shape (3,)"),
        ("vectors", {"x": [1, 0, 1]}, "The input"),
        ("dictionaries", {"x": [1, 1]}, "keys x, blue"),
        ("dictionaries", {"x": [1, 1], "blue": "1"}, "numbers only"),
        ("dictionaries", {"x": [1, 1], "blue": 7}, "The model fails on an input"),
    ],
)
def test_values_that_a_users_model_cannot_take_are_refused(client, name, x, cause):
    response = client.post(f"/v1/bundles/{name}/explain", json={"input": x})
    assert (response.status_code, cause in response.json()["detail"]) == (400, True)


def test_a_users_own_model_is_not_served_unless_it_is_named(own, capsys):
    assert main(["serve", str(own / "vectors")]) == 2
    assert "--model" in capsys.readouterr().err


def test_bundles_are_listed_and_named_by_their_folders(client):
    listed = client.get("/v1/bundles").json()
    assert [(each["name"], each["outputs"], len(each["concepts"])) for each in listed] == [
        ("bundle-v1", ["Commercial"], 16),
        ("second one", ["Commercial"], 16),
        ("vectors", ["Go"], 3),
        ("dictionaries", ["Go"], 3),
    ]
    assert client.post("/v1/bundles/second one/explain", content=IMAGE).status_code == 200
    assert client.post("/v1/bundles/third/explain", content=IMAGE).status_code == 404


def test_health_and_schema(client):
    assert client.get("/healthz").json() == {"status": "ok"}
    assert client.get("/docs").status_code == 200
    assert "/v1/bundles/{name}/explain" in client.get("/openapi.json").json()["paths"]


def test_every_port_is_on_loopback(server):
    _, process = server
    sockets = [each for member in [process, *process.children(recursive=True)] for each in member.net_connections()]
    addresses = {address.ip for each in sockets for address in (each.laddr, each.raddr) if address}
    assert addresses
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def test_listening_beyond_loopback_needs_a_flag(capsys):
    assert main(["serve", str(DATA / "bundle-v1"), "--host", "0.0.0.0"]) == 2
    assert "--allow-unauthenticated" in capsys.readouterr().err


def test_a_busy_port_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert main(["serve", str(DATA / "bundle-v1"), "--port", str(busy.getsockname()[1])]) == 2
    assert "Choose another --host or --port" in capsys.readouterr().err


def test_the_serve_config_names_real_deployments():
    from cemap.serving import deployments

    config = ServeDeploySchema(**yaml.safe_load((Path(__file__).parents[2] / "serve" / "demo.yaml").read_text()))
    names = [deployment.name for deployment in config.applications[0].deployments]
    assert [getattr(deployments, name).name for name in names] == ["MainNetwork", "MapperEnsemble", "Reasoner"]
