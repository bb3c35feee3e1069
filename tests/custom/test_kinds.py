"""For every kind of input and at every door, cemap's scores are the model's own on the user's own preprocessing."""

import json
from pathlib import Path
from typing import get_args

import mlflow.pyfunc
import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient

import cemap
import cemap.pyfunc
from cemap.api.explainer import bundle_of
from cemap.cli import main
from cemap.inputs.kinds import StoredInput
from cemap.mapping.config import BundleSearchConfig
from cemap.serving.api import create_api
from tests import lights
from tests.custom.cases import CASES, COUNT
from tests.page.service import service_of

CHECKED = 6  # inputs


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    """Mappers have no part in the scores."""
    config = BundleSearchConfig(searches=(), epochs=1, local_epochs=1, baselines={"a": ()})
    monkeypatch.setattr("cemap.api.fit.QUICK", config)


def test_every_kind_has_a_case():
    assert {case.kind for case in CASES} == {kind.kind for kind in get_args(StoredInput)}


@pytest.mark.filterwarnings("ignore::UserWarning")  # about the labels, which are random
@pytest.mark.parametrize("case", CASES)
def test_scores_are_the_models_own_at_every_door(case, tmp_path, capsys):
    name, case, random = f"tests.custom.cases:the{case.__name__}", case(), np.random.default_rng(CASES.index(case))
    torch.manual_seed(0)
    model, (inputs, xs) = case.build().eval(), case.inputs(random, tmp_path)
    labels = {lights.CONCEPTS[0]: np.arange(COUNT) % 2}
    explainer = cemap.fit(
        model, inputs, labels, lights.ONTOLOGY, case.outputs, preprocess=case.preprocess, few_labels=False
    )
    with torch.no_grad():
        expected = [case.logits(model, x).softmax(1)[0, 1].item() for x in xs]
    assert np.std(expected) > 1e-3

    def check(explanations):
        found = [each if isinstance(each, dict) else each.to_dict() for each in explanations]
        scores = [each["output"]["score"] for each in found]
        assert scores == pytest.approx(expected[: max(CHECKED, len(scores))], abs=1e-5)

    spec, xs = bundle_of(explainer).network.input, xs[:CHECKED]
    assert spec.kind == case.kind
    check(explainer.explain_batch(inputs, output="Go"))
    check(explainer.explain(x, output="Go") for x in xs)
    stored = [x if isinstance(x, Path) or case.kind == "coded_files" else spec.stored(x)[0] for x in xs]
    check(explainer.explain_batch(stored, output="Go"))

    explainer.save(folder := tmp_path / "bundle")
    code = {"model": f"{name}.build"} | ({"preprocess": f"{name}.preprocess"} if "coded" in case.kind else {})
    check(cemap.load(folder, **code).explain_batch(xs, output="Go"))
    if "preprocess" in code:
        with pytest.raises(cemap.CemapError, match="--preprocess"):
            cemap.load(folder, model)
    if "preprocess" in code and case.kind != "coded_files":
        with pytest.raises(cemap.CemapError, match="prepares inputs otherwise"):
            cemap.load(folder, model, lambda batch: torch.ones(len(batch), 3))

    arguments = []
    for number, x in enumerate(xs):
        (tmp_path / f"x{number}").mkdir()
        arguments += case.arguments(x, tmp_path / f"x{number}")
    capsys.readouterr()
    flags = [f"--{key}={value}" for key, value in code.items()]
    assert main(["explain", str(folder), "--json", *flags, "--output", "Go", *arguments]) == 0
    check(map(json.loads, capsys.readouterr().out.splitlines()))

    values = [case.json(x) for x in xs]
    files = [Path(x).read_bytes() for x in xs] if values[0] is None else None
    body = {"files": [("file", each) for each in files]} if files else {"json": {"inputs": values}}
    with TestClient(create_api(service_of({folder: code}))) as client:
        check(client.post("/v1/bundles/bundle/explain-batch?output=Go", **body).json())
        first = {"content": files[0]} if files else {"json": {"input": values[0]}}
        shown = client.post("/v1/bundles/bundle/preview", **first).json()
        assert shown["picture"] if spec.form == "image" else shown["values"]

    if spec.form in ("text", "table"):
        cemap.pyfunc.save_model(folder, tmp_path / "mlflow")
        served = mlflow.pyfunc.load_model(str(tmp_path / "mlflow"), model_config=code)
        check(served.predict(inputs, params={"output": "Go"}))
