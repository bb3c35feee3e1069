"""Awkward models are read rightly, and come back as they were."""

import copy
import json

import numpy as np
import pytest
import torch
from torch import nn

from cemap import CemapError
from cemap.cli import main
from cemap.inputs.kinds import ArrayInput, ImageInput
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.survey import TOTAL_WIDTH, choose_layers
from cemap.networks.taps import OUTPUT, Tap
from cemap.networks.wrappers import readable
from tests.custom import zoo

X = np.random.default_rng(0).normal(size=(20, *zoo.SHAPE)).astype(np.float32)
TWO = Outputs("multiclass", ("A", "B"))


def network_of(model):
    return MainNetwork(model, ArrayInput(zoo.SHAPE), TWO)


def built(name):
    torch.manual_seed(0)
    return zoo.MODELS[name]()


def called_directly(model):
    """The oracle: the logits, by torch alone."""
    for layer in model.modules():
        layer.training = False
    if isinstance(model, zoo.Wrapping):
        model.wrap = lambda _, logits: logits
    return model(torch.tensor(X).to(next(model.parameters()).dtype)).detach().float()


@pytest.mark.parametrize("name", zoo.MODELS)
def test_a_model_is_read_and_left_as_it_was(name):
    model, given = built(name), X.copy()
    before, random_state = zoo.state(model), torch.get_rng_state()
    network = network_of(readable(model))
    taps = choose_layers(network, given).all
    scores, together = network.run(given, taps)
    alone = network.run(given[3:4], taps)[1]
    untrained = network.untrained.run(given, taps)[0]

    assert zoo.state(model) == before
    assert torch.equal(torch.get_rng_state(), random_state)
    np.testing.assert_array_equal(given, X)
    np.testing.assert_array_equal(network.run(given)[0], network.run(given)[0])
    np.testing.assert_allclose(network.run(given)[0], scores, atol=1e-5)
    np.testing.assert_allclose(scores, called_directly(built(name)).softmax(1), atol=1e-5)
    assert OUTPUT not in taps
    for tap in taps:
        np.testing.assert_allclose(alone.values[tap.name][0], together.values[tap.name][3], atol=0.02)
    assert np.abs(untrained - scores).max() > 0.01


def test_a_model_that_fails_half_way_is_still_given_back():
    model = zoo.Stateful()
    before = zoo.state(model)
    with pytest.raises(CemapError, match="The model fails on an input, with RuntimeError"):
        MainNetwork(model, ArrayInput((5,)), TWO).untrained.run(np.zeros((2, 5), np.float32), [Tap("hidden")])
    assert zoo.state(model) == before


def test_a_model_can_be_trained_on_and_then_its_mappers_are_refused():
    model = zoo.Recurrent()
    twin, network = copy.deepcopy(model), network_of(model)
    pending = model(torch.tensor(X))  # a graph that was built before cemap ran
    network.untrained.run(X)
    network.require_unchanged()
    pending.square().sum().backward()
    twin(torch.tensor(X)).square().sum().backward()
    assert all(torch.equal(a.grad, b.grad) for a, b in zip(model.parameters(), twin.parameters(), strict=True))
    model.head.weight.data = model.head.weight.data.flip(0)
    with pytest.raises(CemapError, match="weights have changed"):
        network.require_unchanged()


def test_readings_are_what_the_layer_gave_at_the_time():
    def read(model, name):
        network = network_of(model)
        taps = choose_layers(network, X, [name]).candidates
        return [network.run(X, taps)[1].values[tap.name] for tap in taps]

    x = torch.tensor(X)
    with torch.no_grad():
        model = zoo.InPlace()
        np.testing.assert_allclose(read(model, "hidden")[0], model.hidden(2 * x.flatten(1)), atol=1e-6)
        model = zoo.Recurrent()
        steps = model.hidden(x.transpose(0, 1))[0]
        np.testing.assert_allclose(
            read(model, "hidden")[:3], torch.stack([steps.amax(0), steps[0], steps[-1]]), atol=1e-6
        )
        model = zoo.Reused()
        assert read(model, "relu")[0].shape == (len(X), 5)
        model = zoo.Tied()
        np.testing.assert_allclose(read(model, "alias")[0], model.first(model.hidden(x.flatten(1))), atol=1e-6)


def test_where_no_layer_gives_the_last_features_they_are_read_as_the_heads_input():
    model = zoo.Packed()
    network = network_of(model)
    tap = choose_layers(network, X).candidates[-1]
    features = torch.from_numpy(network.run(X, [tap])[1].values["head@input"])
    assert torch.allclose(model.head(features), model(torch.tensor(X)), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "names", "message"),
    [
        (zoo.Unused, ["hiden"], "no layer 'hiden'. Did you mean 'hidden'. .* are: hidden, head.$"),
        (zoo.Unused, ["auxiliary"], "'auxiliary' never runs.* are: hidden, head.$"),
        (zoo.Routed, "expert", "for each input.* are: hidden, head.$"),
        (zoo.Attending, ["positions"], "for each input"),
        (zoo.Unused, [], "empty"),
    ],
)
def test_a_layer_that_cannot_be_read_is_refused_with_those_that_can(model, names, message):
    with pytest.raises(CemapError, match=message):
        choose_layers(network_of(model()), X, names)


def test_a_layer_that_later_misses_inputs_is_an_error():
    with pytest.raises(CemapError, match="expert gave no row"):
        network_of(zoo.Routed()).run(X, [Tap("expert")])


def test_a_wrapped_models_layers_go_by_either_name_or_by_themselves():
    model = nn.DataParallel(zoo.plain())
    for names in ("hidden", ["module.hidden"], [model.module.hidden]):
        assert choose_layers(network_of(model), X, names).candidates == (Tap("hidden"),)


@pytest.mark.parametrize(("width", "depth"), [(50_000, 1), (500, 150)])
def test_wide_layers_and_many_layers_are_pooled_to_a_fixed_budget(width, depth):
    model = nn.Sequential(nn.Linear(6, width), *(nn.ReLU() for _ in range(depth)), nn.Linear(width, 6), zoo.plain())
    network = network_of(model)
    for names in (None, [name for name, _ in model.named_children()]):
        taps = choose_layers(network, X[:2], names).candidates
        assert 500 < network.run(X[:2], taps)[1].joined(taps).shape[1] <= TOTAL_WIDTH


@pytest.mark.parametrize("channels", [1, 3])
def test_a_model_may_view_its_feature_maps(channels):
    model = nn.Sequential(nn.Conv2d(channels, 4, 3), nn.Linear(16, 2))
    model[1].register_forward_pre_hook(lambda _, inputs: inputs[0].view(len(inputs[0]), -1))
    images = np.zeros((2, 4, 4, channels), np.uint8)
    assert MainNetwork(model, ImageInput(4, channels), TWO).run(images)[0].shape == (2, 2)


def test_inputs_follow_the_models_device():
    model = zoo.plain()
    network = network_of(model)
    model.to("meta")
    assert network.tensors(X).device.type == "meta"


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: torch.jit.script(zoo.plain()), "TorchScript"),
        (lambda: nn.LazyLinear(2), "no values yet"),
        (lambda: zoo.plain().to("meta"), "no values yet"),
        (lambda: zoo.plain().state_dict(), "not a value of type OrderedDict"),
        (lambda: zoo.Base, "not the class Base"),
    ],
)
def test_what_cannot_be_read_is_refused(build, message):
    with pytest.raises(CemapError, match=message):
        readable(build())


def test_the_layers_command(capsys):
    assert main(["layers", "tests.custom.zoo:Unused", "--shape", "4x6", "--json"]) == 0
    listed = {each.pop("name"): each for each in json.loads(capsys.readouterr().out)}
    assert listed["hidden"] == {"type": "Linear", "readable": True, "shape": [8], "calls": 1, "default": "output"}
    assert [listed[name]["readable"] for name in ("head", "auxiliary")] == [True, False]
    assert main(["layers", "tests.custom.zoo:Unused"]) == 0
    assert "auxiliary" in capsys.readouterr().out
    for shape, message in (("5", "of the shape (5,)"), ("big", "such as 3,224,224"), ("99999,99999", "may hold")):
        assert main(["layers", "tests.custom.zoo:Unused", "--shape", shape]) == 2
        assert message in capsys.readouterr().err


class Patched(nn.Module):
    """A vision transformer's tokens: some special ones, then the patches row by row."""

    def __init__(self, special, convolves):
        super().__init__()
        self.special, self.hidden, self.head = special, nn.Linear(12, 64), nn.Linear(64, 2)
        self.cut = nn.Conv2d(3, 12, 2, stride=2) if convolves else nn.Unfold(2, stride=2)

    def forward(self, x):
        tokens = nn.functional.pad(self.cut(x).flatten(2), (self.special, 0)).transpose(1, 2)
        return self.head(self.hidden(tokens).mean(1))


@pytest.mark.parametrize("convolves", [True, False])
@pytest.mark.parametrize(("shape", "special"), [((12, 12), 1), ((8, 18), 0), ((17, 9), 1), ((12, 12), 5)])
def test_tokens_are_laid_out_as_the_images_patches(shape, special, convolves):
    model, images = Patched(special, convolves), np.zeros((2, 3, *shape), np.float32)
    images[1, :, 4, 7] = 1
    tap = choose_layers(MainNetwork(model, ArrayInput((3, *shape)), TWO), images, "hidden").candidates[0]
    model.hidden.register_forward_hook(lambda _layer, _inputs, output: seen.append(tap.maps(output)))
    seen = []
    model(torch.tensor(images))
    assert seen[0].shape[2:] == (shape[0] // 2, shape[1] // 2)
    assert (seen[0][0] - seen[0][1]).abs().sum(0).gt(1e-4).nonzero().tolist() == [[2, 3]]


class Pooling(nn.Module):
    """Pools its tokens as Swin does, or scores each of them as GPT-2 does."""

    def __init__(self, pools):
        super().__init__()
        self.hidden, self.head = nn.Linear(6, 8), nn.Linear(8, 2)
        self.pool = nn.AdaptiveAvgPool1d(1) if pools else None

    def forward(self, x):
        tokens = self.hidden(x)
        return self.head(self.pool(tokens.transpose(1, 2)).flatten(1)) if self.pool else self.head(tokens)[:, -1]


def test_neither_a_pool_nor_the_output_layer_is_taken_for_hidden_tokens():
    assert choose_layers(network_of(Pooling(True)), X).candidates[-1] == Tap("pool")
    assert {tap.layer for tap in choose_layers(network_of(Pooling(False)), X).all} == {"hidden"}
