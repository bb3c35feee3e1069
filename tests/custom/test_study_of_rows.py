"""Studies whose inputs are the texts or the rows of a table."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

from cemap.cli import main
from cemap.domains.custom.study import Domain
from cemap.inputs.batches import batches
from cemap.progress import Progress
from cemap.storage import Location
from cemap.study.domain import RunContext
from cemap.study.settings import read_study
from cemap.study.tables import read_columns
from tests import lights
from tests.custom import cases

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # about the labels, which are few and random


def subject_of(folder, case, file, columns):
    name = f"tests.custom.cases:the{type(case).__name__}"
    torch.manual_seed(0)
    torch.save((model := case.build().eval()).state_dict(), folder / "weights.pt")
    (folder / "study.toml").write_text(f"""
        [data]
        domain = "custom"
        inputs = "{file}"
        labels = "{file}"
        ontology = "{lights.ONTOLOGY}"
        columns = {json.dumps(columns)}
        [model]
        factory = "{name}.build"
        weights = "weights.pt"
        scores = "logits"
        outputs = {json.dumps(case.outputs)}
        {f'preprocess = "{name}.preprocess"' if case.preprocess else ""}
    """)
    domain = Domain(folder / "study.toml", read_study(folder / "study.toml"))
    return model, domain.prepare(RunContext(Location.of(folder / "run"), None, Progress(), None))[0]


@pytest.mark.parametrize(
    ("case", "file"),
    [
        (cases.Encoder(), "all.csv"),
        (cases.TextByFunction(), "all.parquet"),
        (cases.Table(), "all.csv"),
        (cases.RawTable(), "all.parquet"),
    ],
    ids=["tokeniser", "function", "numbers", "categories"],
)
def test_a_worker_gets_the_models_scores_from_the_runs_copies(case, file, tmp_path):
    inputs, xs = case.inputs(np.random.default_rng(0), tmp_path)
    if isinstance(inputs, list):
        xs = inputs = ["NA", "12", 'a "red",\nlight', *inputs[3:]]
    frame = pd.DataFrame({"review": inputs} if isinstance(inputs, list) else inputs)
    labelled = frame.assign(Red=np.arange(len(frame)) % 2)
    labelled.to_csv(tmp_path / file, index=False) if file.endswith(".csv") else labelled.to_parquet(tmp_path / file)
    model, subject = subject_of(tmp_path, case, file, list(frame))
    network, copies = subject.network.load(), read_columns(subject.splits.values(), ["id", "input"]).to_pylist()
    assert len(copies) == len(xs)
    for copy in copies:
        (scores,), _ = network.run(next(batches([copy["input"]], network.input)))
        expected = case.logits(model, xs[int(copy["id"].partition(".")[0])]).softmax(1)[0]
        assert scores.tolist() == pytest.approx(expected.tolist(), abs=1e-5)


def test_layers_are_listed_for_a_text(capsys):
    name = "tests.custom.cases:theEncoder"
    assert main(["layers", f"{name}.build", "--text", "red light", "--preprocess", f"{name}.preprocess", "--json"]) == 0
    layers = {each["name"]: each for each in json.loads(capsys.readouterr().out)}
    assert layers["bert.encoder.layer.0"]["shape"] == [8, 3]
