"""Seeded random ontologies, with HermiT as the oracle."""

from collections import Counter

import pytest

from cemap.errors import CemapError
from cemap.logic import Reasoner, limits
from cemap.logic.reasoning import large
from cemap.logic.syntax import Not, asserted
from tests.logic.conftest import conclusion_of
from tests.logic.hermit_oracle import needs_java, satisfiable
from tests.logic.random_ontologies import FLAVOURS, Generator

pytestmark = needs_java

VERDICTS = {
    (True, True): "undetermined",
    (True, False): "entailed",
    (False, True): "refuted",
    (False, False): "inconsistent",
}


def cases(flavour, seeds, questions):
    for seed in seeds:
        generator = Generator(seed, flavour)
        ontology = generator.ontology()
        try:
            reasoner = Reasoner(ontology)
        except CemapError:
            reasoner = None
        for observations, target in (generator.question() for _ in range(questions)):
            yield ontology, reasoner, observations, target


def our_verdicts(asked):
    return [reasoner.verdict(*question) if reasoner else "inconsistent" for _, reasoner, *question in asked]


def both_verdicts(flavour, seeds, questions=5):
    asked = list(cases(flavour, seeds, questions))
    answers = satisfiable(
        [
            (ontology.axioms, (*map(asserted, observations), side))
            for ontology, _, observations, target in asked
            for side in (target, Not(target))
        ]
    )
    return our_verdicts(asked), [VERDICTS[pair] for pair in zip(answers[::2], answers[1::2], strict=True)]


@pytest.mark.parametrize("flavour", [flavour for flavour in FLAVOURS if flavour != "individuals"])
def test_verdicts_agree(flavour, monkeypatch):
    ours, theirs = both_verdicts(flavour, range(20))
    assert ours == theirs
    assert set(ours) == set(VERDICTS.values())
    monkeypatch.setattr(limits, "LARGE", 0)
    monkeypatch.setattr(large, "_AXIOMS_PER_CHOICE", 0)  # so that saturation goes first
    assert our_verdicts(cases(flavour, range(20), 5)) == theirs


def test_individuals_are_sound_and_nearly_complete():
    pairs = Counter(zip(*both_verdicts("individuals", range(12)), strict=True))
    assert all(ours in (theirs, "undetermined") or theirs == "inconsistent" for ours, theirs in pairs)
    assert sum(count for (ours, theirs), count in pairs.items() if ours == theirs) >= 0.9 * pairs.total()


@pytest.mark.parametrize("flavour", ["alcq", "roles", "chains"])
def test_each_justification_entails_its_conclusion_and_needs_every_member(flavour):
    problems, expected = [], []
    for ontology, reasoner, observations, target in cases(flavour, range(100, 130), 4):
        if reasoner is None or (verdict := reasoner.verdict(observations, target)) == "undetermined":
            continue
        conclusion = conclusion_of(verdict, target)
        by_text = {ontology.show(axiom): axiom for axiom in ontology.axioms}
        denial = (Not(asserted(conclusion)),) if conclusion else ()
        for found in {
            reasoner.justify(observations, conclusion),
            *reasoner.justifications(observations, conclusion, 2)[0],
        }:
            assert set(found.observations) <= set(observations)
            axioms, facts = tuple(by_text[text] for text in found.axioms), tuple(map(asserted, found.observations))
            if axioms:
                weakened = [(axioms[:i] + axioms[i + 1 :], facts + denial) for i in range(len(axioms))]
                weakened += [(axioms, facts[:i] + facts[i + 1 :] + denial) for i in range(len(facts))]
                problems += [(axioms, facts + denial), *weakened]
                expected += [False, *[True] * len(weakened)]
    assert expected.count(False) >= 15
    assert satisfiable(problems) == expected
