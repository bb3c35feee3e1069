"""`cemap serve` as a real process, over HTTP on loopback."""

import io
import json
import socket
from pathlib import Path
from urllib.parse import quote

import jsonschema
import numpy as np
import pytest
import yaml
from PIL import Image
from ray.serve.schema import ServeDeploySchema

import cemap
from cemap.cli import main
from cemap.domains.tictactoe.concepts import ACTIONS
from cemap.inputs.files import MAX_BYTES
from cemap.logic import read_ontology
from tests import lights
from tests.conftest import DATA
from tests.data.lights_model import trained
from tests.serving.conftest import IMAGE, MARKUP, ROUTE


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
        ({"content": IMAGE, "headers": {"content-type": "multipart/form-data; boundary=b"}}, 400, "form is damaged"),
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


def test_bundles_are_listed_and_named_by_their_folders_or_as_registered(client):
    listed = {each["name"]: (each["outputs"][0], len(each["concepts"])) for each in client.get("/v1/bundles").json()}
    assert listed == {
        "bundle-v1": ("Commercial", 16),
        "second one": ("Commercial", 16),
        "vectors": ("Go", 3),
        "dictionaries": ("Go", 3),
        MARKUP: ("Go", 3),
        "game": ("PlayTopLeft", 18),
    }
    assert client.post("/v1/bundles/second one/explain", content=IMAGE).status_code == 200
    assert client.post("/v1/bundles/third/explain", content=IMAGE).status_code == 404


def test_health_and_schema(client):
    assert client.get("/healthz").json() == {"status": "ok"}
    assert client.get("/docs").status_code == 200
    assert "/v1/bundles/{name}/explain" in client.get("/openapi.json").json()["paths"]


def test_every_port_is_on_loopback(server):
    process = server.process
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


def test_the_serve_config_names_real_deployments_and_settings():
    from cemap.serving import application
    from cemap.serving.settings import read_settings

    config = ServeDeploySchema(**yaml.safe_load((Path(__file__).parents[2] / "serve" / "demo.yaml").read_text()))
    names = [deployment.name for deployment in config.applications[0].deployments]
    assert names == ["Routes", "MainNetwork", "MapperEnsemble", "Reasoner"]
    assert [getattr(application, name).name for name in names] == names
    assert read_settings(config.applications[0].args).samples


def test_a_surrogate_answers_by_its_method(client, own):
    x, options = [1, 1, 0], {"method": "soft_tree", "heat_maps": True}
    served = client.post("/v1/bundles/vectors/explain", json={"input": x}, params=options).json()
    local = cemap.load(own / "vectors", model=trained()).explain(x, **options)
    assert (served["text"], served["evidence"]["picture"]) == (local.text, local.evidence["picture"])
    refusal = client.post(ROUTE, content=IMAGE, params=options)
    assert (refusal.status_code, "explains by ontology" in refusal.json()["detail"]) == (400, True)


def test_heat_maps_are_those_of_python(client):
    served = client.post(ROUTE, content=IMAGE, params={"heat_maps": True}).json()["heat_maps"]
    local = cemap.load(DATA / "bundle-v1").explain(IMAGE, heat_maps=True).heat_maps
    assert served.keys() == local.keys() != set()
    np.testing.assert_allclose(list(served.values()), list(local.values()), atol=0.002)


def test_what_if_gives_pythons_scores_over_http_and_from_the_command(client, own, tmp_path, capsys):
    route, red = "/v1/bundles/vectors/what_if", lights.CONCEPTS[0]
    (expected,) = cemap.load(own / "vectors", model=trained()).what_if([[1, 1, 0]], {red: False}).tolist()
    (file := tmp_path / "x.json").write_text("[1, 1, 0]")
    as_json = client.post(route, json={"input": [1, 1, 0], "changes": {red: False}}).json()
    assert as_json == client.post(route, content=file.read_bytes(), params={"change": f"{red}=no"}).json()
    assert as_json["scores"] == pytest.approx(expected, abs=1e-4)
    assert as_json["scores"][0] < 0.5 < as_json["actual"][0]
    flags = [f"--model={DATA / 'lights_model.py'}:Lights", f"--what-if={red}=no", "--json"]
    assert main(["explain", str(own / "vectors"), str(file), *flags]) == 0
    assert json.loads(capsys.readouterr().out)["what_if"] == {"Go": pytest.approx(expected[0])}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [(None, "must be an object"), ({"Pink": 1}, "named 'Pink'"), ({"has some Red": [1]}, "not a value")],
)
def test_a_wrong_change_is_named(client, changes, cause):
    response = client.post("/v1/bundles/vectors/what_if", json={"input": [1, 1, 0], "changes": changes})
    assert (response.status_code, cause in response.json()["detail"]) == (400, True)


@pytest.mark.parametrize("syntax", ["ttl", "owl", "ofn"])
def test_the_ontology_can_be_downloaded(client, own, tmp_path, syntax):
    response = client.get(f"/v1/bundles/{quote(MARKUP)}/ontology", params={"syntax": syntax})
    assert response.headers["content-disposition"].endswith(f"''{quote(MARKUP)}.{syntax}")
    (tmp_path / "served").write_bytes(response.content)
    assert read_ontology(tmp_path / "served") == read_ontology(own / "marked.ttl")


@pytest.mark.parametrize(("red", "green"), [(1, 1), (1, 0), (0.2, 0.9)])
def test_what_follows_from_changed_observations(client, red, green):
    given = {"has some Red": red, "has some Green": green, "has some Blue": 0.5}
    answer = client.post("/v1/bundles/vectors/consequences", json={"probabilities": given}).json()
    assert [(each["concept"], each["holds"]) for each in answer["follows"]] == [("Go", min(red, green) > 0.5)]
    assert client.post("/v1/bundles/vectors/consequences", json={"probabilities": {"x": 1}}).status_code == 400


@pytest.mark.parametrize(
    ("board", "status", "ending"),
    [("XOXXOOOX.", 200, "draw"), ("OOOXX.X..", 200, "O"), ("X........", 400, None), ("xo", 422, None)],
)
def test_a_move_needs_a_real_position(client, board, status, ending):
    response = client.get("/v1/bundles/game/move", params={"board": board})
    assert (response.status_code, response.json().get("ending")) == (status, ending)
    assert isinstance(response.json().get("detail", ""), str)


def test_the_schema_and_the_route_want_the_same_concepts(client):
    operation = client.get("/openapi.json").json()["paths"]["/v1/bundles/{name}/consequences"]["post"]
    schema = jsonschema.Draft202012Validator(operation["requestBody"]["content"]["application/json"]["schema"])
    whole = dict.fromkeys(client.get("/v1/bundles").json()[0]["concepts"], 0.9)
    for given, fits in [(whole, True), (whole | {"Other": 0.9}, False), (dict(list(whole.items())[1:]), False)]:
        body = {"probabilities": given}
        assert schema.is_valid(body) == client.post("/v1/bundles/bundle-v1/consequences", json=body).is_success == fits


def test_legal_may_be_repeated_or_have_commas(client):
    picture = io.BytesIO()
    Image.new("RGB", (50, 50)).save(picture, "PNG")
    repeated, commas = (
        client.post("/v1/bundles/game/explain", content=picture.getvalue(), params={"legal": legal}).json()
        for legal in (["3", "5"], "3,5")
    )
    assert repeated == commas
    assert repeated["output"]["concept"] in (ACTIONS[3], ACTIONS[5])


def test_answers_fit_the_published_schema(client):
    description = client.get("/openapi.json").json()
    form = [("file", ("a", IMAGE)), ("file", ("b", b"words"))]
    answers = {
        "/v1/bundles": client.get("/v1/bundles"),
        "/v1/bundles/{name}/explain": client.post(ROUTE, content=IMAGE, params={"heat_maps": True}),
        "/v1/bundles/{name}/explain-batch": client.post(f"{ROUTE}-batch", files=form),
        "/v1/bundles/{name}/move": client.get("/v1/bundles/game/move", params={"board": "XO.......", "why_not": 0}),
        "/v1/bundles/{name}/samples": client.get("/v1/bundles/second one/samples"),
        "/v1/bundles/{name}/preview": client.post("/v1/bundles/vectors/preview", content=b"?"),
    }
    for path, answer in answers.items():
        (operation,) = description["paths"][path].values()
        schema = operation["responses"][str(answer.status_code)]["content"]["application/json"]["schema"]
        jsonschema.validate(answer.json(), schema | {"components": description["components"]})
