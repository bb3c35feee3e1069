import shutil
from pathlib import Path

import pytest

DATA = Path(__file__).parent / "data"


@pytest.fixture
def stored_bundle(tmp_path):
    """A copy of a bundle in format version 1. Never regenerate it: it stands for those that users have kept."""
    return Path(shutil.copytree(DATA / "bundle-v1", tmp_path / "kept"))
