"""Which reason is given, where there are more than can be listed."""

import itertools
import math

import numpy as np
import pytest

from cemap.explain.justifier import Justifier
from cemap.explain.reasons.best_first import BestFirst, cost_of
from cemap.explain.reasons.seen import bits_of
from cemap.logic import Reasoner, read_ontology
from cemap.networks.outputs import Outputs


@pytest.fixture
def justifier(tmp_path):
    def build(frames, concepts, outputs):
        path = tmp_path / "birds.omn"
        declared = [f"Class: {name}" for name in (*concepts, *outputs)]
        path.write_text("\n".join(["Prefix: : <http://example.org/birds#>", "Ontology:", *declared, *frames]))
        kind = "multiclass" if len(outputs) > 1 else "binary"
        return Justifier(read_ontology(path), Outputs(kind, tuple(outputs)), concepts, 0.5)

    return build


@pytest.mark.parametrize("seed", range(12))
def test_the_search_finds_the_reason_that_trying_every_subset_does(seed, justifier):
    random, concepts = np.random.default_rng(seed), [f"C{number}" for number in range(8)]

    def literals(count):
        return [f"(not {each})" if random.random() < 0.3 else each for each in random.choice(concepts, count, False)]

    clauses = " and ".join(f"({' or '.join(literals(3))})" for _ in range(3))
    frames = [f"Class: Bird EquivalentTo: {clauses}", f"Class: owl:Thing SubClassOf: {' or '.join(literals(2))}"]
    subject = justifier(frames, concepts, ["Bird"])
    worlds, reasoner = subject.knowledge.hard, Reasoner(subject.ontology)
    for holds, chances in itertools.product((True, False), random.random((2, 8))):
        seen, goal = subject.see(chances), subject.conclusion("Bird", holds)
        subsets = (each for size in range(9) for each in itertools.combinations(range(8), size))
        wanted = "entailed" if holds else "refuted"
        costs = [
            cost_of(seen.belief(each))
            for each in subsets
            if reasoner.verdict(worlds.observations(seen.world, each), goal.concept) == wanted
        ]
        floors = [cost_of(claim.probability) for claim in seen.claims]
        found = BestFirst(worlds, seen.world, bits_of(range(8)), goal).cheapest(seen, [0] * 8, floors, math.inf)
        assert (None if found is None else pytest.approx(cost_of(seen.belief(found)))) == min(costs, default=None)


def test_a_class_is_justified_by_its_definition_and_not_by_denying_every_other_value(justifier):
    random, names = np.random.default_rng(0), np.array([[f"Part{g}Colour{v}" for v in range(6)] for g in range(8)])
    values = np.stack([random.permutation(np.arange(12) % 6) for _ in names], axis=1)
    defining = [set(names[range(8), row]) for row in values]
    frames = [
        f"DisjointClasses: {', '.join(group)}\nClass: owl:Thing SubClassOf: {' or '.join(group)}" for group in names
    ]
    frames += [f"Class: Bird{n} EquivalentTo: {' and '.join(sorted(parts))}" for n, parts in enumerate(defining)]
    subject = justifier(frames, names.ravel().tolist(), [f"Bird{n}" for n in range(12)])
    for bird, row in enumerate(values):
        logits = np.where(row[:, None] == np.arange(6), 4, -6) + random.standard_normal((8, 6))
        explanation = subject.explain(np.eye(12)[bird], 1 / (1 + np.exp(-logits.ravel())))
        assert explanation.verdict == "justified"
        assert {(c.concept, c.holds) for c in explanation.reason.observations} == {(c, True) for c in defining[bird]}
        assert f"bird{bird}" in explanation.text.lower().replace(" ", "")


def test_a_definition_is_preferred_to_ruling_out_the_other_classes(justifier):
    frames = [
        "Class: owl:Thing SubClassOf: Duck or Owl",
        "Class: Duck EquivalentTo: Swims and Quacks DisjointWith: Owl",
        "Class: Owl SubClassOf: Hoots",
    ]
    subject = justifier(frames, ["Swims", "Quacks", "Hoots"], ["Duck", "Owl"])

    def cited(chances):
        return [each.concept for each in subject.explain(np.array([0.9, 0.1]), chances).reason.observations]

    assert cited([0.98, 0.98, 0.01]) == ["Swims", "Quacks"]
    assert cited([0.7, 0.7, 0.01]) == ["Hoots"]


def test_one_doubtful_reading_among_many_does_not_overturn_a_class(justifier):
    concepts = [f"C{number}" for number in range(12)]
    frames = [f"Class: {name} EquivalentTo: {' and '.join(concepts[at : at + 6])}" for name, at in (("A", 0), ("B", 6))]
    subject = justifier([*frames, "DisjointClasses: A, B"], concepts, ["A", "B"])
    scores = np.array([0.9, 0.1])
    assert subject.explain(scores, [0.99] * 5 + [0.2] + [0.01] * 6).verdict == "unsupported"
    assert subject.explain(scores, [0.01] * 6 + [0.99] * 6).verdict == "contradicted"
