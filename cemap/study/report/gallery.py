"""The examples that a report shows. They are stored, so that writing a report needs neither the stages nor a model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from cemap.api.explainer import Explainer
from cemap.bundle.bundle import Bundle, read_bundle
from cemap.errors import CemapError
from cemap.explain.audit import is_correct
from cemap.explain.explanation import Explanation, Highlight
from cemap.explain.overlays import overlay
from cemap.formats import read_manifest, write_manifest
from cemap.inputs.images import picture_uri
from cemap.study.report.samples import sample_truths, samples_at
from cemap.study.subjects import Subject
from cemap.study.tables import read_rows

FORMAT, VERSION = "cemap-gallery", 1
EXAMPLES, HEAT_MAPS, SURROGATE_EXAMPLES = 8, 3, 4
LOCATED = ("image", "text")  # the forms of input in which a concept has a position
CHARACTERS = 800  # of a text
FAINT = 0.3  # a highlight below this share of its concept's heaviest is left out

Card = dict[str, Any]


def gallery_path(run: Path, bundle: str) -> Path:
    return run / "gallery" / f"{Path(bundle).name}.json"


def write_gallery(run: Path, subject: Subject) -> None:
    bundle = read_bundle(run / "bundles" / subject.title.name, subject.network.builder, subject.network.preparer)
    test, ids = subject.splits["test"], [case["input"] for case in bundle.audit["worst"]]
    worst = read_rows([test], ["input", *test.manifest["concepts"]], ids).to_pylist() if ids else []
    content = {
        "examples": _first_samples(run, bundle, subject.title.complexity),
        "worst": _cards(bundle, ids, [row["input"] for row in worst], worst),
        "surrogates": _surrogates(run, bundle, subject.title.complexity),
    }
    gallery_path(run, subject.title.name).parent.mkdir(exist_ok=True)
    write_manifest(gallery_path(run, subject.title.name), FORMAT, VERSION, content)


def read_gallery(run: Path, bundle: Mapping[str, Any]) -> dict[str, Any]:
    """`bundle` is its entry in `run.json`."""
    if (path := gallery_path(run, bundle["name"])).exists():
        return read_manifest(path, FORMAT, VERSION)
    stored = read_bundle(run / "bundles" / bundle["name"])
    return {"examples": _first_samples(run, stored, bundle["complexity"]), "worst": []}


def _first_samples(run: Path, bundle: Bundle, complexity: int | None) -> list[Card]:
    truths = sample_truths(run)
    paths = samples_at(run, complexity)[:EXAMPLES]
    return _cards(bundle, [path.name for path in paths], paths, [truths[path] for path in paths])


def _surrogates(run: Path, bundle: Bundle, complexity: int | None) -> dict[str, Any] | None:
    """A sample of each output, by each method."""
    explainer, paths, methods = Explainer(bundle), samples_at(run, complexity), {}
    for method, surrogate in bundle.surrogates.items():
        explained = zip(paths, explainer.explain_batch(paths, method=method), strict=True)
        kinds = {(each.output.concept, each.output.holds): (path, each.text) for path, each in explained}
        shown = list(kinds.values())[:SURROGATE_EXAMPLES]
        first = [explainer.explain(path, method=method, heat_maps=True) for path, _ in shown[:1]]
        methods[method] = {
            "figures": surrogate.figures,
            "picture": first[0].evidence.get("picture") if first else None,
            "examples": [{"name": path.name, "text": text} for path, text in shown],
        }
    return {"comparison": bundle.comparison, "methods": methods} if methods else None


def _cards(
    bundle: Bundle, names: Sequence[str], inputs: Sequence[Any], truths: Sequence[Mapping[str, Any]]
) -> list[Card]:
    explainer = Explainer(bundle)
    plain = located = explainer.explain_batch(inputs)
    if bundle.network.input.form in LOCATED:
        with suppress(CemapError):  # not every network has feature maps
            located = explainer.explain_batch(inputs, heat_maps=True)
    return [
        {"name": name, **_shown(bundle, x, with_maps), **_judged(explanation, truth)}
        for name, x, with_maps, explanation, truth in zip(names, inputs, located, plain, truths, strict=True)
    ]


def _shown(bundle: Bundle, x: Any, explanation: Explanation) -> Card:
    """The input, and where its cited concepts were seen. A denied concept is nowhere."""
    spec, maps, highlights = bundle.network.input, explanation.heat_maps or {}, explanation.highlights or {}
    prepared = spec.prepare(x)
    preview, pixels, text = spec.preview(prepared), spec.picture(prepared), spec.text(prepared)
    cited = [claim.concept for claim in explanation.evidence.observations if claim.holds]
    mapped = [concept for concept in cited if concept in maps][:HEAT_MAPS]
    variables = bundle.origin.get("variables", ())
    is_state = isinstance(preview.input, list) and np.shape(preview.input) == (len(variables),)
    named = (f"{name}: {value:.3g}" for name, value in zip(variables, preview.input or (), strict=True))
    return {
        "picture": preview.picture,
        "values": ", ".join(named) if is_state else preview.values,
        "passages": text and passages(text, {concept: highlights.get(concept, ()) for concept in cited}),
        "heat_maps": {each: picture_uri(overlay(pixels, maps[each], 128)) for each in mapped if pixels is not None},
        "unmapped": [each for each in cited if each not in maps | highlights and spec.form in LOCATED],
    }


def passages(text: str, highlights: Mapping[str, Sequence[Highlight]]) -> list[tuple[str, str | None]]:
    """The start of a text in pieces, each with the concept that was seen most strongly there, if any."""
    concepts: list[str | None] = [None] * min(len(text), CHARACTERS)
    strong = (
        (span, concept)
        for concept, spans in highlights.items()
        for span in spans
        if span.weight >= FAINT * max(each.weight for each in spans)
    )
    for span, concept in sorted(strong, key=lambda pair: pair[0].weight):
        concepts[span.start : span.end] = [concept] * len(concepts[span.start : span.end])
    runs = groupby(zip(text, concepts, strict=False), key=itemgetter(1))
    pieces = [("".join(character for character, _ in run), concept) for concept, run in runs]
    return [*pieces, ("…", None)] if len(text) > CHARACTERS else pieces


def _judged(explanation: Explanation, truth: Mapping[str, Any]) -> Card:
    label, claims = truth.get(explanation.output.concept), explanation.evidence.observations
    return {
        "explanation": explanation.to_dict(),
        "output_right": None if label is None else label == explanation.output.holds,
        "correct": is_correct(explanation, truth),
        "false": [vars(claim) for claim in claims if truth.get(claim.concept) == (not claim.holds)],
    }
