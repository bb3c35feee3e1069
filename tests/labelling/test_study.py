"""A custom study whose labels are a file of phrases."""

import pandas as pd
import pytest
import torch
from PIL import Image

import cemap
from cemap.domains.custom.study import Domain
from cemap.errors import CemapError
from cemap.storage import Location
from cemap.study.domain import RunContext
from cemap.study.forecast import forecast
from cemap.study.settings import read_study
from cemap.study.stages import labels
from tests import lights
from tests.custom.test_study import Steps
from tests.without_ray import write_parts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the labeller is random

STUDY = """
[data]
domain = "custom"
inputs = "images"
labels = "concepts.toml"
[model]
factory = "tests.lights:network"
weights = "weights.pt"
outputs = ["Go"]
"""


def test_a_study_labels_its_inputs_once(image_model, tmp_path, monkeypatch):
    monkeypatch.setattr(labels, "write_parts", write_parts)
    monkeypatch.setattr(labels, "PART_ROWS", 25)
    images, truth, _ = lights.pictures(60, seed=0)
    (tmp_path / "images").mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / "images" / f"{number}.png")
    mine = {"file": [f"{number}.png" for number in range(30)], "Red": truth["has some Red"][:30]}
    pd.DataFrame(mine).to_csv(tmp_path / "mine.csv", index=False)
    torch.save(lights.network().state_dict(), tmp_path / "weights.pt")
    (study := tmp_path / "study.toml").write_text(STUDY)

    def prepared(phrase):
        settings = f"model = '{image_model}'\nchecked = 'mine.csv'\n"
        (tmp_path / "concepts.toml").write_text(f"{settings}Red = 'red'\nGreen = '{phrase}'")
        context = RunContext(Location.of(tmp_path / "run"), None, Steps(), None)
        return Domain(study, read_study(study)).prepare(context)[0], context.progress.done

    subject, steps = prepared("green")
    assert (subject.origin["labels_by"], steps[0]) == ("model:tiny-clip", "Label inputs")
    assert (forecast(study)[0].title, forecast(study)[0].count) == ("Label inputs", 60)
    assert "Label inputs" not in prepared("a green light")[1]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another cache"))
    expected = cemap.label(tmp_path / "images", tmp_path / "concepts.toml")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "run" / "labels.csv"), expected, check_dtype=False)
    with pytest.raises(CemapError, match="empty phrase"):
        prepared("")
