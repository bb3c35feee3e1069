import numpy as np
import pytest
import torch
from torch import nn

from cemap import CemapError
from cemap.inputs.kinds import ImageInput
from cemap.networks.cnn import CnnTemplate, build_cnn
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.taps import Tap, tapped
from cemap.networks.training import Training, to_input, train_cnn
from cemap.networks.weights import weights_fingerprint

SMALL = CnnTemplate(blocks=2, filters=4)


def squares(n, seed):
    random = np.random.default_rng(seed)
    images, labels = random.integers(0, 120, (n, 32, 32, 3), dtype=np.uint8), np.arange(n) % 2 == 0
    for image, (top, left) in zip(images[::2], random.integers(4, 20, (n, 2)), strict=False):
        image[top : top + 8, left : left + 8] = 255
    return images, labels


@pytest.mark.parametrize("head", ["max_pool", "flatten"])
def test_filters_double_and_dense_layers_halve_to_sixteen(head):
    module = build_cnn(CnnTemplate(blocks=3, dense_layers=3, head=head), 75)
    assert [m.out_channels for m in module.modules() if isinstance(m, nn.Conv2d)] == [32, 32, 64, 64, 128, 128]
    assert [m.out_features for m in module.modules() if isinstance(m, nn.Linear)] == [64, 32, 16, 1]
    assert module(torch.zeros(2, 3, 75, 75)).shape == (2, 1)


def test_activations_are_the_layers_outputs_and_no_hook_stays():
    network = MainNetwork(build_cnn(SMALL, 32).eval(), ImageInput(32), Outputs("binary", ("Square",)), SMALL)
    images, _ = squares(70, 0)
    scores, activations = network.run(images, SMALL.all_taps())
    with torch.no_grad():
        x = to_input(torch.from_numpy(images))
        np.testing.assert_allclose(scores, network.module(x).sigmoid(), atol=1e-5)
        np.testing.assert_allclose(activations.values["block1@1x1"], network.module.block1(x).amax((2, 3)), atol=1e-5)
        np.testing.assert_allclose(activations.values["dense2"], network.module[:-1](x), atol=1e-5)
    assert not any(module._forward_hooks for module in network.module.modules())


def test_a_later_in_place_operation_leaves_a_reading_alone():
    module = nn.Sequential(nn.Identity(), nn.ReLU(inplace=True))
    with tapped(module, [Tap("0")]) as readings:
        module(torch.tensor([[-1.0]]))
    assert readings["0"].item() == -1


def test_training_learns_and_repeats():
    def train():
        training = Training(epochs=8, batch_size=16, learning_rate=0.02)
        return train_cnn(SMALL, training, squares(128, 0), squares(32, 1), 5, torch.device("cpu"))[0]

    module = train()
    images, labels = squares(100, 2)
    assert (
        np.mean(
            (MainNetwork(module, ImageInput(32), Outputs("binary", ("Square",)), SMALL).run(images)[0][:, 0] > 0.5)
            == labels
        )
        > 0.95
    )
    assert weights_fingerprint(module) == weights_fingerprint(train())


def test_diverged_training_is_an_error():
    training = Training(epochs=20, batch_size=4, learning_rate=10, weight_decay=32)
    with pytest.raises(CemapError, match="diverged"):
        train_cnn(SMALL, training, squares(32, 0), squares(8, 1), 0, torch.device("cpu"))
