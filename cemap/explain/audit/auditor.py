"""One audit from top to bottom. docs/audit.md defines each figure."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, get_args

import numpy as np

from cemap.bundle.bundle import Bundle
from cemap.errors import CemapError
from cemap.explain.agents import AgentJustifier
from cemap.explain.agents.chance import rival_outcomes
from cemap.explain.audit import statistics
from cemap.explain.audit.edits import Edit, check_edits
from cemap.explain.audit.interventions import Interventions
from cemap.explain.audit.result import Audit
from cemap.explain.audit.statistics import Share, share
from cemap.explain.audit.truth import (
    Case,
    all_true,
    by_belief,
    commonest_reasons,
    mistakes,
    with_implied_classes,
    worst_cases,
)
from cemap.explain.audit.use import concept_use, is_shortcut
from cemap.explain.explanation import Verdict
from cemap.explain.justifier import Justifier
from cemap.inputs.batches import batches
from cemap.mapping.mapper import Control, Mapper, taps_of
from cemap.mapping.panel import Panel
from cemap.networks.main_network import MainNetwork


def audit(
    bundle: Bundle,
    justifier: Justifier,
    inputs: Sequence[Any],
    labels: Mapping[str, np.ndarray],
    names: Sequence[str] | None = None,
    edits: Sequence[Edit] = (),
) -> Audit:
    """`labels` are floats by concept, NaN where unlabelled. Inputs with no mapped concept labelled are left out."""
    network, concepts = bundle.network, justifier.concepts
    network.require_unchanged()
    table = np.column_stack([labels.get(name, np.full(len(inputs), np.nan)) for name in concepts])
    if not len(rows := np.flatnonzero(~np.isnan(table).all(axis=1))):
        raise CemapError(f"No input has a label for any concept that the bundle cites, such as {concepts[0]}.")
    table = table[rows]
    if network.outputs.kind == "multiclass":
        labels = with_implied_classes(labels, network.outputs.concepts)

    readers: dict[Any, Any] = {"mappers": bundle.mappers, **bundle.controls}
    untrained = {"untrained": readers.pop("untrained")} if "untrained" in readers else {}
    scores, readings = _read(network, readers, inputs, rows)
    if untrained:
        readings |= _read(network.untrained, untrained, inputs, rows)[1]
    cases = [
        Case(
            int(row),
            names[row] if names else None,
            justifier.explain(own, seen, brief=True),
            {name: bool(values[row]) for name, values in labels.items() if not np.isnan(values[row])},
            partial(justifier.explain, own, seen),
        )
        for row, own, seen in zip(rows, scores, readings["mappers"], strict=True)
    ]

    shares = {
        "main_accuracy": share(case.output_right for case in cases if case.output_right is not None),
        **{verdict: share(case.explanation.verdict == verdict for case in cases) for verdict in get_args(Verdict)},
        "correct": share(case.correct for case in cases),
        "unverifiable": share(case.unverifiable for case in cases),
    }
    if isinstance(justifier, AgentJustifier):
        states = zip(readings["mappers"], (case.truth for case in cases), strict=True)
        shares |= {name: share(outcomes) for name, outcomes in rival_outcomes(justifier, states).items()}
    controls = {name: _control(name, justifier, cases, readings.get(name)) for name in get_args(Control)}
    scored = {mapper.card.concept: _scores(mapper, n, table[:, n], readings) for n, mapper in enumerate(bundle.mappers)}
    worlds = np.where(np.isnan(table), readings["mappers"] > 0.5, table == 1)
    interventions = Interventions.prepare(network, inputs, rows, worlds)
    use = concept_use(interventions, justifier, cases) if interventions else {}
    figures = {
        "examples": len(cases),
        **{name: each["share"] for name, each in shares.items()},
        "main_loss": _main_loss(network, scores, labels, rows),
        "controls": {name: each["share"] for name, each in controls.items()},
        "intervals": {name: each["interval"] for name, each in (shares | controls).items()},
        "beliefs": by_belief(cases),
        "mistakes": mistakes(cases),
        "concepts": {name: each | {"use": use.get(name)} for name, each in scored.items()},
        "weak_concepts": [name for name, each in scored.items() if each["beats_output_only"] is False],
        "shortcuts": [name for name, each in use.items() if is_shortcut(each)],
        "reasons": commonest_reasons(cases),
        "worst": worst_cases(cases),
    }
    if edits and interventions:
        figures["edits"] = check_edits(bundle, interventions, cases, edits)
    return Audit(figures)


def _read(
    network: MainNetwork, readers: Mapping[Any, Sequence[Mapper]], inputs: Sequence[Any], rows: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The network's scores, and each set of mappers' probabilities. Only one batch's activations are held."""
    taps = taps_of([mapper for mappers in readers.values() for mapper in mappers])
    panels, scores, readings = {name: Panel(mappers) for name, mappers in readers.items()}, [], []
    for batch in batches(inputs, network.input, rows):
        own, activations = network.run(batch, taps)
        scores.append(own)
        readings.append({name: panel.probabilities(activations) for name, panel in panels.items()})
    return np.concatenate(scores), {name: np.concatenate([each[name] for each in readings]) for name in readers}


def _main_loss(
    network: MainNetwork, scores: np.ndarray, labels: Mapping[str, np.ndarray], rows: np.ndarray
) -> float | None:
    """Cross-entropy, for a network with a single output."""
    if network.outputs.kind != "binary" or (name := network.outputs.concepts[0]) not in labels:
        return None
    truth = labels[name][rows]
    chances = np.where(truth == 1, scores[:, 0], 1 - scores[:, 0])[~np.isnan(truth)]
    return float(-np.log(chances.clip(1e-7)).mean()) if len(chances) else None


def _control(name: Control, justifier: Justifier, cases: Sequence[Case], readings: np.ndarray | None) -> Share:
    judge = _literal if name == "literal" else _most_believable
    rows = () if readings is None else zip(cases, readings, strict=True)
    return share(judge(justifier, case, seen) for case, seen in rows)


def _most_believable(justifier: Justifier, case: Case, readings: np.ndarray) -> bool:
    """Whether these readings would give the case's output a correct explanation."""
    seen, output = justifier.see(readings.tolist()), case.explanation.output
    best = justifier.subsets(seen, justifier.conclusion(output.concept, output.holds))[:1]
    return any(
        seen.belief(subset) >= justifier.min_belief and all_true((seen.claims[n] for n in subset), case.truth)
        for subset in best
    )


def _literal(justifier: Justifier, case: Case, readings: np.ndarray) -> float:
    """The paper's way: every answer is asserted, and all the justifications count alike."""
    seen, output = justifier.see(readings.tolist()), case.explanation.output
    if justifier.worlds.obstacle(seen.world, None):
        return 0
    subsets = justifier.subsets(seen, justifier.conclusion(output.concept, output.holds))
    return sum(all_true((seen.claims[n] for n in subset), case.truth) for subset in subsets) / max(1, len(subsets))


def _scores(mapper: Mapper, number: int, labels: np.ndarray, readings: Mapping[str, np.ndarray]) -> dict[str, Any]:
    known = ~np.isnan(labels)
    truth, own = labels[known] == 1, readings["mappers"][known, number]
    controls = {name: readings[name][known, number] for name in get_args(Control) if name in readings}
    rival = controls.get("output_only") if known.any() else None
    return {
        "layers": [tap.name for tap in mapper.card.taps],
        "examples": len(truth),
        "present": int(truth.sum()),
        "balanced_accuracy": statistics.balanced_accuracy(truth, own),
        "auroc": statistics.auroc(truth, own),
        "calibration_error": statistics.calibration_error(truth, own),
        "control_auroc": {name: statistics.auroc(truth, each) for name, each in controls.items()},
        "beats_output_only": None if rival is None else statistics.is_better(truth, own, rival),
    }
