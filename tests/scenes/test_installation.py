import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from cemap import CemapError
from cemap.rendering.blender import installation

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def required(lines, python):
    return [
        each for each in map(Requirement, lines) if not each.marker or each.marker.evaluate({"python_version": python})
    ]


def test_another_python_is_told_that_blender_needs_3_11(monkeypatch):
    (bpy,) = required(PROJECT["optional-dependencies"]["render"], "3.12")
    assert "needs.python.3.11" in str(bpy.specifier)
    with monkeypatch.context() as patch:
        patch.setattr(installation, "find_spec", lambda name: None)
        patch.setattr(sys, "version_info", (3, 12, 1))
        with pytest.raises(CemapError, match=r"Blender needs Python 3\.11, and this is 3\.12"):
            installation.require_blender()


@pytest.mark.parametrize(("python", "allowed"), [("3.11", False), ("3.12", False), ("3.13", True)])
def test_pyarrow_26_is_allowed_only_where_numpy_1_cannot_be_installed(python, allowed):
    bounds = [each.specifier for each in required(PROJECT["dependencies"], python) if each.name == "pyarrow"]
    assert all("26.0.1" in bound for bound in bounds) == allowed
