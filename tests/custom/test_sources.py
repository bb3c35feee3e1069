"""A study's inputs and weights, as people save them."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from torch import nn

from cemap.domains.custom.checkpoints import code_fingerprint, trained_model
from cemap.domains.custom.sources import InputFiles, open_source
from cemap.errors import CemapError
from cemap.inputs.kinds import ArrayInput, DictInput, ImageInput
from tests.conftest import DATA
from tests.data.lights_model import trained

VALUES = np.arange(70 * 6, dtype=np.float32).reshape(70, 2, 3)
PNG = (DATA / "building.png").read_bytes()
FACTORY = "tests.data.lights_model:Lights"


def from_table(tmp_path, columns, chosen=()):
    pq.write_table(pa.table(columns), path := tmp_path / "inputs.parquet")
    return open_source(path, DATA / "lights.ttl", chosen)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"x": VALUES.tolist(), "note": ["a"] * 70}, VALUES),
        ({"x": pa.FixedShapeTensorArray.from_numpy_ndarray(VALUES)}, VALUES),
        ({"id": range(70), "a": VALUES[:, 0, 0], "b": VALUES[:, 0, 1].astype(int)}, VALUES[:, 0, :2]),
    ],
    ids=["lists", "tensors", "numbers"],
)
def test_parquet_rows_are_read_in_any_order(tmp_path, columns, expected):
    source = from_table(tmp_path, columns)
    for index in (69, 0, 33, 32, 31):
        np.testing.assert_array_equal(
            np.load(io.BytesIO(InputFiles(source, ArrayInput(())).content(index))), expected[index]
        )


def test_images_in_parquet_keep_their_bytes_and_stay_out_of_the_labels(tmp_path):
    columns = {"image": [{"bytes": PNG, "path": None}] * 2, "file": ["a/b.png", "../c"], "Red": [1, 0]}
    pq.write_table(pa.table(columns), path := tmp_path / "all.parquet")
    source = open_source(path, path)
    files = InputFiles(source, ImageInput(8))
    assert (files.ids, files.content(1), source.labels.column_names) == (
        ["a_b.png", "_._c.png"],
        PNG,
        ["file", "Red"],
    )


@pytest.mark.parametrize(
    ("columns", "chosen", "message"),
    [
        ({"x": [[1.0], None]}, (), "row 1: the input's x is empty"),
        ({"x": [[[1], [2]], [[1], [2, 3]]]}, (), "row 1: the input's x has gaps"),
        ({"x": [["a"]]}, (), "x holds neither numbers nor images"),
        ({"x": [[1]]}, ("y",), "no column y"),
        ({"image": [PNG], "x": [[1]]}, (), "must be the only input"),
        ({"x": pa.array([], pa.float32())}, (), "holds no inputs"),
    ],
)
def test_bad_parquet_is_named(tmp_path, columns, chosen, message):
    with pytest.raises(CemapError, match=message):
        list(from_table(tmp_path, columns, chosen).rows)


@pytest.mark.parametrize("name", ["inputs.npy", "inputs.npz", "inputs.parquet", "inputs.csv"])
@pytest.mark.parametrize("content", [b"", b"1,2,3", b"PK\x03\x04 cut"])
def test_other_files_are_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CemapError, match=name):
        open_source(tmp_path / name, tmp_path / name)


def test_an_archive_is_a_dictionary_unless_one_array_is_chosen(tmp_path):
    np.savez(path := tmp_path / "inputs.npz", x=VALUES, y=np.arange(70))
    assert np.load(io.BytesIO(InputFiles(open_source(path, path), DictInput({})).content(5)))["y"] == 5
    np.testing.assert_array_equal(open_source(path, path, ["x"]).rows[5], VALUES[5])


def test_files_in_folders_get_distinct_names(tmp_path):
    for name in ("a/1.png", "a_1.png", "b/1.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (2, 2)).save(tmp_path / name)
    assert InputFiles(open_source(tmp_path, tmp_path), ImageInput(2)).ids == ["0_a_1.png", "1_a_1.png", "2_b_1.png"]


@pytest.mark.parametrize(
    "save",
    [
        torch.save,
        save_file,
        lambda state, path: torch.save({"epoch": 1, "model_state_dict": state, "optimizer": {"state": {}}}, path),
        lambda state, path: torch.save({f"module._orig_mod.{name}": each for name, each in state.items()}, path),
        lambda state, path: torch.save({"state_dict": {f"model.{name}": each for name, each in state.items()}}, path),
    ],
    ids=["plain", "safetensors", "checkpoint", "wrapped", "lightning"],
)
def test_weights_as_people_save_them(tmp_path, save):
    save(trained().state_dict(), tmp_path / "weights")
    torch.testing.assert_close(
        trained_model(FACTORY, tmp_path, tmp_path / "weights").state_dict(), trained().state_dict()
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (trained(), "holds Python objects"),
        ([1, 2], "holds no state dict"),
        (nn.Linear(2, 2).state_dict(), "no weights for the model's token.weight"),
        (trained().state_dict() | {"more": torch.ones(1)}, "weights for more"),
        (trained().state_dict() | {"Head.bias": torch.ones(2)}, "size mismatch for Head.bias"),
    ],
)
def test_wrong_weights_are_named(tmp_path, content, message):
    torch.save(content, tmp_path / "weights.pt")
    with pytest.raises(CemapError, match=message):
        trained_model(FACTORY, tmp_path, tmp_path / "weights.pt")


def test_settings_outside_the_weights_and_the_code_count_as_a_change(tmp_path):
    models = [trained() for _ in range(4)]
    models[2].hidden[1] = nn.Tanh()
    models[3].register_buffer("scale", torch.ones(1), persistent=False)
    first, same, *others = (code_fingerprint(model, FACTORY, tmp_path) for model in models)
    assert first == same
    assert len({first, *others}) == 3
