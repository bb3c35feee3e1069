import numpy as np
import pytest

from cemap.fitting.grounding import literals_of
from cemap.labels.attributes import Attribute
from cemap.rules.learning.conjunctions import learn
from cemap.rules.learning.record import Record
from cemap.rules.learning.thresholds import learn_thresholds

FLAGS = [f"c{number}" for number in range(12)]


def rules(columns, answer, attributes=(), wanted=None):
    record = Record.of({name: np.asarray(each, float) for name, each in columns.items()}, answer[:, None])
    found = learn(record, literals_of(record.concepts, attributes), 0, True, wanted)
    return {frozenset((record.concepts[number], holds) for number, holds in body) for body in found}


@pytest.mark.parametrize("seed", range(5))
def test_planted_rules_are_found_despite_noise_and_gaps(seed):
    random = np.random.default_rng(seed)
    table = random.random((12, 2000)) < 0.5
    answer = (table[0] & ~table[1] | table[2] & table[3] & table[4]) ^ (random.random(2000) < 0.03)
    labels = np.where(random.random(table.shape) < 0.1, np.nan, table)
    assert rules(dict(zip(FLAGS, labels, strict=True)), answer) == {
        frozenset({("c0", True), ("c1", False)}),
        frozenset({("c2", True), ("c3", True), ("c4", True)}),
    }


@pytest.mark.parametrize("seed", range(5))
def test_chance_gives_no_rule(seed):
    random = np.random.default_rng(seed)
    assert not rules(dict(zip(FLAGS, random.random((12, 600)) < 0.5, strict=True)), random.random(600) < 0.3)


def test_concepts_that_matter_only_together_are_found():
    table = np.random.default_rng(0).random((12, 600)) < 0.5
    found = rules(dict(zip(FLAGS, table, strict=True)), table[3] == table[7])
    assert found == {frozenset({("c3", holds), ("c7", holds)}) for holds in (True, False)}


def test_a_category_is_named_and_not_reached_by_denying_the_others():
    values = np.random.default_rng(0).integers(3, size=400)
    colour = Attribute("colour", ("red", "green", "blue"), {name: name for name in ("red", "green", "blue")})
    columns = {name: values == number for number, name in enumerate(colour.concepts)}
    assert rules(columns, values == 0, [colour]) == {frozenset({("red", True)})}


def test_only_the_wanted_inputs_get_rules():
    table = np.random.default_rng(0).random((12, 1000)) < 0.3
    found = rules(dict(zip(FLAGS, table, strict=True)), table[0] | table[1], wanted=~table[0])
    assert found == {frozenset({("c1", True)})}


def test_thresholds_lie_where_the_answer_changes_and_are_round():
    random = np.random.default_rng(0)
    age, income = random.integers(0, 90, 3000).astype(float), random.uniform(0, 1e5, 3000)
    income[::7] = np.nan
    answers = ((age > 17) & (age <= 64) & (income > 30_000))[:, None]
    assert learn_thresholds({"age": age, "income": income}, [], answers) == {"age": [17, 64], "income": [30_000]}
