import numpy as np
import pytest
from torch import nn

from cemap.explain.audit.interventions import Interventions
from cemap.explain.explanation import Output
from cemap.networks.inputs import ImageInput
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from tests import lights


@pytest.mark.parametrize("averages", [False, True])
def test_a_concept_moves_a_network_as_far_as_it_really_would_however_that_pools(averages):
    model = lights.network()
    if averages:
        model[1] = nn.AdaptiveAvgPool2d(1)
        model[3][0].weight.data *= (lights.SIZE / lights.LIGHT) ** 2
    images, labels, _ = lights.pictures(129, seed=0)
    worlds = np.column_stack([labels[name] for name in lights.CONCEPTS])
    network = MainNetwork(model, ImageInput(lights.SIZE, mean=(0,), std=(1,)), Outputs("binary", ("Go",)))
    variants = worlds[:, None] ^ np.eye(3, dtype=bool)
    changes = Interventions.prepare(network, images, np.arange(129), worlds).changes(
        range(129), variants, [Output("Go", go, 0) for go in labels["Go"]]
    )
    np.testing.assert_array_equal(changes, (variants[..., 0] & variants[..., 1]) != labels["Go"][:, None])
