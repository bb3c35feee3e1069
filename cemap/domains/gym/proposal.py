"""From an agent's behaviour to the text of its rule file."""

from collections.abc import Sequence

import numpy as np

from cemap.domains.gym.rule_file import rule_file
from cemap.environments.settings import Mining
from cemap.environments.vocabulary import Described
from cemap.errors import CemapError
from cemap.rules.conditions import Variables
from cemap.rules.mining.forks import MinedRule
from cemap.rules.mining.tree import mine

MOST_STATES = 20_000  # that rules are mined from


def propose(
    train: tuple[Described, np.ndarray],
    held_out: tuple[Described, np.ndarray],
    settings: Mining,
    actions: Sequence[str],
    goal: str,
    seed: int,
) -> str:
    """Each pair is states and the agent's actions in them. The held-out ones only score the finished rules."""
    rows = np.sort(np.random.default_rng(seed).permutation(len(train[1]))[:MOST_STATES])
    states, taken = train[0][rows], train[1][rows]
    rules = mine(states.variables, taken, states.terms(settings.variables_per_condition), settings.most, seed)
    if len(rules) == 1:
        raise CemapError(
            f"No rule does better than always to {actions[rules[0].action]}, which the agent does in "
            f"{(taken == rules[0].action).mean():.1%} of states. If that is nearly all, check that it is trained and "
            "that agent.normalization is right. Otherwise give data.functions that measure what it acts on."
        )
    remarks = [_remark(rule, held_out[0].variables, held_out[1]) for rule in rules]
    return rule_file(rules, remarks, states.concepts, actions, goal)


def _remark(rule: MinedRule, states: Variables, actions: np.ndarray) -> str:
    applies = rule.applies(states)
    precision = f"{(actions[applies] == rule.action).mean():.1%}" if applies.any() else "unknown"
    return f"As mined, on {len(actions):,} held-out states: support {applies.mean():.1%}, precision {precision}."
