import math

import numpy as np
import pytest

from cemap import CemapError
from cemap.domains.buildings.catalogue import BUILDINGS_ONTOLOGY
from cemap.domains.buildings.scenes import FEATURES
from cemap.explain.justifier import Justifier
from cemap.explain.options import Options
from cemap.logic import read_ontology
from cemap.networks.outputs import Outputs
from tests.buildings_rules import MAIN, possible_buildings

CONCEPTS = [f"has some {name}" for name in FEATURES]


def justifier(output="Commercial", min_belief=0.5):
    return Justifier(read_ontology(BUILDINGS_ONTOLOGY), Outputs("binary", (output,)), CONCEPTS, min_belief)


def seen(rest=0.01, **probabilities):
    return [probabilities.get(name, rest) for name in FEATURES]


def cited(reason):
    return {(claim.concept.removeprefix("has some "), claim.holds) for claim in reason.observations}


def best_belief(probabilities, output, holds):
    """By trying all 65,536 subsets of the likelier answers against every possible building."""
    answers = sum(1 << bit for bit, p in enumerate(probabilities) if p > 0.5)
    subsets = np.arange(2**16)
    fits = {True: np.zeros(2**16, bool), False: np.zeros(2**16, bool)}
    for vector, classes in possible_buildings().items():
        fits[output in classes][~(vector ^ answers) & 0xFFFF] = True
    beliefs = np.ones(2**16)
    for bit, p in enumerate(probabilities):
        beliefs[subsets >> bit & 1 == 1] *= max(p, 1 - p)
        for fit in fits.values():  # a building that fits some answers fits any fewer
            fit |= fit[subsets | 1 << bit]
    return beliefs[fits[holds] & ~fits[not holds]].max(initial=0)


@pytest.mark.parametrize("output", MAIN)
def test_the_top_justification_is_the_most_probable_consistent_one(output):
    random, subject = np.random.default_rng(0), justifier(output)
    for _ in range(25):
        probabilities = random.beta(0.25, 0.7, 16)
        explanation = subject.explain([random.random()], probabilities)
        own, other = (best_belief(probabilities, output, explanation.output.holds ^ flip) for flip in (False, True))
        assert max((reason.belief for reason in explanation.justifications[:1]), default=0) == pytest.approx(own)
        assert explanation.verdict == ("justified" if own >= 0.5 else "contradicted" if other >= 0.5 else "unsupported")
        for reason in explanation.justifications:
            assert reason.belief == pytest.approx(math.prod(claim.probability for claim in reason.observations))


def test_an_explanation_does_not_depend_on_earlier_ones():
    cases = np.random.default_rng(1).beta(0.25, 0.7, (40, 17))
    forwards, backwards = justifier(), justifier()
    first = [forwards.explain([case[0]], case[1:]) for case in cases]
    assert first == [backwards.explain([case[0]], case[1:]) for case in cases[::-1]][::-1]


def test_a_positive_output():
    explanation = justifier().explain([0.99], seen(Car=0.98, Sign=0.97))
    (reason,) = explanation.justifications
    assert (explanation.verdict, cited(reason)) == ("justified", {("Car", True), ("Sign", True)})
    assert reason.axioms[0].startswith("Restaurant EquivalentTo")
    assert all(word in explanation.text for word in ("a car", "sign", "restaurant"))


def test_a_negative_output():
    explanation = justifier().explain([0.02], seen(rest=0.2, Porch=0.99))
    assert explanation.to_dict()["output"] == {"concept": "Commercial", "holds": False, "score": 0.02}
    assert (explanation.verdict, cited(explanation.justifications[0])) == ("justified", {("Porch", True)})


def test_a_doubtful_reason_does_not_justify():
    probabilities = seen(rest=0.4, Car=0.7, Sign=0.7)
    assert justifier().explain([0.9], probabilities).verdict == "unsupported"
    assert justifier(min_belief=0.9).explain([0.9], seen(Billboard=0.8)).verdict == "unsupported"


def test_a_wrong_output_is_contradicted():
    explanation = justifier().explain([0.9], seen(Machine=0.999))
    assert (explanation.verdict, explanation.justifications) == ("contradicted", ())
    assert cited(explanation.opposing[0]) == {("Machine", True)}


def test_conflicting_observations_are_shown_and_prove_nothing():
    explanation = justifier().explain([0.9], seen(rest=0.3, Car=0.99, Truck=0.99))
    assert explanation.justifications == ()
    assert [cited(conflict) for conflict in explanation.conflicts] == [{("Car", True), ("Truck", True)}]


@pytest.mark.parametrize("output", MAIN)
def test_the_change_is_the_smallest_that_gives_the_other_output(output):
    random, subject, buildings = np.random.default_rng(2), justifier(output), possible_buildings()
    for vector in map(int, random.choice(list(buildings), 30, p=weights_by_size(buildings))):
        holds = output in buildings[vector]
        probabilities = [abs((vector >> bit & 1) - doubt) for bit, doubt in enumerate(random.uniform(0, 0.4, 16))]
        change = subject.explain([float(holds)], probabilities).change
        changed = vector ^ sum(1 << CONCEPTS.index(fact.concept) for fact in change.observations)
        assert change.output.holds == (output in buildings[changed]) != holds
        assert all(fact.holds == bool(changed >> CONCEPTS.index(fact.concept) & 1) for fact in change.observations)
        others = [other for other, classes in buildings.items() if (output in classes) != holds]
        assert len(change.observations) == min((vector ^ other).bit_count() for other in others)


def weights_by_size(buildings):
    """Nearly all possible buildings are crowded and commercial, so favour those with few features."""
    weights = np.array([4.0 ** -vector.bit_count() for vector in buildings])
    return weights / weights.sum()


def test_why_not_gives_the_reason_against_another_class():
    subject = Justifier(read_ontology(BUILDINGS_ONTOLOGY), Outputs("multiclass", MAIN), CONCEPTS, 0.5)
    scores, probabilities = np.array([0.7, 0.1, 0.2]), seen(rest=0.3, Billboard=0.99)
    contrast = subject.explain(scores, probabilities, Options(why_not="Residential")).contrast
    assert (contrast.verdict, cited(contrast.justifications[0])) == ("justified", {("Billboard", True)})
    assert contrast.gap == pytest.approx(0.5)
    assert ("has some Billboard", False) in [(fact.concept, fact.holds) for fact in contrast.change.observations]
    with pytest.raises(CemapError, match="did choose"):
        subject.explain(scores, probabilities, Options(why_not="Commercial"))
