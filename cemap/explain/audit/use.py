"""Whether the network uses each concept as the ontology does.

A concept is reversed in the activations of inputs that the network gets right. The ontology then says that the output
should change, or that it should stay. An output that changes when it should stay rests on a shortcut.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cemap.explain.audit.interventions import Interventions
from cemap.explain.audit.statistics import share
from cemap.explain.audit.truth import Case
from cemap.explain.justifier import Justifier
from cemap.logic import Observation

EXAMPLES = 400
SHORTCUT = 0.1  # the share of outputs that must be shown to change when they should stay


def concept_use(interventions: Interventions, justifier: Justifier, cases: Sequence[Case]) -> dict[str, dict[str, Any]]:
    worlds = [_packed(world) for world in interventions.worlds]
    said = [justifier.conclusion(case.explanation.output.concept, case.explanation.output.holds) for case in cases]
    examples = [n for n in range(len(worlds))[:EXAMPLES] if not justifier.worlds.obstacle(worlds[n], said[n])]
    if not examples:
        return {}
    size, random = len(justifier.concepts), np.random.default_rng(0)
    # Reversing one concept may take others with it, as where a digit that is no longer a 3 must be something else.
    others = [
        [
            justifier.worlds.nearest(worlds[n] ^ 1 << bit, costs, None, fixed=1 << bit)
            for costs in [random.integers(1, 1000, size).tolist()]
            for bit in range(size)
        ]
        for n in examples
    ]
    variants = np.array(
        [[_unpacked(worlds[n] if w is None else w, size) for w in own] for n, own in zip(examples, others, strict=True)]
    )
    changed = interventions.changes(examples, variants, [cases[n].explanation.output for n in examples])
    reversals = (variants != interventions.worlds[examples, None]).sum(axis=2)
    use = {}
    for bit, concept in enumerate(justifier.concepts):
        fewest = min(reversals[reversals[:, bit] > 0, bit], default=-1)
        follows, strays = [], []
        for row in np.flatnonzero(reversals[:, bit]):
            variant, conclusion = _packed(variants[row, bit]), said[examples[row]]
            if not justifier.worlds.obstacle(variant, conclusion):
                strays += [changed[row, bit]] * int(reversals[row, bit] == fewest)
            elif _tips(justifier, variant, bit, conclusion):
                follows.append(changed[row, bit])
        use[concept] = {"follows": share(follows), "strays": share(strays)}
    return use


def is_shortcut(use: dict[str, Any]) -> bool:
    return bool(use["strays"]["of"]) and use["strays"]["interval"][0] > SHORTCUT


def _tips(justifier: Justifier, world: int, bit: int, said: Observation) -> bool:
    """Whether the world gives the other output, and would not but for this concept."""
    denial = Observation(said.concept, not said.holds)
    return not justifier.worlds.obstacle(world, denial) and (
        not justifier.worlds.obstacle(world ^ 1 << bit, said) or bool(justifier.worlds.obstacle(world ^ 1 << bit, None))
    )


def _packed(world: np.ndarray) -> int:
    return sum(1 << int(bit) for bit in np.flatnonzero(world))


def _unpacked(world: int, size: int) -> list[bool]:
    return [bool(world >> bit & 1) for bit in range(size)]
