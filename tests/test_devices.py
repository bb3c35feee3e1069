"""The device path, on a pretended GPU. tests/test_cuda.py takes it to a real one."""

import numpy as np
import pytest
import torch

import cemap
from cemap.mapping.config import SearchConfig
from cemap.mapping.design import design_mappers
from cemap.networks.taps import Tap
from tests import lights
from tests.mapping.test_design import Splits, split
from tests.pretend_gpu import CPU, GPU, PretendGpu, is_on_gpu

IMAGES, LABELS, _ = lights.pictures(200, 0)


def test_the_pretended_gpu_refuses_what_cuda_refuses():
    with PretendGpu():
        there, here = torch.ones(2, device=GPU), torch.ones(2)
        assert (there.device, (there * 2)[:1].device, there.cpu().device) == (GPU, GPU, CPU)
        for mistake in (lambda: there + here, there.numpy, lambda: here[there.long()]):
            with pytest.raises(AssertionError):
                mistake()


def test_every_search_gives_the_mappers_of_the_cpu():
    small = {"trials": 1, "search_epochs": 1, "epochs": 2, "width": 4, "search_widths": (4,), "cells": (1,), "nodes": 1}
    config = SearchConfig(**small, searches=("second_order", "xnas", "random"), baselines={"c": (4, "dropout")})
    arguments = [Splits(split(64, 0), split(32, 1), split(32, 2))], (Tap("hidden"),), config, 0
    here = design_mappers(*arguments, CPU, calibrated=False)
    with PretendGpu() as gpu:
        there = design_mappers(*arguments, GPU, calibrated=False)
    assert {"bmm", "_fused_adam_"} <= gpu.ran
    for ours, theirs in zip(here, there, strict=True):
        assert ours.mapper.card.design == theirs.mapper.card.design
        assert ours.mapper.card.scores["test_loss"] == pytest.approx(theirs.mapper.card.scores["test_loss"], abs=0.005)
        assert not any(map(is_on_gpu, theirs.mapper.module.state_dict().values()))


def test_fit_follows_the_model_and_load_moves_a_copy_of_it(tmp_path):
    with PretendGpu() as gpu:
        fitted = cemap.fit(lights.network().to(GPU), IMAGES, LABELS, lights.ONTOLOGY, "Go")
        assert {"conv2d", "addmm", "logsumexp", "_fused_adam_"} <= gpu.ran  # the network, lasso, local head and others
        assert fitted.methods["ontology"]["correct"] > 0.9
        fitted.save(tmp_path / "bundle")
    with PretendGpu() as gpu:
        loaded = cemap.load(tmp_path / "bundle", model := lights.network(), device="cuda")
        there = loaded.explain_batch(IMAGES[:4], heat_maps=True)
        scores = loaded.what_if(IMAGES[:4], {"has some Red": False})
    assert "conv2d" in gpu.ran
    assert not any(map(is_on_gpu, model.parameters()))
    on_cpu = cemap.load(tmp_path / "bundle", model)
    assert [each.text for each in there] == [each.text for each in on_cpu.explain_batch(IMAGES[:4])]
    np.testing.assert_allclose(scores, on_cpu.what_if(IMAGES[:4], {"has some Red": False}), atol=1e-5)


@pytest.mark.parametrize("device", ["gpu", "cuda:99", "meta", 1.5])
def test_a_device_that_cannot_be_used_is_refused_at_once(device, stored_bundle):
    with pytest.raises(cemap.CemapError, match="cannot be used"):
        cemap.load(stored_bundle, device=device)
    with pytest.raises(cemap.CemapError, match="cannot be used"):
        cemap.fit(lights.network(), IMAGES, LABELS, lights.ONTOLOGY, "Go", device=device)
