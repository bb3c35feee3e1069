"""How a model takes inputs, and what its outputs mean, is found without being told."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from cemap import CemapError
from cemap.fitting.description import describe, describe_input, sample_batch
from cemap.fitting.splitting import split_rows
from cemap.inputs.preprocessing import Preprocessing, read_preprocessing
from cemap.inputs.rows import as_rows
from cemap.logic import read_ontology
from cemap.networks.main_network import forward
from tests.custom import zoo

ONTOLOGY = read_ontology(Path(__file__).parents[2] / "examples" / "digits.ttl")
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(40, 2)).astype(np.float32) * 3
PIXELS = RANDOM.integers(0, 256, (4, 6, 8, 3), dtype=np.uint8)
EVEN = np.arange(40.0) % 2
DISJOINT, OVERLAPPING = ["Loser", "Winner"], ["EvenPair", "HighPair"]
UNTELLING = {"startsWith some Even": EVEN}


class Doing(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def given_to(model, inputs, preprocess=None):
    rows = as_rows(inputs)
    spec = describe_input(model, rows, preprocess)
    return forward(model, spec, sample_batch(rows, spec))


@pytest.mark.parametrize(
    ("function", "outputs", "columns", "kind", "expected"),
    [
        (lambda x: x[:, 0], "Winner", UNTELLING, "binary", lambda x: x[:, :1].sigmoid()),
        (lambda x: x[:, :1].sigmoid(), ["Winner"], UNTELLING, "binary", lambda x: x[:, :1].sigmoid()),
        (lambda x: (x[:, 0] / 9).sigmoid(), "Winner", UNTELLING, "binary", lambda x: (x[:, :1] / 9).sigmoid()),
        (lambda x: x, DISJOINT, UNTELLING, "multiclass", lambda x: x.softmax(1)),
        (lambda x: x, {1: "Winner", 0: "not Winner"}, UNTELLING, "multiclass", lambda x: x.softmax(1)),
        (lambda x: x.softmax(1), OVERLAPPING, UNTELLING, "multiclass", lambda x: x.softmax(1)),
        (lambda x: x.log_softmax(1), OVERLAPPING, UNTELLING, "multiclass", lambda x: x.softmax(1)),
        (torch.sigmoid, DISJOINT, UNTELLING, "multilabel", torch.sigmoid),
        (lambda x: x, OVERLAPPING, {"EvenPair": EVEN, "HighPair": 1 - EVEN}, "multiclass", lambda x: x.softmax(1)),
        (lambda x: x, OVERLAPPING, {"EvenPair": EVEN, "HighPair": EVEN}, "multilabel", torch.sigmoid),
        (lambda x: x, OVERLAPPING, UNTELLING | {"endsWith some High": EVEN}, "multilabel", torch.sigmoid),
    ],
)
def test_scores_are_the_models_probabilities(function, outputs, columns, kind, expected):
    network = describe(Doing(function), X, ONTOLOGY, outputs, columns)
    assert network.outputs.kind == kind
    np.testing.assert_allclose(network.run(X)[0], expected(torch.tensor(X)), atol=1e-5)


def test_options_settle_what_is_ambiguous():
    model = Doing(lambda x: x.abs() / 100)
    with pytest.warns(UserWarning, match="taken as logits"), pytest.raises(CemapError, match='task="multiclass"'):
        describe(model, X, ONTOLOGY, OVERLAPPING, UNTELLING)
    network = describe(model, X, ONTOLOGY, OVERLAPPING, UNTELLING, task="multilabel", scores="probabilities")
    np.testing.assert_allclose(network.run(X)[0], np.abs(X) / 100, atol=1e-6)


@pytest.mark.parametrize(
    ("outputs", "options", "message"),
    [
        ("Winner", {}, "has 2 output units, but outputs names 1"),
        (["Loser", "Winer"], {}, "Did you mean Winner"),
        (["Winner", "Winner"], {}, "twice"),
        (set(DISJOINT), {}, "in order"),
        (DISJOINT, {"scores": "probabilities"}, "returns values from -"),
        (DISJOINT, {"task": "softmax"}, "one of binary, multiclass, multilabel"),
        (DISJOINT, {"preprocess": {"sd": 1}}, "no setting 'sd'"),
        (DISJOINT, {"preprocess": {"std": 0}}, "std must be a positive"),
        (DISJOINT, {"preprocess": {"mean": [1, 2, 3]}}, "3 values"),
        (DISJOINT, {"preprocess": lambda x: x.nothing}, "preprocess fails on an input, with AttributeError"),
    ],
)
def test_mistakes_are_named(outputs, options, message):
    with pytest.raises(CemapError, match=message):
        describe(nn.Identity(), X, ONTOLOGY, outputs, UNTELLING, **options)


def test_outputs_that_cannot_be_trusted_are_reported():
    with pytest.raises(CemapError, match="NaN"):
        describe(Doing(torch.log), X, ONTOLOGY, DISJOINT, UNTELLING)
    inputs = RANDOM.normal(size=(40, *zoo.SHAPE))
    torch.manual_seed(0)
    with pytest.warns(UserWarning, match="depends on chance"):
        describe(zoo.Noisy(), inputs, ONTOLOGY, DISJOINT, UNTELLING)


def test_numbers_reach_the_model_in_a_type_that_it_takes():
    tokens = np.arange(8).reshape(4, 2)
    for model, inputs in [(nn.Embedding(8, 3), tokens), (nn.Linear(2, 3), tokens * 1.0), (nn.Linear(2, 3), tokens)]:
        expected = model(torch.tensor(tokens, dtype=torch.long if isinstance(model, nn.Embedding) else torch.float))
        assert torch.equal(given_to(model, inputs), expected)
    with pytest.raises(CemapError, match=r"of the shape \(2,\)(.|\n)*RuntimeError"):
        given_to(nn.Linear(5, 3), tokens)


def test_vectors_are_normalised():
    seen = given_to(nn.Identity(), X[:4], {"mean": np.array([1, 2]), "std": 2})
    np.testing.assert_allclose(seen, (X[:4] - [1, 2]) / 2, atol=1e-6)


@pytest.mark.parametrize(
    "function",
    [lambda a, b: a - b, lambda b, a, labels=0: a - b + labels, lambda x: x["a"] - x["b"], lambda **x: x["a"] - x["b"]],
)
def test_dictionaries_go_by_keyword_or_whole_without_their_targets(function):
    items = [{"a": row, "b": 2 * row, "labels": 1, "id": "text"} for row in X[:4]]
    for inputs in (items, {"a": X[:4], "b": torch.tensor(2 * X[:4])}):
        np.testing.assert_allclose(given_to(Doing(function), inputs), -X[:4])


def test_images_by_default_keep_their_size_and_go_from_zero_to_one(tmp_path):
    for number, pixels in enumerate(PIXELS):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    model = nn.Conv2d(3, 2, 1)
    expected = model(torch.tensor(PIXELS).permute(0, 3, 1, 2) / 255)
    for inputs in (tmp_path, list(map(Image.fromarray, PIXELS)), PIXELS):
        assert torch.allclose(given_to(model, inputs), expected, atol=1e-6)
    assert given_to(nn.Conv2d(1, 2, 1), tmp_path).shape == (4, 2, 6, 8)
    seen = given_to(nn.Identity(), tmp_path, {"mean": [0.1, 0.2, 0.3], "std": 0.5})
    np.testing.assert_allclose(seen.permute(0, 2, 3, 1), (PIXELS / 255 - [0.1, 0.2, 0.3]) / 0.5, atol=1e-6)
    Image.new("RGB", (9, 9)).save(tmp_path / "other.png")
    with pytest.warns(UserWarning, match=r"differ in size.*\(6, 8\)"):
        given_to(model, tmp_path)


def test_other_libraries_preprocessing_is_read():
    def step(kind, **settings):
        return type(kind, (), settings)()

    steps = [
        step("Resize", size=[256], interpolation=SimpleNamespace(value="bicubic")),
        step("CenterCrop", size=(224, 224)),
        step("ToTensor"),
        step("Normalize", mean=torch.tensor([0.5]), std=[0.25]),
    ]
    assert read_preprocessing(SimpleNamespace(transforms=steps)) == Preprocessing(
        (224, 224), 256, None, "bicubic", (0.5,), (0.25,)
    )
    with pytest.raises(CemapError, match="step RandomCrop"):
        read_preprocessing(SimpleNamespace(transforms=[step("RandomCrop")]))
    settings = {"image_mean": 0.5, "image_std": 0.25, "do_normalize": True, "do_rescale": True, "resample": 3}
    processor = SimpleNamespace(size={"shortest_edge": 224}, crop_pct=0.875, rescale_factor=1 / 255, **settings)
    assert read_preprocessing(processor) == Preprocessing(224, 256, None, "bicubic", (0.5,), (0.25,))


def test_every_part_gets_its_share_of_a_rare_concept():
    columns = {"common": np.arange(600.0) % 2, "rare": (np.arange(600) < 5) * 1.0}
    for values in columns.values():
        values[500:] = np.nan
    for seed in range(5):
        parts = split_rows(columns, seed)
        assert sorted(np.concatenate(list(parts.values()))) == list(range(600))
        assert [(len(rows), np.nansum(columns["rare"][rows])) for rows in parts.values()] == [
            (400, 3),
            (100, 1),
            (100, 1),
        ]
