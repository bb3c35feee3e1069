"""Short conjunctions of labels that foretell one of the network's answers.

A beam search proposes conjunctions in which every part raises the precision. Weighted covering, as in CN2-SD (Lavrač
and colleagues, 2004), then chooses among them. An input that a chosen rule covers still counts a little, so that it
gets a second reason for when a mapper is unsure of the first. A vague rule, which says only what a category is not, is
chosen for the inputs that have no reason at all.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from cemap.rules.learning.record import Literal, Record

LONGEST = 3  # literals in a rule
BEAM = 150
PRECISION = 0.75  # the least, on the inputs that a rule is learned from
FALLBACK_PRECISION = 0.6  # for an answer that would otherwise have no rule for most of its inputs
SUPPORT = 0.02  # the least share of all inputs that a rule covers, or a fifth of its answer's inputs if that is fewer
FEWEST = 3  # inputs that a rule covers
MISTAKE = 2.0  # what an input with another answer costs, where one with this answer earns 1
STILL_COUNTS = 0.3  # the share of its weight that an input keeps each time that it is covered
SIGNIFICANCE = 2.5  # standard deviations by which each literal must raise the precision
MOST_RULES = 12  # for one answer
PLAIN, DENIAL, VAGUE = 1, 1.5, 2.5  # how much a literal lengthens a rule

Body = tuple[Literal, ...]
Literals = Mapping[Literal, float]  # what a rule may say, each with its length


@dataclass(frozen=True)
class _Candidates:
    bodies: list[tuple[int, ...]]  # of literals, by number
    meets: np.ndarray  # bool (bodies, inputs)
    precision: np.ndarray


def learn(record: Record, literals: Literals, unit: int, holds: bool, wanted: np.ndarray | None = None) -> list[Body]:
    """Rules for the answer, the most useful first. Only the `wanted` inputs need one."""
    answered = record.answers[:, unit] >= 0
    record, wanted = record.take(answered), (answered if wanted is None else wanted)[answered]
    is_right = record.answers[:, unit] == holds
    wanted = wanted & is_right
    fewest = max(FEWEST, min(SUPPORT * len(record), is_right.sum() / 5))
    meets = np.array([record.meets([each]) for each in literals]).reshape(len(literals), len(record))
    is_useful = ((meets & is_right).sum(axis=1) >= fewest) & (meets & wanted).any(axis=1)
    if not is_useful.any():
        return []
    kept, found = list(compress(literals, is_useful)), _propose(meets[is_useful], is_right, fewest)
    lengths = [[literals[kept[number]] for number in body] for body in found.bodies]
    chosen: list[int] = []
    for least in (PRECISION, FALLBACK_PRECISION):
        weights = wanted * STILL_COUNTS ** found.meets[chosen].sum(axis=0)
        if least == PRECISION or (weights == 1).sum() > is_right.sum() / 2:
            better_than_chance = (1 + is_right.mean()) / 2
            allowed = np.flatnonzero(found.precision >= max(least, better_than_chance))
            chosen += _cover(found, allowed, is_right, weights, lengths, MISTAKE * (least == PRECISION) or 1, chosen)
    return [tuple(kept[number] for number in found.bodies[each]) for each in chosen[:MOST_RULES]]


def _propose(meets: np.ndarray, is_right: np.ndarray, fewest: float) -> _Candidates:
    """`meets` is bool (literals, inputs)."""
    table, chance = meets.astype(np.float32), is_right.mean()

    @cache
    def counts(body: tuple[int, ...]) -> tuple[int, int]:
        met = meets[list(body)].all(axis=0)
        return int(is_right[met].sum()), int(met.sum())

    beam: list[tuple[int, ...]] = [()]
    kept: list[tuple[int, ...]] = []
    for length in range(1, LONGEST + 1):
        parents = np.array([table[list(body)].prod(axis=0) for body in beam])
        right, total = (parents * is_right) @ table.T, parents @ table.T
        shrunk = _shrunk(right, total, chance)
        gains = shrunk - np.array([_shrunk(*counts(body), chance) for body in beam])[:, None]
        merit = np.where((right >= fewest) & (gains > 0), np.sqrt(total) * (shrunk - chance) ** 2, 0)
        best = np.argsort(-merit, axis=None, kind="stable")[: min(3 * BEAM, np.count_nonzero(merit))]
        grown = dict.fromkeys(tuple(sorted((*beam[n // len(table)], n % len(table)))) for n in best.tolist())
        beam = [b for b in grown if all(_is_better(counts(b), counts(b[:n] + b[n + 1 :])) for n in range(length))]
        beam = beam[:BEAM]
        kept += beam
        if length == 1:  # two literals may tell much although neither does alone, as in "both or neither"
            beam = list(dict.fromkeys([*beam, *zip(range(len(table)))]))[:BEAM]
        if not beam:
            break
    met = np.array([meets[list(body)].all(axis=0) for body in kept], bool).reshape(len(kept), len(is_right))
    return _Candidates(kept, met, (met & is_right).sum(axis=1) / met.sum(axis=1))


def _shrunk(right: Any, total: Any, chance: float) -> Any:
    """Precision, drawn towards chance where there are few inputs."""
    return (right + chance) / (total + 1)


def _is_better(longer: tuple[int, int], shorter: tuple[int, int]) -> bool:
    """Whether a further literal removes more mistakes than chance would. Each pair counts right inputs and all."""
    (right, total), (right_before, before) = longer, shorter
    rate = right_before / before
    spread = (rate * (1 - rate) * total * (before - total) / before) ** 0.5
    return right - rate * total > max(1, SIGNIFICANCE * spread)


def _cover(
    found: _Candidates,
    allowed: np.ndarray,
    is_right: np.ndarray,
    weights: np.ndarray,
    lengths: Sequence[Sequence[float]],
    mistake: float,
    earlier: Sequence[int],
) -> list[int]:
    meets, chosen = found.meets[allowed].astype(np.float32), list[int]()
    weights, bodies = np.where(is_right, weights, -mistake), [set(found.bodies[each]) for each in allowed]
    is_open = np.array([not any(body >= set(found.bodies[each]) for each in earlier) for body in bodies], bool)
    is_vague = np.array([VAGUE in lengths[each] for each in allowed], bool)
    prices = np.array([0.9 + 0.1 * (sum(lengths[each]) + (PLAIN not in lengths[each])) for each in allowed])
    least = max(FEWEST - 1.5, 0.02 * is_right.sum())
    while is_open.any() and len(chosen) < MOST_RULES:
        firsts = np.where(is_right & (weights < 1), 0, weights)
        gains = np.where(is_vague, meets @ firsts, meets @ weights) / prices * is_open
        if gains[best := int(gains.argmax())] < least:
            break
        chosen.append(int(allowed[best]))
        weights[(meets[best] > 0) & is_right] *= STILL_COUNTS
        is_open &= [not body >= bodies[best] for body in bodies]
    parts = [set(found.bodies[each]) for each in chosen]
    return [each for each, body in zip(chosen, parts, strict=True) if not any(other < body for other in parts)]
