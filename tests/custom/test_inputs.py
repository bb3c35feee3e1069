"""What is particular to texts, tables, tuples, deep pixels, processors and regressions."""

import io
import struct
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn
from torch.utils.data import TensorDataset

import cemap
from cemap import CemapError
from cemap.fitting.description import describe, describe_input
from cemap.inputs.batches import batches, listed, naming_the_input
from cemap.inputs.files import TooLargeError
from cemap.inputs.kinds import ImageInput
from cemap.inputs.kinds.text import MAX_CHARACTERS
from cemap.inputs.rows import as_rows, rows_for
from cemap.inputs.sheets import inputs_in
from cemap.logic import read_ontology
from tests import lights
from tests.custom import cases
from tests.custom.test_description import Doing, given_to

RANDOM = np.random.default_rng(0)
TEXTS, PEOPLE = cases.texts(RANDOM), cases.people(RANDOM)
X = RANDOM.normal(size=(300, 3)).astype(np.float32)
ONTOLOGY = read_ontology(lights.ONTOLOGY)


def network_for(model, inputs, outputs=("not Go", "Go"), columns=None, **options):
    return describe(model.eval(), rows_for(model, inputs), ONTOLOGY, outputs, columns or {}, **options)


@pytest.fixture(scope="module")
def reader():
    return describe_input(cases.Encoder.build(), TEXTS, cases.tokenizer("left"))


def test_texts_go_by_length_and_are_padded_where_that_changes_nothing(reader):
    assert (reader.side, reader.padding) == ("right", "longest")
    (batch,) = batches(TEXTS, reader)
    groups, lengths = reader.groups(batch), np.array([len(each.ids) for each in batch])
    assert sorted(np.concatenate(groups)) == list(range(len(TEXTS)))
    assert sum(lengths[rows].max() * len(rows) for rows in groups) < 0.8 * lengths.max() * len(lengths)


def test_a_model_that_reads_its_last_token_is_padded_on_the_left():
    words = nn.Embedding(16, 2)
    assert describe_input(Doing(lambda input_ids: words(input_ids)[:, -1]), TEXTS, cases.tokenizer()).side == "left"


@pytest.mark.parametrize("side", ["left", "right"])
def test_offsets_and_the_mask_line_up_with_the_tokens(reader, side):
    (batch,) = batches(texts := ["café  on", "the very red light"], reader)
    spec = replace(reader, side=side)
    mask = spec.mask(spec.tensors(batch, torch.device("cpu"), torch.float32)).numpy()
    for text, spans, kept in zip(texts, spec.offsets(batch), mask, strict=True):
        assert [text[start:end] for start, end in spans[kept]] == ["", *text.split()]


def test_a_cut_text_is_reported_and_a_huge_one_refused(reader):
    with pytest.warns(
        UserWarning, match="Row 1 of the inputs: The text was cut to the model's 16 tokens, which hold 59"
    ):
        list(batches(["red " * 15, "red " * 16], reader))
    with pytest.raises(TooLargeError, match="limit is 100,000"):
        reader.prepare("a" * (MAX_CHARACTERS + 1))


@pytest.mark.parametrize("content", [b"caf\xc3\xa9", b"\xef\xbb\xbfcaf\xc3\xa9\r\n", "café\n".encode("utf-16")])
def test_a_text_file_is_read_as_editors_save_it(reader, content):
    assert reader.prepare(content).text == "café"


@pytest.mark.parametrize("text", ["", "a\n", "a\r", "a\r\n", "\ufeffa", "notes.txt"])
def test_a_stored_text_comes_back_the_same(reader, text):
    assert reader.prepare(reader.stored(text)[0]).text == text


def test_outputs_default_to_the_models_own_names():
    labels = {lights.CONCEPTS[0]: np.arange(len(TEXTS)) % 2}
    explainer = cemap.fit(cases.Encoder.build(), TEXTS, labels, lights.ONTOLOGY, preprocess=cases.tokenizer())
    assert explainer.explain("red", output="not Go").output.concept == "not Go"
    with pytest.raises(CemapError, match="Give outputs"):
        cemap.fit(cases.Bag(), TEXTS, labels, lights.ONTOLOGY, preprocess=cases.tokenizer())


def with_row(inputs, value):
    return [*inputs[:21], value, *inputs[22:]]


@pytest.mark.parametrize(
    ("model", "inputs", "preprocess", "message"),
    [
        (cases.Bag(), TEXTS, None, "preprocess=tokenizer"),
        (cases.Bag(), list(zip(TEXTS, TEXTS, strict=True)), cases.tokenizer, "For pairs of texts, give a function"),
        (cases.Bag(), with_row(TEXTS, np.nan), cases.tokenizer, "Row 21 of the inputs: .* must be a string, not nan"),
        (cases.Bag(), with_row(TEXTS, "\ud800"), cases.tokenizer, "Row 21 of the inputs: .* not valid Unicode"),
        (cases.dense(3), with_row(X, [1, np.nan, 1]), None, "Row 21 of the inputs: .*value 1 is nan. The model does"),
        (cases.dense(3), with_row(X, [1, 1]), None, r"Row 21 of the inputs: .*shape \(3,\)"),
        (cases.dense(2), PEOPLE[["age", "income"]], None, r"Row \d+ of the inputs: .*income is nan"),
        (cases.dense(5), PEOPLE, None, "column job does not hold numbers"),
        (cases.dense(2), PEOPLE[["age", "age"]], None, "two columns called age"),
        (cases.dense(3), X, lambda batch: 1 / 0, "preprocess fails on an input, with ZeroDivisionError"),
        (cases.dense(3), (X, X), None, "It must take 2 arguments"),
        (cases.Pair(), (X, X[:5]), None, "item 0 has 300, item 1 has 5"),
        (cases.Pair(), (X, np.array(with_row([0] * 300, 9))), None, "Row 21 of the inputs: The model fails"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named_with_its_row(model, inputs, preprocess, message):
    with pytest.raises(CemapError, match=message):  # noqa: PT012
        network, rows = network_for(model, inputs, preprocess=preprocess, scores="logits"), rows_for(model, inputs)
        with naming_the_input(network, rows):
            network.run_all(batches(rows, network.input))


@pytest.fixture(scope="module")
def raw_table():
    return network_for(cases.RawTable.build(), PEOPLE, preprocess=cases.transformer(), scores="logits")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="job"), "has no column job. It has: age, income, size, owner"),
        (lambda frame: frame.assign(age="old"), "age must be a number, not 'old'"),
        (lambda frame: frame.assign(size="huge"), "size is 'huge', not one of small, medium, large"),
        (lambda frame: frame.assign(job=with_row(list(frame.job), "king")), "Row 21 .*unknown categories.*king"),
    ],
)
def test_a_bad_table_is_named(raw_table, change, message):
    rows = listed(change(PEOPLE), raw_table.input)
    with pytest.raises(CemapError, match=message), naming_the_input(raw_table, rows):
        raw_table.run_all(batches(rows, raw_table.input))


def test_a_function_gets_the_frame_that_it_would_have_been_given():
    frames = []
    given = PEOPLE[:5].assign(day=pd.to_datetime("2020-01-02"), count=pd.array([1, None, 3, 4, 5], "Int64"))
    given_to(nn.Identity(), given, lambda frame: frames.append(frame) or frame[["age"]])
    pd.testing.assert_frame_equal(frames[-1], given.reset_index(drop=True))


@pytest.mark.parametrize(
    "options", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}, {"sep": "\t", "encoding": "utf-16"}]
)
def test_a_table_is_read_as_spreadsheets_save_it(raw_table, tmp_path, options):
    PEOPLE.to_csv(tmp_path / "people.csv", lineterminator="\r\n", **options)
    read = listed(inputs_in(tmp_path / "people.csv", raw_table.input), raw_table.input)
    assert list(map(raw_table.input.prepare, read)) == list(map(raw_table.input.prepare, as_rows(PEOPLE)))


@pytest.mark.parametrize(
    ("function", "items", "taken"),
    [
        (lambda x, extra=None: x, "x vector label", 2),
        (lambda x, extra=None: x, "x vector", 2),
        (lambda x, extra=None: x, "x label", 1),
        (lambda x, extra=None: x, "x one_hot", 1),
        (lambda x, mask=None: x, "x mask", 2),
        (lambda x, group: x, "x label", 2),
        (lambda x, labels=None: x, "x vector label", 1),
        (lambda x: x, "x vector label", 1),
    ],
)
def test_a_datasets_target_is_told_from_a_second_input(function, items, taken):
    values = {"x": X, "vector": X, "label": X[:, 0] > 0, "one_hot": np.eye(300, 2), "mask": X > 0}
    dataset = TensorDataset(*(torch.tensor(values[name]) for name in items.split()))
    assert describe_input(Doing(function), rows_for(Doing(function), dataset)).arguments == taken


@pytest.mark.parametrize("item", [("a", "bc"), ("a", "bc", 1), (X[0, :1], X[0, :2], 1)])
def test_a_function_gets_all_of_a_tuple_but_its_target(item):
    def lengths(batch):
        return [list(map(len, each)) for each in batch]

    rows = rows_for(nn.Identity(), [item] * 2, lengths)
    assert [list(map(len, row)) for row in rows] == lengths([item[:2]] * 2)


def test_sixteen_bit_colours_keep_their_depth():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    levels = RANDOM.integers(65536, size=(5, 6, 3)).astype(">u2")
    header, rows = struct.pack(">IIBBBBB", 6, 5, 16, 2, 0, 0, 0), b"".join(b"\0" + row.tobytes() for row in levels)
    png = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    assert Image.open(io.BytesIO(png)).mode == "RGB"
    np.testing.assert_allclose(ImageInput((5, 6)).prepare(png), levels / 257, atol=1e-4)
    np.testing.assert_allclose(ImageInput((5, 6)).prepare(levels / 65535), levels / 257, atol=1e-4)


def test_settings_stand_in_for_a_processor_only_as_far_as_they_match_it(tmp_path):
    from transformers import ViTImageProcessorPil

    class Offset(ViTImageProcessorPil):
        def __call__(self, images, return_tensors):
            return super().__call__(images, return_tensors=return_tensors)["pixel_values"] + self.offset

    images = [Image.fromarray(RANDOM.integers(256, size=(9, 9, 3), dtype=np.uint8)) for _ in range(2)]
    exact, near, far = (
        describe_input(nn.Identity(), images, Offset(size={"height": 8, "width": 8}, offset=offset))
        for offset in (0, 0.004, 0.1)
    )
    assert (exact.kind, near.kind, far.kind) == ("image", "coded_image", "coded_image")
    with pytest.warns(UserWarning, match="name that preprocess again"):
        assert near.restored(tmp_path, None) == exact
    with pytest.raises(CemapError, match="prepared by Offset"):
        far.restored(tmp_path, None)


PRICE = Doing(lambda x: (100 + 30 * x[:, 0]).round())


def test_a_regression_gives_the_range_that_holds_its_number():
    ranges = {"Blue": (120, None), "Red": (None, 90), "Green": (90, 120)}
    network = network_for(PRICE, X, ranges)
    assert network.outputs.concepts == ("Red", "Green", "Blue")
    prices = PRICE(torch.tensor(X)).numpy()
    assert {90, 120} <= set(prices)
    assert network.run(X)[0].argmax(1).tolist() == [(price > 90) + int(price > 120) for price in prices]


def test_a_regression_is_stored(tmp_path):
    model = nn.Sequential(cases.dense(3, 4), nn.Linear(4, 1))
    middle = model(torch.tensor(X)).median().item() + 1e-4
    outputs = {"not Go": (None, middle), "Go": (middle, None)}
    cemap.fit(model, X[:40], {lights.CONCEPTS[0]: X[:40, 0] > 0}, lights.ONTOLOGY, outputs).save(tmp_path / "bundle")
    found = [each.output.concept == "Go" for each in cemap.load(tmp_path / "bundle", model).explain_batch(X[:40])]
    assert found == (model(torch.tensor(X[:40]))[:, 0] > middle).tolist()


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ({"Red": (None, 90), "Green": (95, None)}, "Red ends at 90 and Green starts at 95"),
        ({"Red": (None, 90)}, "two or more ranges"),
        ({"Red": 90, "Green": 95}, "the two ends"),
    ],
)
def test_bad_ranges_are_named(outputs, message):
    with pytest.raises(CemapError, match=message):
        network_for(PRICE, X, outputs)


def test_a_number_that_is_read_as_a_logit_is_reported_if_the_labels_disagree(recwarn):
    network_for(PRICE, X, "Go", {"Go": np.ones(len(X))})
    assert not recwarn
    with pytest.warns(UserWarning, match="If it is a regression, name ranges"):
        network_for(PRICE, X, "Go", dict.fromkeys(lights.CONCEPTS, (X[:, 0] > 0) * 1.0))
