"""A service with a bundle of images, of an agent's states, of texts and of a table's rows."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cemap
from tests.conftest import DATA
from tests.page import models
from tests.page.browser import one_tab
from tests.page.service import listening, service_of

MODELS = Path(models.__file__)
MARKUP = "<img src=x onerror=alert(1)> #?"  # a bundle's name, and one of its columns and categories
REVIEW = "🍜🍜 The <b>soup</b> was tasty and they were kind"
STATE = [7.1, 1, 2, 0]


def with_sample(run, name, content):
    (run / "samples").mkdir(parents=True)
    (run / "samples" / name).write_text(content, encoding="utf-8")
    pq.write_table(pa.table({"id": ["first"], "<file>": [name]}), run / "samples.parquet")
    return run / "bundles"


def reviews(folder):
    """Two columns of categories, and rules that are learned."""
    random = np.random.default_rng(0)
    food, service = random.choice(["tasty", "bland"], 240), random.choice(["kind", "rude", "unknown"], 240)
    texts = [f"{'so ' * (n % 4)}{one} and {other}" for n, (one, other) in enumerate(zip(food, service, strict=True))]
    labels, outputs = pd.DataFrame({"food": food, "service": service}), ["BadReview", "GoodReview"]
    explainer = cemap.fit(
        models.Reviews(), texts, labels, outputs=outputs, preprocess=models.tokenizer(), few_labels=False
    )
    explainer.save(bundle := with_sample(folder, "first.txt", REVIEW) / "reviews")
    return bundle


def loans(folder):
    """A column of numbers, and one of categories that holds markup."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"income": random.uniform(0, 100, 300), MARKUP: random.integers(2, size=300)})
    labels = pd.DataFrame({"income": rows["income"], "record": np.where(rows[MARKUP], MARKUP, "clean")})
    explainer = cemap.fit(models.loans(), rows, labels, outputs=["Refusal", "Approval"], few_labels=False)
    explainer.save(bundle := with_sample(folder, "first.json", json.dumps({"income": 80.1, MARKUP: 0})) / MARKUP)
    return bundle


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    outpost = with_sample(folder / "outpost", "first.json", json.dumps(STATE)) / "outpost"
    return service_of(
        {
            DATA / "run-v1" / "bundles" / "commercial-c6": {},
            shutil.copytree(DATA / "bundle-v2", outpost): {},
            reviews(folder / "reviews"): {"model": f"{MODELS}:Reviews"},
            loans(folder / "loans"): {"model": f"{MODELS}:loans"},
        }
    )


@pytest.fixture(scope="module")
def url(service):
    with listening(service) as url:
        yield url


@pytest.fixture(scope="module")
def tab():
    with one_tab() as tab:
        yield tab
