"""Images that were really made again without a concept. They are pairs for `what_if`, and show where it was."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from cemap.bundle.bundle import Bundle
from cemap.explain.audit.counterfactuals import Pairs, counterfactuals
from cemap.explain.audit.statistics import share
from cemap.explain.audit.truth import Case
from cemap.explain.heat import heat_maps
from cemap.explain.reliance.learning import Sample
from cemap.explain.reliance.response import Response
from cemap.inputs.batches import batches
from cemap.networks.inputs import stacked
from cemap.networks.main_network import BATCH_SIZE

VISIBLE = 24  # the least difference between two pixels' levels that counts as a change
NEAR = 4 / 96  # of an image's side: four pixels of the demo's


@dataclass(frozen=True)
class Edit:
    index: int  # of the original among the inputs
    concept: str  # which the original has, and this lacks
    input: Any


def check_edits(
    bundle: Bundle,
    response: Response,
    sample: Sample,
    cases: Sequence[Case],
    inputs: Sequence[Any],
    edits: Sequence[Edit],
) -> dict[str, Any]:
    """The audit's `edits` and `counterfactuals`."""
    network, concepts = bundle.network, [mapper.card.concept for mapper in bundle.mappers]
    numbers = {case.index: number for number, case in enumerate(cases)}
    if not (edits := [edit for edit in edits if edit.index in numbers and edit.concept in concepts]):
        return {}
    rows, removed = np.array([numbers[edit.index] for edit in edits]), np.array([edit.concept for edit in edits])
    labels = np.where(removed[:, None] == np.array(concepts), 0, sample.labels[rows])
    scores = network.run_all(batches([edit.input for edit in edits], network.input))[0]
    figures, outcome = counterfactuals(response, sample, Pairs(rows, labels, scores))
    cited = np.array(
        [any(c.concept == name and c.holds for c in cases[row].cited) for name, row in zip(removed, rows, strict=True)]
    )
    return {
        "counterfactuals": figures,
        "edits": {
            "all": outcome.among(np.ones_like(cited)),
            "cited": outcome.among(cited),
            "concepts": {concept: outcome.among(removed == concept) for concept in concepts if concept in removed},
            **_pointing(bundle, inputs, [edit for edit, wanted in zip(edits, cited, strict=True) if wanted]),
        },
    }


def _pointing(bundle: Bundle, inputs: Sequence[Any], edits: Sequence[Edit]) -> dict[str, Any]:
    """How often a heat map peaks near the pixels that the edit changed, and how much of it lies there."""
    from scipy.ndimage import distance_transform_edt  # too slow to import for the audits that have no edits

    hits, masses, chances, prepare = [], [], [], bundle.network.input.prepare
    for start in range(0, len(edits), BATCH_SIZE):
        some = edits[start : start + BATCH_SIZE]
        originals: Any = stacked([prepare(inputs[edit.index]) for edit in some])
        maps = heat_maps(bundle.network, bundle.mappers, originals, [[edit.concept] for edit in some])
        for edit, original, found in zip(some, originals, maps, strict=True):
            if edit.concept not in found:  # it has no map that can be trusted
                continue
            still = np.abs(original.astype(int) - prepare(edit.input)).max(axis=2) < VISIBLE
            near = (distance_transform_edt(still) <= NEAR * max(still.shape)) & ~still.all()
            heat = np.asarray(Image.fromarray(found[edit.concept]).resize(still.shape[::-1], Image.Resampling.BILINEAR))
            hits.append(near.flat[heat.argmax()])
            masses.append(heat[near].sum() / max(heat.sum(), 1e-12))
            chances.append(near.mean())
    return {
        "mapped": share(np.arange(len(edits)) < len(hits)),
        "heat_map_hits": share(hits),
        "heat_map_mass": share(masses),
        "random_hits": share(chances),
    }
