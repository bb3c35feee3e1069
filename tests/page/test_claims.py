"""What the page passes on from a classifier's explanation must agree with its verdict."""

import numpy as np
import pytest

from cemap.explain.justifier import Justifier
from cemap.logic import read_ontology
from cemap.networks.outputs import Outputs
from tests import lights


@pytest.mark.parametrize(("sure", "verdict"), [(0.6, "unsupported"), (0.9, "contradicted")])
def test_only_believable_readings_already_imply_another_output(sure, verdict):
    justifier = Justifier(read_ontology(lights.ONTOLOGY), Outputs("binary", ("Go",)), lights.CONCEPTS, 0.5)
    explanation = justifier.explain(np.array([0.1]), [sure, sure, 0.01])
    assert (explanation.verdict, explanation.change.observations) == (verdict, ())
    assert ("already implies" in explanation.change.text) == (verdict == "contradicted")
