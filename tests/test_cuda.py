"""What runs on a GPU gives what it gives on the CPU. Needs neither Ray, MLflow nor Blender."""

import copy

import numpy as np
import pytest
import torch

import cemap
from cemap.inputs.kinds import ImageInput
from cemap.mapping.config import SearchConfig
from cemap.mapping.design import design_mappers, select
from cemap.networks.cnn import CnnTemplate
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.taps import Tap
from cemap.networks.training import Training, train_cnn
from tests import lights
from tests.mapping.test_design import Splits, split

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
CPU, CUDA = torch.device("cpu"), torch.device("cuda")
TEMPLATE = CnnTemplate(blocks=2, filters=16, convolutions=1, first_stride=1)


def trained(device, **settings):
    train, validation = ((images, labels["Go"]) for images, labels, _ in (lights.pictures(n, n) for n in (600, 200)))
    return train_cnn(TEMPLATE, Training(epochs=6, shift=0, **settings), train, validation, 0, device)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_main_network_learns_and_does_so_the_same_way_twice(precision):
    (module, history), (again, _) = trained(CUDA, precision=precision), trained(CUDA, precision=precision)
    assert history[-1].val_accuracy > 0.95
    torch.testing.assert_close(module.state_dict(), again.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("untrained", [False, True])
def test_activations_are_those_of_the_cpu(untrained):
    module, images = trained(CPU)[0], lights.pictures(100, 1)[0]
    found = []
    for device in (CPU, CUDA):
        network = MainNetwork(copy.deepcopy(module).to(device), ImageInput(16), Outputs("binary", ("Go",)), TEMPLATE)
        found.append((network.untrained if untrained else network).run(images, TEMPLATE.all_taps())[1])
    assert found[0].network == found[1].network
    for name, values in found[0].values.items():
        np.testing.assert_allclose(found[1].values[name], values, atol=0.005 * np.abs(values).max())


@pytest.mark.parametrize(
    "settings",
    [
        {"searches": ("first_order", "second_order", "xnas", "random")},
        {"operations": "composite"},
        {"operations": "reduced", "topology": "dag"},
    ],
    ids=["searches", "composite", "dag"],
)
@pytest.mark.parametrize("graphs", ["0", "1"], ids=["eager", "graphs"])
def test_mappers_are_those_of_the_cpu(settings, graphs, monkeypatch):
    monkeypatch.setenv("CEMAP_CUDA_GRAPHS", graphs)
    small = {"trials": 2, "search_epochs": 2, "epochs": 4, "width": 8, "search_widths": (8,), "cells": (1, 2)}
    splits, config = Splits(split(160, 0), split(80, 1), split(200, 2)), SearchConfig(**small, **settings)
    here, there = (
        design_mappers([splits], (Tap("hidden"),), config, 0, device, calibrated=False) for device in (CPU, CUDA)
    )
    assert [each.mapper.card.design for each in here] == [each.mapper.card.design for each in there]
    losses = [[each.mapper.card.scores["test_loss"] for each in found] for found in (here, there)]
    assert losses[1] == pytest.approx(losses[0], abs=0.005)
    assert all(not tensor.is_cuda for mapper in select(there) for tensor in mapper.module.state_dict().values())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_model_on_the_gpu_is_explained_there_and_its_bundle_opens_on_the_cpu(dtype, tmp_path):
    (images, labels, _), (unseen, truth, _) = lights.pictures(400, 0), lights.pictures(100, 1)
    model, state = lights.network().to(CUDA, dtype), torch.cuda.get_rng_state()
    explainer = cemap.fit(model, images, labels, lights.ONTOLOGY, "Go")
    assert all(tensor.is_cuda for tensor in model.parameters())
    assert torch.equal(torch.cuda.get_rng_state(), state)
    assert explainer.audit(unseen, truth).to_dict()["correct"] > 0.95
    explainer.save(tmp_path / "bundle")
    on_cpu = cemap.load(tmp_path / "bundle", model=lights.network().to(dtype))
    for there, here in zip(
        *(each.explain_batch(unseen[:8], heat_maps=True) for each in (explainer, on_cpu)), strict=True
    ):
        assert (there.verdict, there.output.holds) == (here.verdict, here.output.holds)
        assert there.heat_maps


def test_inputs_and_labels_may_be_on_the_gpu_and_surrogates_fit_there():
    images, labels, _ = lights.pictures(300, 0)
    inputs = torch.from_numpy(images).permute(0, 3, 1, 2).to(CUDA) / 255
    labels = {name: torch.from_numpy(values).to(CUDA) for name, values in labels.items()}
    explainer = cemap.fit(lights.network().to(CUDA), inputs, labels, lights.ONTOLOGY, "Go")
    explainer = cemap.fit_surrogate(explainer, "soft_tree", inputs, reads="concepts")
    answers = explainer.explain_batch(inputs[:50], method="soft_tree")
    assert [each.output.holds for each in answers] == labels["Go"][:50].tolist()
