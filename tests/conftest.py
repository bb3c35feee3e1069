import os
import shutil
from pathlib import Path

import pytest
import torch

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
torch.set_num_threads(1)  # the networks here are too small to gain from more

DATA = Path(__file__).parent / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture run in one process. The longest groups start first."""
    for item in items:
        folder = item.path.parent.name
        item.add_marker(pytest.mark.xdist_group(folder if folder == "serving" else f"{folder}-{item.path.stem}"))
    items.sort(key=lambda item: item.path.name != "test_run.py" and item.path.parent.name != "serving")


@pytest.fixture
def stored_bundle(tmp_path):
    """A copy of a bundle in format version 1. Never regenerate it: it stands for those that users have kept."""
    return Path(shutil.copytree(DATA / "bundle-v1", tmp_path / "kept"))
