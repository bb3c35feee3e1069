import numpy as np
import pandas as pd
import pytest
import torch
from torch.utils.data import ChainDataset, DataLoader, Dataset, Subset, TensorDataset

from cemap import CemapError
from cemap.inputs.rows import as_rows

VALUES = np.arange(12.0).reshape(4, 3)
TENSOR = torch.tensor(VALUES)


@pytest.mark.parametrize(
    "inputs",
    [
        VALUES,
        TENSOR,
        VALUES.tolist(),
        [tuple(row) for row in VALUES],
        [(row, 0) for row in TENSOR],
        pd.DataFrame(VALUES, index=[3, 2, 1, 0]),
        TensorDataset(TENSOR),
        TensorDataset(TENSOR, torch.zeros(4)),
        Subset(TensorDataset(TENSOR.flip(0), torch.zeros(4)), [3, 2, 1, 0]),
    ],
)
def test_every_collection_gives_the_same_rows(inputs):
    rows = as_rows(inputs)
    assert [np.asarray(row).tolist() for row in rows] == VALUES.tolist()
    assert np.asarray(rows.take([3, 1])[1:][0]).tolist() == [3, 4, 5]
    assert rows.names is None


def test_a_dataset_is_read_only_where_asked():
    class Huge(Dataset):
        def __len__(self):
            return 10**9

        def __getitem__(self, index):
            return np.array([index]), "target"

    assert as_rows(Huge()).take([5, 10**8])[1] == [10**8]


def test_a_folder_gives_its_images_by_name_without_hidden_files(tmp_path):
    for name in ("b.PNG", "a.jpg", "cats/c.png", "._a.jpg", ".thumbnails/a.png", "labels.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    rows = as_rows(str(tmp_path))
    assert rows.names == [str(tmp_path / name) for name in ("a.jpg", "b.PNG", "cats/c.png")]
    assert rows.take([2]).names == as_rows(tmp_path.glob("cats/*")).names


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (DataLoader(TensorDataset(TENSOR)), r"\.dataset"),
        (ChainDataset([]), "IterableDataset"),
        ({"a": VALUES, "b": VALUES[:2]}, "a has 4, b has 2"),
        ("no/such/folder", "not a folder"),
        (None, "NoneType"),
        (torch.tensor(1.0), "not a collection"),
    ],
)
def test_what_has_no_rows_is_refused(inputs, message):
    with pytest.raises(CemapError, match=message):
        as_rows(inputs)
