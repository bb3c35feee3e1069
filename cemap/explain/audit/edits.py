"""Checking interventions and heat maps against inputs that were really made again without a concept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cemap.bundle.bundle import Bundle
from cemap.explain.audit.interventions import Interventions, differs
from cemap.explain.audit.statistics import share
from cemap.explain.audit.truth import Case
from cemap.explain.heat import SIDE, heat_maps
from cemap.inputs.batches import batches, prepare
from cemap.networks.inputs import stacked
from cemap.networks.taps import OUTPUT

VISIBLE = 24  # the least difference between two pixels' levels that counts as a change
NEAR = 2  # in cells of a heat map


@dataclass(frozen=True)
class Edit:
    index: int  # of the original among the inputs
    concept: str  # which the original has, and this lacks
    input: Any


def check_edits(
    bundle: Bundle, interventions: Interventions, cases: Sequence[Case], edits: Sequence[Edit]
) -> dict[str, Any]:
    network, concepts = bundle.network, [mapper.card.concept for mapper in bundle.mappers]
    place = {int(row): number for number, row in enumerate(interventions.rows)}
    if not (edits := [edit for edit in edits if edit.index in place and edit.concept in concepts]):
        return {}
    examples = [place[edit.index] for edit in edits]
    outputs = [cases[number].explanation.output for number in examples]
    worlds = interventions.worlds[examples]
    worlds[np.arange(len(edits)), [concepts.index(edit.concept) for edit in edits]] = False
    predicted = interventions.changes(examples, worlds[:, None], outputs)[:, 0]
    logits = network.run_all(batches([edit.input for edit in edits], network.input))[1].values[OUTPUT.name]
    actual = differs(network.outputs, logits[:, None], outputs)[:, 0]
    cited = np.array(
        [
            any(c.concept == edit.concept and c.holds for c in cases[n].cited)
            for edit, n in zip(edits, examples, strict=True)
        ]
    )

    def compared(rows: np.ndarray) -> dict[str, Any]:
        return {
            "changes": share(actual[rows]),
            "predicted": share(predicted[rows]),
            "agreement": share((actual == predicted)[rows]),
            "foreseen": share(predicted[rows & actual]),
        }

    removed = np.array([edit.concept for edit in edits])
    return {
        "all": compared(np.ones_like(cited)),
        "cited": compared(cited),
        "concepts": {concept: compared(removed == concept) for concept in concepts if concept in removed},
        **_pointing(bundle, interventions.inputs, [edit for edit, wanted in zip(edits, cited, strict=True) if wanted]),
    }


def _pointing(bundle: Bundle, inputs: Sequence[Any], edits: Sequence[Edit]) -> dict[str, Any]:
    """How often a heat map peaks on or beside the pixels that the edit changed, and how often a random point would."""
    hits, chances = [], []
    if edits:
        originals: Any = stacked([prepare(inputs[edit.index], bundle.network.input) for edit in edits])
        maps = heat_maps(bundle.network, bundle.mappers, originals, [[edit.concept] for edit in edits])
        for edit, original, heat in zip(edits, originals, maps, strict=True):
            moved = np.abs(original.astype(int) - prepare(edit.input, bundle.network.input)).max(axis=2) >= VISIBLE
            near = np.zeros((SIDE, SIDE), bool)
            for row, column in np.unique(np.argwhere(moved) * SIDE // moved.shape, axis=0):
                near[max(0, row - NEAR) : row + NEAR + 1, max(0, column - NEAR) : column + NEAR + 1] = True
            hits.append(near.flat[heat[edit.concept].argmax()])
            chances.append(near.mean())
    return {"heat_map_hits": share(hits), "random_hits": share(chances)}
