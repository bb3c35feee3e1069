"""From an agent's behaviour to the text of its rule file, and to what simpler or fuller rules would have scored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cemap.domains.gym.rule_file import rule_file
from cemap.environments.settings import Mining
from cemap.environments.vocabulary import Described
from cemap.errors import CemapError
from cemap.rules.mining.candidates import mine
from cemap.rules.mining.forks import MinedRule
from cemap.rules.mining.readability import Rating, most_readable, rate, steps

MOST_STATES = 20_000  # that rules are mined from


@dataclass(frozen=True)
class Behaviour:
    states: Described
    actions: np.ndarray  # the agent's
    exploring: np.ndarray  # whether the state's episode had random actions

    def __getitem__(self, rows: np.ndarray) -> "Behaviour":
        return Behaviour(self.states[rows], self.actions[rows], self.exploring[rows])


@dataclass(frozen=True)
class Simplicity:
    """One set of rules, on held-out states."""

    conditions: str
    rules: int
    fidelity: float
    lost: float  # against the most faithful set
    words: int  # in the median explanation
    chosen: bool


@dataclass(frozen=True)
class Proposal:
    text: str
    simplicity: list[Simplicity]


def propose(
    train: Behaviour, held_out: Behaviour, settings: Mining, actions: Sequence[str], goal: str, seed: int
) -> Proposal:
    """Rules are chosen by the training episodes without exploration. The held-out states only score them."""
    train = train[np.sort(np.random.default_rng(seed).permutation(len(train.actions))[:MOST_STATES])]
    terms = train.states.terms(settings.variables_per_condition)
    candidates = mine(train.states.variables, train.actions, terms, settings.most, seed)
    if len(candidates[0]) == 1:
        always = candidates[0][0].action
        raise CemapError(
            f"No rule does better than always to {actions[always]}, which the agent does in "
            f"{(train.actions == always).mean():.1%} of states. If that is nearly all, check that it is trained and "
            "that agent.normalization is right. Otherwise give data.functions that measure what it acts on."
        )

    def rated(rules: Sequence[MinedRule], on: Behaviour) -> Rating:
        return rate(rules, on.states.variables, on.actions, on.states.concepts, actions)

    greedy = train[~train.exploring]
    ratings = [rated(rules, greedy) for rules in candidates if len(rules) > 1]
    chosen = most_readable(ratings, settings.tolerance, settings.words)
    longer = most_readable(ratings, settings.tolerance, settings.words * 3 // 2)  # to show what more words would buy
    scored = [rated(rating.rules, held_out) for rating in steps(ratings, chosen, longer)]
    best = max(rating.fidelity for rating in scored)
    simplicity = [
        Simplicity(
            conditions=_conditions(rating, bool(terms.given)),
            rules=len(rating.rules),
            fidelity=rating.fidelity,
            lost=best - rating.fidelity,
            words=round(np.median(rating.words)),
            chosen=rating.rules is chosen.rules,
        )
        for rating in scored
    ]
    remarks = [_remark(rule, held_out) for rule in chosen.rules]
    return Proposal(rule_file(chosen.rules, remarks, train.states.concepts, actions, goal), simplicity)


def _conditions(rating: Rating, has_concepts: bool) -> str:
    if (width := rating.width) > 1:
        weights = "round" if rating.weights_are_round else "fine"
        return f"sums of {'up to ' * (width > 2)}{width} terms, with {weights} weights"
    return "plain thresholds and your concepts" if has_concepts else "plain thresholds"


def _remark(rule: MinedRule, held_out: Behaviour) -> str:
    applies = rule.applies(held_out.states.variables)
    precision = f"{(held_out.actions[applies] == rule.action).mean():.1%}" if applies.any() else "unknown"
    return f"As mined, on {len(applies):,} held-out states: support {applies.mean():.1%}, precision {precision}."
