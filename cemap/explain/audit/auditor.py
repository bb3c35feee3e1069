"""One audit from top to bottom. docs/audit.md defines each figure."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np

from cemap.bundle.bundle import Bundle
from cemap.errors import CemapError
from cemap.explain.agents import AgentJustifier
from cemap.explain.agents.chance import rival_outcomes
from cemap.explain.agents.wording import readable
from cemap.explain.audit.counterfactuals import Pairs, counterfactuals, numbered
from cemap.explain.audit.edits import Edit, check_edits
from cemap.explain.audit.mappers import column_scores, concept_scores
from cemap.explain.audit.result import Audit
from cemap.explain.audit.statistics import is_lower, share
from cemap.explain.audit.summary import out_of, summary
from cemap.explain.audit.truth import (
    Case,
    by_belief,
    commonest_reasons,
    control_outcome,
    mistakes,
    with_implied_classes,
    worst_cases,
)
from cemap.explain.audit.use import Shortcut, concept_use, dependence
from cemap.explain.explanation import Verdict
from cemap.explain.glossary import glossary
from cemap.explain.justifier import Justifier
from cemap.explain.options import decide
from cemap.explain.reliance import familiarity_of, response_of, response_taps
from cemap.explain.reliance.learning import Sample, fit_response, fitted_rows
from cemap.explain.reliance.response import NO_RESPONSE, Response
from cemap.explain.reliance.watching import read_all, watched_layers
from cemap.inputs.batches import batches
from cemap.mapping.mapper import Control
from cemap.mapping.panel import Panel
from cemap.networks.main_network import MainNetwork

ENOUGH_TO_REFIT = 300  # new inputs, which may lack a bias that those of the fit had
QUOTED = 300  # characters of a text


def audit(
    bundle: Bundle,
    justifier: Justifier,
    inputs: Sequence[Any],
    labels: Mapping[str, np.ndarray],
    names: Sequence[str] | None = None,
    edits: Sequence[Edit] = (),
    *,
    new: bool = False,
    pairs: Any = None,
    labels_by: str | None = None,
) -> Audit:
    """`labels` are floats by concept, NaN where unlabelled. Inputs with no mapped concept labelled are left out.

    Inputs are `new` unless they were held out of the bundle's own data, whose labeller and biases they then share.
    """
    network, concepts = bundle.network, justifier.concepts
    network.require_unchanged()
    table = np.column_stack([labels.get(name, np.full(len(inputs), np.nan)) for name in concepts])
    if not len(rows := np.flatnonzero(~np.isnan(table).all(axis=1))):
        raise CemapError(f"No input has a label for any concept that the bundle cites, such as {concepts[0]}.")
    stored, familiarity = response_of(bundle, justifier), familiarity_of(bundle)
    if pairs is not None:
        if stored is None:
            raise CemapError(NO_RESPONSE)
        pairs = numbered(pairs, rows, len(inputs))
    if network.outputs.kind == "multiclass":
        labels = with_implied_classes(labels, network.outputs.concepts)
    labels = {name: values[rows] for name, values in labels.items()}

    refits = network.outputs.kind != "action" and (stored is None or (new and len(rows) >= ENOUGH_TO_REFIT))
    watched = watched_layers(network, next(batches(inputs, network.input, rows[:3]))) if refits else None
    taps = [*familiarity.taps, *response_taps(bundle), *(watched.taps if watched else ())]
    panels = {name: Panel(mappers) for name, mappers in [("mappers", bundle.mappers), *bundle.controls.items()]}
    untrained = {"untrained": panels.pop("untrained")} if "untrained" in panels else {}
    scores, readings, activations = read_all(network, panels, taps, inputs, rows)
    if untrained:
        readings |= read_all(network.untrained, untrained, (), inputs, rows)[1]
    joined = {name: justifier.joined(values) for name, values in readings.items()}
    sample = Sample(table[rows], joined["mappers"], scores, activations)
    cases = _cases(justifier, stored, sample, readings["mappers"], rows, labels, names)
    response = stored
    if watched:
        response = fit_response(justifier, bundle.attributes, watched, sample.take(fitted_rows(sample.labels)))

    figures = _shares(justifier, cases, readings)
    use, shortcuts = concept_use(justifier, response, sample) if response and justifier.has_knowledge else ({}, [])
    scored = {
        name: concept_scores(mapper, sample.labels[:, n], {role: values[:, n] for role, values in joined.items()})
        | {"column": next(each.column for each in bundle.attributes if name in each.concepts), "use": use.get(name)}
        for n, (name, mapper) in enumerate(zip(concepts, bundle.mappers, strict=True))
    }
    categories = [each for each in bundle.attributes if each.values and len(each.concepts) > 1]
    figures |= {
        "main_loss": _main_loss(network, scores, labels),
        "rules": justifier.rule_figures(labels, scores),
        "labels_by": labels_by if new else bundle.origin.get("labels_by"),
        "beliefs": by_belief(cases),
        "mistakes": mistakes(cases),
        "unfamiliar": share(familiarity.unfamiliar(activations)) if familiarity.taps else None,
        "concepts": scored,
        "columns": {each.column: column_scores(each, concepts, sample.labels, joined) for each in categories},
        "weak_concepts": [name for name, each in scored.items() if each["beats_output_only"] is False],
        "shortcuts": list(dict.fromkeys(concepts[each.concept] for each in shortcuts)),
        "shortcut_details": _described(shortcuts, concepts, bundle),
        "dependence": response and dependence(concepts, bundle.attributes, response, sample),
        "counterfactuals": None,
        "reasons": commonest_reasons(cases),
        "worst": [each | {"quote": _quote(network, inputs[each["index"]])} for each in worst_cases(cases)],
        "words": _words(bundle),
    }
    if edits and response:
        figures |= check_edits(bundle, stored or response, sample, cases, inputs, edits)
    if stored and pairs is not None:
        figures["counterfactuals"] = counterfactuals(stored, sample, Pairs.within(sample, pairs))[0]
    return Audit({"summary": summary(figures), **figures})


def _cases(
    justifier: Justifier,
    response: Response | None,
    sample: Sample,
    probabilities: np.ndarray,
    rows: np.ndarray,
    labels: Mapping[str, np.ndarray],
    names: Sequence[str] | None,
) -> list[Case]:
    """Each reason is chosen just as `explain` would choose it."""
    reliances = response and response.reliances(sample.scores, sample.readings, sample.activations)
    truths = np.column_stack(list(labels.values())).tolist()
    return [
        Case(
            row,
            names[row] if names else None,
            {name: value == 1 for name, value in zip(labels, truths[number], strict=True) if value == value},
            justifier,
            scores,
            probabilities[number].tolist(),
            reliances[number](decide(justifier.outputs, scores)) if reliances else None,
        )
        for number, (row, scores) in enumerate(zip(rows.tolist(), sample.scores, strict=True))
    ]


def _shares(justifier: Justifier, cases: Sequence[Case], readings: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The headline figures, and the controls'."""
    shares = {
        "main_accuracy": share(case.output_right for case in cases if case.output_right is not None),
        **{verdict: share(case.explanation.verdict == verdict for case in cases) for verdict in get_args(Verdict)},
        "correct": share(case.correct for case in cases),
        "unverifiable": share(case.unverifiable for case in cases),
    }
    if isinstance(justifier, AgentJustifier):
        states = ((case.probabilities, case.truth) for case in cases)
        shares |= {name: share(outcomes) for name, outcomes in rival_outcomes(justifier, states).items()}
    outcomes = {
        name: np.array(
            [control_outcome(name, *each) for each in zip(cases, readings.get(name, ()), strict=False)], float
        )
        for name in get_args(Control)
    }
    controls, correct = {name: share(each) for name, each in outcomes.items()}, np.array([c.correct for c in cases])
    return {
        "examples": len(cases),
        **{name: each["share"] for name, each in shares.items()},
        "controls": {name: each["share"] for name, each in controls.items()},
        "beats_controls": {name: is_lower(each, correct) if len(each) else None for name, each in outcomes.items()},
        "intervals": {name: each["interval"] for name, each in (shares | controls).items()},
        "counts": {name: each["of"] for name, each in (shares | controls).items()},
    }


def _main_loss(network: MainNetwork, scores: np.ndarray, labels: Mapping[str, np.ndarray]) -> float | None:
    """Cross-entropy, for a network with a single output."""
    if network.outputs.kind != "binary" or (truth := labels.get(network.outputs.concepts[0])) is None:
        return None
    chances = np.where(truth == 1, scores[:, 0], 1 - scores[:, 0])[~np.isnan(truth)]
    return float(-np.log(chances.clip(1e-7)).mean()) if len(chances) else None


def _quote(network: MainNetwork, x: Any) -> str | None:
    text = network.input.text(network.input.prepare(x)) if network.input.form == "text" else None
    return text and text[:QUOTED] + "…" * (len(text) > QUOTED)


def _words(bundle: Bundle) -> dict[str, dict[str, str]]:
    """For the concepts and outputs whose names are not what the user wrote."""
    sides = {}
    for attribute in bundle.attributes:
        for name in attribute.concepts:
            if (value := attribute.value_of(name)) is not None:
                sides[name] = f"{attribute.column} {value}", f"{attribute.column} not {value}"
            elif (cut := attribute.threshold_of(name)) is not None:
                bounds = ("at least", "below") if cut in attribute.inclusive else ("above", "at most")
                sides[name] = f"{attribute.column} {bounds[0]} {cut:g}", f"{attribute.column} {bounds[1]} {cut:g}"
    if bundle.network.outputs.kind == "action":
        names = *bundle.network.outputs.concepts, *(mapper.card.concept for mapper in bundle.mappers)
        sides |= {name: (readable(bundle.ontology, name), readable(bundle.ontology, name, False)) for name in names}
    return {name: {"affirmed": affirmed, "denied": denied} for name, (affirmed, denied) in sides.items()}


def _described(shortcuts: Sequence[Shortcut], concepts: Sequence[str], bundle: Bundle) -> list[dict[str, Any]]:
    if not shortcuts:
        return []
    outputs, described = bundle.network.outputs, []
    english = glossary(bundle.ontology, outputs, bundle.attributes)
    for each in shortcuts:
        concept, output, strays = concepts[each.concept], outputs.concepts[each.unit], each.strays
        term, title = english.concepts[concept], english.outputs[output]
        before, after = (term.denied, term.affirmed) if each.to else (term.affirmed, term.denied)
        text = (
            f"With “{after}” in place of “{before}”, the network would give up "
            f"“{title.affirmed if each.holds else title.denied}” for {out_of(strays['share'] or 0, strays['of'])} "
            "of the inputs for which the ontology keeps that output."
        )
        about = {"concept": concept, "phrase": term.affirmed, "output": {"concept": output, "holds": each.holds}}
        described.append(about | {"to": each.to, "strays": strays, "overweighted": each.overweighted, "text": text})
    return described
