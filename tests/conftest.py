import shutil
from pathlib import Path

import pytest
import torch

torch.set_num_threads(1)  # the networks here are too small to gain from more

DATA = Path(__file__).parent / "data"


@pytest.fixture
def stored_bundle(tmp_path):
    """A copy of a bundle in format version 1. Never regenerate it: it stands for those that users have kept."""
    return Path(shutil.copytree(DATA / "bundle-v1", tmp_path / "kept"))
