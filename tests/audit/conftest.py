import pytest

import cemap
from tests import lights


def fitted(model):
    images, labels, _ = lights.pictures(600, seed=0)
    return cemap.fit(model, images, labels, ontology=lights.ONTOLOGY, outputs="Go", few_labels=False)


@pytest.fixture(scope="package")
def honest():
    return fitted(lights.network())


@pytest.fixture(scope="package")
def cheat():
    """Takes any two lights for Go, even if one is blue."""
    return fitted(lights.network(weights=(1, 1, 1)))
