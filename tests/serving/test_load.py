"""Batches, a full queue, metrics and lost replicas."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import numpy as np
import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

import cemap
from cemap.inputs.files import MAX_BYTES
from cemap.serving.bodies import MAX_INPUTS
from tests.data.lights_model import trained
from tests.explain.test_images import encoded
from tests.serving.conftest import IMAGE, QUEUE, ROUTE

LIGHTS = "/v1/bundles/dictionaries/explain"
GOOD = {"x": [1, 1], "blue": 0}


def probabilities(explanation):
    return [each["probability"] for each in explanation["observations"]]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return result


def test_a_bad_input_fails_alone_at_whichever_step(client):
    inputs = [GOOD, "/etc/hostname", {"x": [0, 1], "blue": 1}, {"x": [1, 1], "blue": 7}, {"x": [1], "blue": 0}, GOOD]
    answers = client.post(f"{LIGHTS}-batch", json={"inputs": inputs}).json()
    assert [each.get("status") or each["output"]["holds"] for each in answers] == [True, 400, False, 400, 400, True]
    assert "The model fails" in answers[3]["detail"]


def test_a_form_of_files_is_answered_in_order(client):
    huge = encoded(Image.new("1", (8000, 8000)))
    answers = client.post(f"{ROUTE}-batch", files=[("file", ("a", each)) for each in (IMAGE[:99], IMAGE, huge)]).json()
    assert [each.get("status") for each in answers] == [400, None, 413]
    assert answers[1]["text"] == client.post(ROUTE, content=IMAGE).json()["text"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"json": {"inputs": [[0]] * (MAX_INPUTS + 1)}}, 413, "256 inputs"),
        ({"files": [("file", ("a", b"x"))] * (MAX_INPUTS + 1)}, 413, "256 inputs"),
        ({"files": [("file", ("a", encoded(Image.new("1", (7000, 7000)))))] * 5}, 413, "Together"),
        ({"content": iter([bytes(2**20)] * 21)}, 413, "20 MiB"),
        ({"json": {"inputs": []}}, 400, "at least one"),
        ({"json": {"input": [0]}}, 400, "no inputs"),
    ],
)
def test_a_batch_past_a_limit_is_refused_whole(client, body, status, cause):
    response = client.post(f"{ROUTE}-batch", **body)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)


def test_requests_that_share_a_batch_get_their_own_answers(client, own):
    values = np.random.default_rng(0).uniform(0.3, 0.7, (120, 3)).tolist()
    expected = cemap.load(own / "vectors", model=trained()).explain_batch(values)

    def send(number):
        if number % 3:
            return client.post("/v1/bundles/vectors/explain", json={"input": values[number]})
        return client.post(LIGHTS, json={"input": {"x": [1, 1], "blue": 7 * (number % 2)}})

    with ThreadPoolExecutor(24) as pool:
        responses = list(pool.map(send, range(len(values))))
    for number, (response, explanation) in enumerate(zip(responses, expected, strict=True)):
        assert response.status_code == (400 if number % 6 == 3 else 200)
        if number % 3:
            assert probabilities(response.json()) == pytest.approx(probabilities(explanation.to_dict()), abs=1e-4)


def test_a_full_queue_refuses_and_then_recovers(server, client):
    def stall(uploads):
        stalled = uploads.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        stalled.sendall(f"POST {ROUTE} HTTP/1.1\r\nHost: x\r\nContent-Length: {MAX_BYTES}\r\n\r\n".encode())
        time.sleep(0.1)

    with ExitStack() as uploads:
        for _ in range(QUEUE * 2**20 // MAX_BYTES - 1):
            stall(uploads)
        assert client.post(ROUTE, content=IMAGE).status_code == 200
        assert eventually(lambda: stall(uploads) or client.post(ROUTE, content=IMAGE).status_code == 503)
        refusal = client.post(ROUTE, content=IMAGE)
        assert (refusal.headers["retry-after"], "queue is full" in refusal.json()["detail"]) == ("1", True)
        assert client.get("/healthz").status_code == 200
    assert eventually(lambda: client.post(ROUTE, content=IMAGE).status_code == 200)


def test_requests_and_verdicts_are_counted(server, client):
    def counts():
        page = httpx.get(f"http://127.0.0.1:{server.metrics}/metrics", trust_env=False).text
        samples = [each for family in text_string_to_metric_families(page) for each in family.samples]
        own = [each for each in samples if each.labels.get("bundle") == "game"]
        return {
            (each.name, each.labels.get("status")): each.value
            for each in own
            if each.labels.get("endpoint", "explain_batch") == "explain_batch"
        }

    for body in ({"files": [("file", ("a", IMAGE))]}, {"content": b"?"}, {"content": b"?"}):
        client.post("/v1/bundles/game/explain-batch", **body)
    expected = {("ray_cemap_requests_total", "200"): 1, ("ray_cemap_requests_total", "400"): 2}
    expected["ray_cemap_request_seconds_count", None] = 3
    assert eventually(lambda: counts().items() >= expected.items()), counts()
    assert counts()["ray_cemap_verdicts_total", None] >= 1


@pytest.mark.parametrize("deployment", ["Reasoner", "Routes"])
def test_the_service_outlives_a_replica(server, client, deployment):
    route, family = "/v1/bundles/second one/explain", server.process.children(recursive=True)
    expected = client.post(route, content=IMAGE).json()["text"]
    (replica,) = (each for each in family if f":cemap:{deployment}" in str(each.as_dict(["cmdline"])))

    def send(number):
        if number == 20:
            replica.kill()
        response = client.post(route, content=IMAGE)
        return response.json()["text"] if response.status_code == 200 else response.status_code

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(send, range(60))) <= {expected, 503}
    assert eventually(lambda: send(0) == expected)
