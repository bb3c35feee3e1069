"""Mining, the file that it writes, and reading that back, against policies whose rules are known."""

import re
from itertools import product

import numpy as np
import pytest

from cemap.domains.gym.proposal import Behaviour, propose
from cemap.domains.gym.rule_file import is_edited, rule_file
from cemap.domains.gym.rulebook import bind, score
from cemap.environments.settings import Mining
from cemap.environments.vocabulary import describe
from cemap.errors import CemapError
from cemap.explain.agents import AgentJustifier
from cemap.explain.options import Options
from cemap.logic import Observation, Reasoner, read_ontology
from cemap.networks.outputs import Outputs
from cemap.rules.conditions import Membership, Threshold
from cemap.rules.mining.annealing import annealed
from cemap.rules.mining.candidates import mine
from cemap.rules.mining.cuts import Terms
from cemap.rules.mining.forks import Fork, decide
from cemap.rules.mining.readability import Rating, most_readable
from cemap.rules.mining.tree import Decisions, Miner

NAMES, ACTIONS = ("angle", "spin", "noise"), ("push left", "coast", 'push "right"')


def states(seed, count=600):
    return np.random.default_rng(seed).normal(size=(count, 3)) * [0.1, 1, 5]


def policy(x):
    return np.where(x[:, 0] + 0.2 * x[:, 1] > 0, 2, np.where(x[:, 1] > -1, 1, 0))


def mined(x, actions, most=8, width=3, names=NAMES, functions=None, concepts=None):
    described = describe(x, names, functions or {}, concepts or {})
    return mine(described.variables, actions, described.terms(width), most, seed=0)[0]


def written(tmp_path, text, x, concepts=None):
    (path := tmp_path / "rules.owl").write_text(text, encoding="utf-8")
    described = describe(x, NAMES, {}, concepts or {})
    return bind(read_ontology(path), "rules.owl", ACTIONS, described), described.variables


@pytest.fixture(scope="module")
def rules():
    return mined(states(0), policy(states(0)))


@pytest.fixture(scope="module")
def text(rules):
    return rule_file(rules, ["A remark."] * len(rules), {}, ACTIONS, "stay up")


def test_a_known_policy_is_recovered_in_few_words(rules, text, tmp_path):
    book, variables = written(tmp_path, text, states(1))
    assert len(rules) == 3
    assert "noise" not in text
    assert score(book, variables, policy(states(1))).fidelity > 0.98


def test_scores_agree_with_counting(rules, text, tmp_path):
    book, variables = written(tmp_path, text, states(1))
    actions = policy(states(1) + np.array([0.03, 0.2, 0]))
    for rule, scored in zip(rules, score(book, variables, actions).rules, strict=True):
        applies = np.all([condition(variables) == holds for condition, holds in rule.conditions], 0)
        assert scored.support == applies.mean()
        assert scored.precision == (actions[applies] == rule.action).mean()
        assert sorted(scored.conditions) == sorted(condition.say(holds) for condition, holds in rule.conditions)


def test_whatever_is_observed_the_rules_name_one_action(tmp_path):
    x = states(0)
    rules = mined(x, policy(x), most=6, width=1)
    book, _ = written(tmp_path, rule_file(rules, [""] * len(rules), {}, ACTIONS, ""), x)
    assert len(rules) == 6
    assert all(len(condition.terms) == 1 for condition in book.conditions.values())
    reasoner = Reasoner(book.ontology)
    cases = product([False, True], repeat=len(book.conditions))
    observed = [[Observation(*each) for each in zip(book.conditions, case, strict=True)] for case in cases]
    named = {sum(reasoner.verdict(case, action) == "entailed" for action in book.actions) for case in observed}
    assert named == {1}


def proposed(slope, **settings):
    """For a policy that a plain threshold on the spin fits the worse, the greater the slope."""

    def behaviour(x):
        actions = 2 * (x[:, 1] + slope * x[:, 0] > 0)
        return Behaviour(describe(x, NAMES, {}, {}), actions, np.zeros(len(x), bool))

    held_out = behaviour(states(1))
    return propose(behaviour(states(0)), held_out, Mining(most=2, **settings), ACTIONS, "", 0), held_out


@pytest.mark.parametrize(
    ("slope", "settings", "condition"),
    [
        (0.43, {}, r"spin above \S+"),
        (0.43, {"tolerance": 0}, r"spin \+ 0\.4\d?×angle above \S+"),
        (6.1, {}, r"spin \+ 6×angle above \S+"),
        (6.1, {"words": 24}, r"spin above \S+"),
    ],
)
def test_the_simplest_rules_that_are_close_enough_are_kept(tmp_path, slope, settings, condition):
    proposal, held_out = proposed(slope, **settings)
    book, variables = written(tmp_path, proposal.text, states(1))
    assert re.fullmatch(condition, *(each.say() for each in book.conditions.values()))
    (chosen,) = (row for row in proposal.simplicity if row.chosen)
    assert chosen.fidelity == score(book, variables, held_out.actions).fidelity
    assert chosen.fidelity + chosen.lost == pytest.approx(1, abs=0.01)
    assert proposal.simplicity[0].conditions == "plain thresholds"


def test_explanations_by_mined_rules_are_short_and_name_no_class(tmp_path):
    proposal, held_out = proposed(6.1)
    book, variables = written(tmp_path, proposal.text, states(1))
    labels, outputs = book.labels(variables), Outputs("action", tuple(map(book.ontology.show, book.actions)))
    justifier, lengths = AgentJustifier(book.ontology, outputs, list(labels), 0.5), []
    for row, action in enumerate(held_out.actions[:40]):
        seen = [0.99 if column[row] else 0.01 for column in labels.values()]
        explanation = justifier.explain(np.eye(3)[action], seen, Options(why_not=1))
        steps = [step.text for step in explanation.reason.steps]
        said = " ".join(
            [*(part.text for part in (explanation, explanation.contrast, explanation.change) if part), *steps]
        )
        assert not re.search(r"[a-z][A-Z]|is (not )?an? (push|coast)", said)
        lengths.append(len(explanation.text.split()))
    assert np.median(lengths) <= next(row.words for row in proposal.simplicity if row.chosen) <= 40


def test_rules_whose_median_is_short_only_by_a_hair_are_passed_over():
    def rating(right, short):
        return Rating([], 2, True, np.arange(100) < right, np.where(np.arange(100) < short, 37, 66))

    narrowly, safely = rating(right=95, short=51), rating(right=80, short=70)
    assert most_readable([narrowly, safely], 0.03, 40) is safely
    assert most_readable([narrowly, safely], 0.03, 66) is narrowly


def test_a_bound_loses_the_digits_that_decide_next_to_nothing():
    x = np.linspace(0, 1, 4001)
    sample, terms = Decisions({"x": x}, (x > 0.3004).astype(int), np.arange(len(x))), Terms(("x",), (), (), 1)
    tree = Fork(Threshold((("x", 1.0),), 0.3004), 0, 1)
    assert Miner(terms, price=4).with_round_bounds(tree, sample).condition.bound == 0.3
    assert Miner(terms, price=1).with_round_bounds(tree, sample) == tree


def test_annealing_finds_forks_that_help_only_together():
    x = states(0)
    actions = ((x[:, 0] > 0.1 * x[:, 1]) ^ (x[:, 2] > 0)).astype(int)
    variables = describe(x, NAMES, {}, {}).variables
    trees = annealed(variables, actions, NAMES, 4, seed=0)
    assert max((decide(tree, variables, len(x)) == actions).mean() for tree in trees) > 0.97


def test_numbered_states_are_listed():
    cells = np.arange(600) % 12
    rules = mined(cells, np.isin(cells, [1, 5, 6]).astype(int), names=["cell"])
    assert [(rule.conditions, rule.action) for rule in rules] == [
        (((Membership("cell", (1, 5, 6)), False),), 0),
        (((Membership("cell", (1, 5, 6)), True),), 1),
    ]


def test_the_users_words_are_preferred():
    x = states(0)
    functions = {"is falling": lambda state: state[0] + 0.2 * state[1] > 0}
    rules = mined(x, policy(x), functions=functions, concepts={"calm": "spin > -1"})
    assert {each.say() for rule in rules for each, _ in rule.conditions} == {"is falling equal to 1", "spin above -1"}


def test_an_edited_threshold_is_the_one_used(text, tmp_path):
    written(tmp_path, text, states(1))
    assert not is_edited(tmp_path / "rules.owl")
    book, variables = written(tmp_path, text.replace("has spin above -1", "has spin above -2.5"), states(1))
    assert is_edited(tmp_path / "rules.owl")
    assert (book.labels(variables)["HighSpin"] == (states(1)[:, 1] > -2.5)).all()


def test_rules_that_clash_are_counted(text, tmp_path):
    added = 'Class: Far Annotations: rdfs:label "has noise above 5" SubClassOf: Coast\n'
    book, variables = written(tmp_path, text + added, states(1))
    expected = ((states(1)[:, 2] > 5) & (policy(states(1)) != 1)).mean()
    assert score(book, variables, policy(states(1))).clashes == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("has spin above -1", "has spin over -1", "HighSpin.*not a condition"),
        ("has spin above -1", "is calm", "HighSpin.*does not define it"),
        ("has spin above -1", "has spun above -1", "`spun` is not a variable"),
        ("oast", "ruise", "no class for the action `coast`"),
    ],
)
def test_a_slip_in_an_edit_is_named(text, tmp_path, old, new, cause):
    with pytest.raises(CemapError, match=cause):
        written(tmp_path, text.replace(old, new), states(1))


@pytest.mark.parametrize(
    ("functions", "concepts", "cause"),
    [
        ({"far": lambda state: state[7]}, {}, "failed on the state.*IndexError"),
        ({"far": lambda state: None}, {}, "gave None"),
        ({"far": lambda state: state > 0}, {}, "True or False"),
        ({}, {"Spin": "angle > 0"}, "called `Spin`"),
        ({}, {"far": "distance > 0"}, "data.concepts, far: `distance`"),
    ],
)
def test_a_slip_in_a_concept_is_named(functions, concepts, cause):
    with pytest.raises(CemapError, match=cause):
        describe(states(0, 5), NAMES, functions, concepts)
