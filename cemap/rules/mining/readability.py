"""How readable and how faithful each set of rules is, and which one to keep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cemap.rules.conditions import Condition, Threshold, Variables, tightest
from cemap.rules.mining.cuts import is_round
from cemap.rules.mining.forks import MinedRule

FRAME = 16  # words in "It saw …, so by rule 1 it …. Its next choice was to …, 0.25 lower in probability."
DEPARTURE = 5  # more words, to say that the agent took another action than the rule's
SHORT_SHARE = 0.6  # of explanations within the limit. With only half, the median of new states could be far above it
WORD = 0.002  # the fidelity that a word less in the mean explanation is worth, where the tolerance cannot be kept


@dataclass(frozen=True, eq=False)
class Rating:
    """Of one set of rules, on some states."""

    rules: Sequence[MinedRule]
    width: int  # variables in its widest condition; a concept of the user's counts as one
    weights_are_round: bool
    right: np.ndarray  # for each state, whether the rules name the agent's action
    words: np.ndarray  # for each state, in its explanation

    @property
    def fidelity(self) -> float:
        return float(self.right.mean())


def rate(
    rules: Sequence[MinedRule],
    states: Variables,
    taken: np.ndarray,
    concepts: Mapping[str, Condition],
    actions: Sequence[str],
) -> Rating:
    """The next choice is counted as the action with the longest name."""
    names = {condition: name for name, condition in concepts.items()}
    lengths = [len(action.split()) for action in actions]
    right, words = np.zeros(len(taken), bool), np.zeros(len(taken))
    for rule in rules:
        applies = rule.applies(states)
        said = [
            ("" if holds else "not ") + names[condition] if condition in names else condition.say(holds)
            for condition, holds in rule.conditions
        ]
        right[applies] = taken[applies] == rule.action
        words[applies] = FRAME + len(" and ".join(tightest(said)).split()) + lengths[rule.action] + max(lengths)
    mined = {condition for rule in rules for condition, _ in rule.conditions} - names.keys()
    sums = [condition.terms for condition in mined if isinstance(condition, Threshold)]
    weights_are_round = all(is_round(weight) for terms in sums for _, weight in terms)
    return Rating(rules, max(map(len, sums), default=1), weights_are_round, right, words + DEPARTURE * ~right)


def most_readable(ratings: Sequence[Rating], tolerance: float, most_words: int) -> Rating:
    """The narrowest conditions within the tolerance of the best fidelity, then round weights, then few words.

    The limit on words comes before the tolerance.
    """
    best = max(ratings, key=lambda rating: rating.fidelity)

    def is_close(rating: Rating, spare: int) -> bool:
        losses = best.right.astype(float) - rating.right
        return losses.mean() + spare * losses.std() / np.sqrt(len(losses)) <= tolerance

    lengths = [np.quantile(rating.words, SHORT_SHARE) for rating in ratings]
    short = [rating for rating, length in zip(ratings, lengths, strict=True) if length <= max(most_words, min(lengths))]
    # With a standard error to spare if possible, so that it is likely to hold of new states too.
    if close := [each for each in short if is_close(each, 1)] or [each for each in short if is_close(each, 0)]:
        return min(close, key=lambda each: (each.width, not each.weights_are_round, each.words.mean(), -each.fidelity))
    return max(short, key=lambda rating: rating.fidelity - WORD * rating.words.mean())


def steps(ratings: Sequence[Rating], *chosen: Rating) -> list[Rating]:
    """The chosen sets, and the most faithful set of each width that beats all narrower ones. The simplest is first."""
    kept: list[Rating] = []
    for rating in sorted(ratings, key=lambda rating: (rating.width, -rating.fidelity, rating.words.mean())):
        if not kept or rating.fidelity > kept[-1].fidelity:
            kept.append(rating)
    return sorted(dict.fromkeys([*kept, *chosen]), key=lambda rating: (rating.width, rating.words.mean()))
