from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import cemap
from tests.test_manual import ROOT, blocks


@pytest.mark.filterwarnings("ignore::UserWarning")  # the labeller is random, and cemap says that it is poor
def test_the_tutorial_leads_from_phrases_to_an_explanation(image_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "signs").mkdir()
    for number, shade in enumerate(np.random.default_rng(0).integers(200, 256, 60).tolist()):
        Image.new("RGB", (16, 16), (0, 0, shade) if number % 2 else (shade, 0, 0)).save(f"signs/{number}.png")
    model = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.ReLU(), nn.Linear(3, 2, bias=False))
    model[-1].weight.data = 5 * torch.eye(3)[[0, 2]]
    checked = {"file": [f"{number}.png" for number in range(60)], "Red": [1, 0] * 30, "Blue": [0, 1] * 30}
    label = partial(cemap.label, model=image_model, checked=checked)  # a random labeller knows no colours
    names = {"model": model, "cemap": SimpleNamespace(fit=cemap.fit, label=label)}
    exec(blocks(ROOT / "docs" / "tutorial.md")[-1][1], names)
    assert capsys.readouterr().out.startswith("Stop, because it")
    assert (tmp_path / "check.xlsx").exists()
