"""What each output depends on, and whether that is what the ontology says that it should depend on.

A concept is reversed in inputs whose output the ontology agrees with. The ontology then says that the output should
change, or that it should stay. An output that changes when it should stay rests on a shortcut. Each output and
direction is tested by itself, on an equal share of the inputs, because among all of them a rare output would be lost.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from cemap.explain.audit.statistics import Share, share
from cemap.explain.justifier import Justifier
from cemap.explain.reasons.seen import bits_of, numbers_in
from cemap.explain.reasons.worlds import Worlds
from cemap.explain.reliance.changes import applied
from cemap.explain.reliance.learning import Sample
from cemap.explain.reliance.response import Response
from cemap.labels.attributes import Attribute
from cemap.logic import Observation
from cemap.networks.outputs import Outputs

QUESTIONS, REVERSALS = 5000, 20_000  # at most: for the reasoner, and for the response alone
SHORTCUT = 0.1  # the share of outputs that must be shown to change when they should stay
FEWEST = 15  # inputs that a finding may rest on
SMALLEST, MOST_LISTED = 0.02, 6  # of an output's dependences
STUDENT = 2.776  # for 95%, from five members


@dataclass(frozen=True)
class Answers:
    """Some of the network's answers. One that says yes or no to each output gives several for an input."""

    rows: np.ndarray
    units: np.ndarray
    holds: np.ndarray

    @classmethod
    def spread(cls, outputs: Outputs, scores: np.ndarray, most: int, only_affirmed: bool = False) -> "Answers":
        """Taken from each output in turn."""
        if outputs.exclusive:
            sides = {(unit, True): scores.argmax(axis=1) == unit for unit in np.unique(scores.argmax(axis=1)).tolist()}
        else:
            both = (True,) if only_affirmed else (True, False)
            sides = {(n, holds): (scores[:, n] > 0.5) == holds for n in range(scores.shape[1]) for holds in both}
        groups = [[(row, *side) for row in np.flatnonzero(given)[:most].tolist()] for side, given in sides.items()]
        chosen = list(islice(filter(None, chain.from_iterable(zip_longest(*groups))), most))
        rows, units, holds = np.array(chosen, int).reshape(-1, 3).T
        return cls(rows, units, holds == 1)


@dataclass(frozen=True)
class Shortcut:
    concept: int
    to: bool  # what it is reversed to
    unit: int
    holds: bool
    strays: Share
    overweighted: bool  # in other inputs the ontology also changes this output so: the network only goes further


def concept_use(justifier: Justifier, response: Response, sample: Sample) -> tuple[dict[str, Any], list[Shortcut]]:
    """Each concept's `follows` and `strays`, and the shortcuts: the strongest first, the overweighted last."""
    size, reasoning, outputs = len(justifier.concepts), justifier.worlds, justifier.outputs
    answers = Answers.spread(outputs, sample.scores, int(np.clip(QUESTIONS // size, FEWEST, 400)))
    truths, states = response.changes.answers(sample.worlds), response.states(sample.scores, sample.activations)
    random, tipping = np.random.default_rng(0), set()
    follows: dict[int, list[bool]] = defaultdict(list)
    strays: dict[int, list[tuple[int, tuple[bool, int, bool], bool]]] = defaultdict(list)
    for row, unit, holds in zip(*(each.tolist() for each in vars(answers).values()), strict=True):
        world, said = bits_of(np.flatnonzero(truths[row]).tolist()), justifier.conclusion(outputs.concepts[unit], holds)
        if reasoning.obstacle(world, said):
            continue
        opposite = Observation(said.concept, not said.holds)
        grounds = bits_of(reasoning.clash(world, range(size), opposite) or ())  # any world with these keeps the output
        variants = list(_variants(reasoning, response, world, random.integers(1, 1000, size).tolist()))
        worlds = np.tile(truths[row].astype(float), (2, size, 1))
        for bit, variant in enumerate(variants):
            worlds[1, bit, numbers_in(variant ^ world)] = 1 - worlds[0, bit, numbers_in(variant ^ world)]
        scores = response.scores(states[row], worlds)
        changed = ((scores.argmax(axis=1) == unit if outputs.exclusive else scores[:, unit] > 0.5) != holds).tolist()
        for bit, variant in enumerate(variants):
            if variant == world:
                continue
            group = not truths[row, bit], unit, holds
            if not (variant ^ world) & grounds or not reasoning.obstacle(variant, said):
                strays[bit].append(((variant ^ world).bit_count(), group, changed[bit]))
            elif _tips(reasoning, variant, bit, said):
                follows[bit].append(changed[bit])
                tipping.add((bit, group))
    use, shortcuts = {}, []
    for bit, concept in enumerate(justifier.concepts):
        # Where other concepts had to change too, they may be what changed the output.
        fewest = min((count for count, *_ in strays[bit]), default=0)
        groups: dict[tuple[bool, int, bool], list[bool]] = defaultdict(list)
        for count, group, has_changed in strays[bit]:
            groups[group] += [has_changed] * (count == fewest)
        use[concept] = {"follows": share(follows[bit]), "strays": share(chain.from_iterable(groups.values()))}
        found = [Shortcut(bit, *group, share(changes), (bit, group) in tipping) for group, changes in groups.items()]
        shortcuts += [each for each in found if each.strays["of"] >= FEWEST and _least(each.strays) > SHORTCUT]
    return use, sorted(shortcuts, key=lambda each: (each.overweighted, -_least(each.strays)))


def _least(counted: Share) -> float:
    return counted["interval"][0] if counted["interval"] else 0


def _variants(reasoning: Worlds, response: Response, world: int, costs: Sequence[int]) -> Iterator[int]:
    """With each concept reversed in turn, and the fewest others that must then be. As it is, if that cannot be done."""
    for bit in range(len(costs)):
        change, variant = response.changes.setting(((bit, not world >> bit & 1),)), world
        for number in np.flatnonzero(~np.isnan(change.values)).tolist():
            variant = variant & ~(1 << number) | int(change.values[number]) << number
        for denied, others, shares in change.spills:
            if world >> bit & 1 and bit in denied and shares.sum() > 0.5:  # another category takes its place
                variant |= 1 << max(others, key=costs.__getitem__)
        nearest = (
            reasoning.nearest(variant, costs, None, fixed=1 << bit) if reasoning.obstacle(variant, None) else variant
        )
        yield world if nearest is None else nearest


def _tips(reasoning: Worlds, world: int, bit: int, said: Observation) -> bool:
    """Whether the world gives the other output, and would not but for this concept."""
    return not reasoning.obstacle(world, Observation(said.concept, not said.holds)) and (
        not reasoning.obstacle(world ^ 1 << bit, said) or bool(reasoning.obstacle(world ^ 1 << bit, None))
    )


def dependence(
    concepts: Sequence[str], attributes: Sequence[Attribute], response: Response, sample: Sample
) -> list[dict[str, Any]]:
    """How far each output's score falls when a concept is reversed. A category is listed by the value that holds.

    An interval covers both the choice of inputs, and the regression's own doubt, which its members' spread shows.
    """
    outputs = response.outputs
    answers = Answers.spread(outputs, sample.scores, min(1000, REVERSALS // len(concepts)), only_affirmed=True)
    truths = response.changes.answers(sample.worlds)[answers.rows]
    states = response.states(sample.scores, sample.activations)[answers.rows]
    members = [replace(response, usual=member) for member in response.usual.members()]
    found: list[dict[str, Any]] = []
    for number, concept in enumerate(concepts):
        attribute = next(each for each in attributes if concept in each.concepts)
        for holds in (True,) if len(attribute.values) > 1 else (True, False):
            if len(chosen := np.flatnonzero(truths[:, number] == holds)) < FEWEST:
                continue
            before, units = truths[chosen].astype(float), answers.units[chosen]
            worlds = np.array(
                [before, applied([response.changes.setting(((number, not holds),))] * len(before), before)]
            )
            after = np.array([each.scores(states[chosen], worlds) for each in members])[:, range(len(chosen)), units]
            falls = sample.scores[answers.rows[chosen], units] - after
            for unit in np.flatnonzero(np.bincount(units) >= FEWEST):
                about = {"output": outputs.concepts[unit], "column": attribute.column, "concept": concept}
                found.append(about | {"holds": holds} | _estimate(falls[:, units == unit]))
    found = sorted(
        (each for each in found if each["interval"][0] > 0 and each["size"] >= SMALLEST), key=lambda each: -each["size"]
    )
    by_output = ([each for each in found if each["output"] == output] for output in outputs.concepts)
    return [each for listed in by_output for each in listed[:MOST_LISTED]]


def _estimate(falls: np.ndarray) -> dict[str, Any]:
    """Of (members, inputs)."""
    size, count = float(falls.mean()), falls.shape[1]
    reach = math.hypot(STUDENT * falls.mean(axis=1).std(ddof=1), 2 * falls.mean(axis=0).std(ddof=1) / math.sqrt(count))
    return {"size": size, "interval": [max(-1.0, size - reach), min(1.0, size + reach)], "of": count}
