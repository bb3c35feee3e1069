"""Bundles as MLflow models."""

import base64

import mlflow
import pandas as pd
import pytest

import cemap
import cemap.pyfunc
from cemap.serving.settings import Settings
from cemap.serving.sources import find_sources
from tests.conftest import DATA
from tests.serving.conftest import IMAGE

FACTORY = f"{DATA / 'lights_model.py'}:Lights"


def test_a_saved_model_explains_files_as_mlflow_passes_them(stored_bundle, tmp_path):
    (stored_bundle / "private.txt").write_text("not part of the bundle")
    cemap.pyfunc.save_model(stored_bundle, tmp_path / "model")
    assert not [
        path for path in (tmp_path / "model").rglob("*") if path.suffix in (".txt", ".pkl") and "data" in path.parts
    ]
    model, text = mlflow.pyfunc.load_model(str(tmp_path / "model")), base64.encodebytes(IMAGE).decode()
    expected = cemap.load(stored_bundle).explain(IMAGE).to_dict()
    for given in ([IMAGE], [DATA / "building.png"], [text], pd.DataFrame({"image": [text]})):
        assert model.predict(given) == [expected]
    assert "heat_maps" in model.predict([IMAGE], params={"heat_maps": True})[0]
    with pytest.raises(cemap.CemapError, match="base64"):
        model.predict([str(DATA / "building.png")])


def test_a_registered_model_runs_only_the_code_that_its_loader_names(registry, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", registry)
    with pytest.raises(cemap.CemapError, match="model"):
        mlflow.pyfunc.load_model("models:/dictionaries/1")
    model = mlflow.pyfunc.load_model("models:/dictionaries/1", model_config={"model": FACTORY})
    assert [each["output"]["holds"] for each in model.predict({"x": [[1, 1], [0, 1]], "blue": [0, 0]})] == [True, False]


def test_an_alias_is_followed_once_and_an_unknown_model_is_named(registry, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", registry)
    source = find_sources(Settings(("models:/dictionaries@best",), FACTORY))["dictionaries"]
    assert source.location.startswith("models:/m-")
    assert len(source.read("mappers").mappers) == 3
    with pytest.raises(cemap.CemapError, match="Cannot fetch models:/absent/1"):
        find_sources(Settings(("models:/absent/1",)))
