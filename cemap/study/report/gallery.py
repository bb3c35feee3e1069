"""The examples that a report shows. They are stored, so that writing a report needs neither the stages nor a model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cemap.api.explainer import Explainer
from cemap.bundle.bundle import Bundle, read_bundle
from cemap.errors import CemapError
from cemap.explain.audit import is_correct
from cemap.explain.overlays import overlay, picture_uri, preview
from cemap.formats import read_manifest, write_manifest
from cemap.inputs.batches import prepare
from cemap.networks.inputs import ImageInput
from cemap.study.report.samples import sample_truths, samples_at
from cemap.study.subjects import Subject
from cemap.study.tables import read_rows

FORMAT, VERSION = "cemap-gallery", 1
EXAMPLES, HEAT_MAPS, SURROGATE_EXAMPLES = 8, 3, 4

Card = dict[str, Any]


def gallery_path(run: Path, bundle: str) -> Path:
    return run / "gallery" / f"{Path(bundle).name}.json"


def write_gallery(run: Path, subject: Subject) -> None:
    bundle = read_bundle(run / "bundles" / subject.title.name, subject.network.builder)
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
    own = read_bundle(run / "bundles" / bundle["name"])
    return {"examples": _first_samples(run, own, bundle["complexity"]), "worst": []}


def _first_samples(run: Path, bundle: Bundle, complexity: int | None) -> list[Card]:
    truths = sample_truths(run)
    paths = samples_at(run, complexity)[:EXAMPLES]
    return _cards(bundle, [path.name for path in paths], paths, [truths[path] for path in paths])


def _surrogates(run: Path, bundle: Bundle, complexity: int | None) -> dict[str, Any] | None:
    """A sample of each output, by each method."""
    explainer, paths, methods = Explainer(bundle), samples_at(run, complexity), {}
    for method, surrogate in bundle.surrogates.items():
        told = zip(paths, explainer.explain_batch(paths, method=method), strict=True)
        kinds = {(each.output.concept, each.output.holds): (path, each.text) for path, each in told}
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
    explainer, spec = Explainer(bundle), bundle.network.input
    explanations = explainer.explain_batch(inputs)
    with suppress(CemapError):  # not every network has feature maps
        explanations = explainer.explain_batch(inputs, heat_maps=True) if isinstance(spec, ImageInput) else explanations
    cards = []
    for name, x, truth, explanation in zip(names, inputs, truths, explanations, strict=True):
        prepared: Any = prepare(x, spec)
        label, claims = (
            truth.get(explanation.output.concept),
            explanation.reason.observations if explanation.reason else (),
        )
        false = [claim for claim in claims if truth.get(claim.concept) == (not claim.holds)]
        # A denied concept is nowhere, so it has no picture.
        seen = [claim.concept for claim in claims if claim.holds and claim.concept in (explanation.heat_maps or {})]
        cards.append(
            {
                "name": name,
                **vars(preview(prepared, spec)),
                "heat_maps": {
                    concept: picture_uri(overlay(prepared, (explanation.heat_maps or {})[concept], least=128))
                    for concept in seen[:HEAT_MAPS]
                },
                "explanation": {key: value for key, value in explanation.to_dict().items() if key != "heat_maps"},
                "output_right": None if label is None else label == explanation.output.holds,
                "correct": is_correct(explanation, truth),
                "false": [vars(claim) for claim in false],
            }
        )
    return cards
