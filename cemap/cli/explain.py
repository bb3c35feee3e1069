"""Explain a network's output for each input."""

import argparse
import json
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cemap.errors import CemapError

if TYPE_CHECKING:
    from cemap.bundle.bundle import Bundle
    from cemap.networks.inputs import Input

HIGHLIGHTS = 3  # that are printed for a concept
AGENT_STEPS = 6  # to show that nothing was more urgent can take dozens

Wording = Callable[[str, bool], str]  # of a concept, and whether it holds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", metavar="BUNDLE", help="a folder under a run's bundles/")
    files = "an image; a .txt, .npy, .npz or .json file; or a .csv or .parquet file of texts or rows"
    # With nargs="*", argparse would refuse an input that comes after an option.
    parser.add_argument("inputs", type=Path, nargs="+", default=[], metavar="INPUT", help=files).required = False
    parser.add_argument("--text", action="append", default=[], help="a text to explain; may be repeated")
    parser.add_argument(
        "--what-if", action="append", metavar="COLUMN=VALUE", help="also give the scores expected with this label"
    )
    parser.add_argument("--output", metavar="CLASS", help="the output to explain; default: the highest-scoring one")
    parser.add_argument("--why-not", metavar="CLASS", help="also say why this class or action was not chosen")
    parser.add_argument("--legal", action="append", metavar="A,B", help="the actions that are allowed")
    parser.add_argument("--labels", type=Path, metavar="FILE", help="an agent's true states, to account for mistakes")
    parser.add_argument("--explored", metavar="ACTION", help="the action that an agent took at random")
    parser.add_argument("--method", help="ontology (the default), soft_tree, grey_box or action_influence")
    parser.add_argument(
        "--heat-maps", type=Path, metavar="DIR", help="draw where each cited concept is, or the soft tree"
    )
    add_model_argument(parser)
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each input")


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="MODULE:FACTORY", help="builds the model, for a bundle of your own model")
    parser.add_argument(
        "--preprocess", metavar="MODULE:NAME", help="prepares the inputs, if fit was given code for that"
    )


def run(arguments: argparse.Namespace) -> None:
    from cemap.api.explainer import Explainer
    from cemap.bundle.bundle import open_bundle
    from cemap.explain.overlays import write_overlays
    from cemap.inputs.rows import Rows

    if not (arguments.inputs or arguments.text):
        raise CemapError("Give an INPUT to explain, or --text.")
    changes = dict(map(_change, arguments.what_if or ()))
    bundle = open_bundle(arguments.bundle, arguments.model, arguments.preprocess)
    explainer, spec = Explainer(bundle), bundle.network.input
    given = list(_given(arguments.inputs, arguments.text, spec))
    xs = Rows(lambda row: given[row].x, range(len(given)), [each.title for each in given])
    explanations = explainer.explain_batch(
        xs,
        output=arguments.output,
        why_not=arguments.why_not,
        legal=",".join(arguments.legal) if arguments.legal else None,
        method=arguments.method,
        heat_maps=bool(arguments.heat_maps),
        truth=_true_states(arguments.labels, bundle, arguments.inputs) if arguments.labels else None,
        explored=arguments.explored,
    )
    expected = explainer.what_if(xs, changes).tolist() if changes else None
    are_distinct = len({each.stem for each in given}) == len(given)
    for index, (each, explanation) in enumerate(zip(given, explanations, strict=True)):
        stem = each.stem if are_distinct else f"{index + 1}-{each.stem}"
        pictures = write_overlays(each.x, spec, explanation, arguments.heat_maps, stem)
        found = explanation.to_dict()
        if expected:
            found["what_if"] = dict(zip(bundle.network.outputs.concepts, expected[index], strict=True))
        if arguments.json:
            print(json.dumps(each.source | found))
            continue
        print(end="\n" if index else "")
        print_explanation(each.title, found, proof=True, say=wording(bundle))
        for concept, spans in (found.get("highlights") or {}).items():
            _print_highlights(concept, spans, spec.text(spec.prepare(each.x)) or "")
        if expected:
            scores = ", ".join(f"{name} {score:.2f}" for name, score in found["what_if"].items())
            _print_wrapped(f"With {' and '.join(arguments.what_if)}, the scores expected are: {scores}.")
        print(*(f"  Wrote {picture}\n" for picture in pictures), sep="", end="")


class _Given(NamedTuple):
    x: Any
    title: str
    stem: str  # for the names of its pictures
    source: dict[str, Any]  # for its JSON


def _given(paths: Sequence[Path], texts: Sequence[str], spec: "Input") -> Iterator[_Given]:
    from cemap.inputs.batches import listed
    from cemap.inputs.sheets import is_sheet

    if texts and spec.form != "text":
        raise CemapError("This bundle's network does not read text. Give a file in place of --text.")
    for path in paths:
        if not (is_sheet(path) and spec.form in ("text", "table")):
            yield _Given(path, str(path), path.stem, {"file": str(path)})
            continue
        if not len(rows := listed(path, spec)):
            raise CemapError(f"{path} has no rows below its heading.")
        for row, x in enumerate(rows):
            yield _Given(x, f"{path}, row {row}", path.stem, {"file": str(path), "row": row})
    for text in texts:
        yield _Given(text, repr(text[:60] + "…" * (len(text) > 60)), "text", {"input": text})


def _change(argument: str) -> tuple[str, str]:
    column, equals, value = argument.partition("=")
    if not equals:
        raise CemapError(f"--what-if takes a column of the labels and a value, as in service=Negative, not {argument}.")
    return column.strip(), value.strip()


def _print_highlights(concept: str, spans: Sequence[Mapping[str, Any]], text: str) -> None:
    strongest = sorted(spans, key=lambda span: -span["weight"])[:HIGHLIGHTS]
    if words := [repr(text[span["start"] : span["end"]]) for span in strongest]:
        _print_wrapped(f"{concept} is read from {', '.join(words)}")


def _true_states(labels: Path, bundle: "Bundle", inputs: Sequence[Path]) -> list[dict[str, float]]:
    from cemap.labels import read_labels

    outputs = bundle.network.outputs.concepts
    table = read_labels(labels, bundle.ontology, outputs=outputs, names=inputs, origin=bundle.origin, actions=True)
    return [{name: column[row] for name, column in table.columns.items()} for row in range(len(inputs))]


def wording(bundle: "Bundle") -> Wording:
    """An agent's classes have names that are not meant to be read, so they are put into words."""
    from cemap.explain.agents.wording import readable

    is_agent = bundle.network.outputs.kind == "action" and bundle.mappers
    return partial(readable, bundle.ontology) if is_agent else _as_written


def _as_written(concept: str, holds: bool) -> str:
    return concept if holds else f"not ({concept})" if " " in concept else f"not {concept}"


def print_explanation(path: object, explanation: Mapping[str, Any], *, proof: bool, say: Wording = _as_written) -> None:
    def show(claim: Mapping[str, Any]) -> str:
        return f"{say(claim['concept'], claim['holds'])} ({claim['probability']:.2f})"

    output = explanation["output"]
    heading = f"{path}: {say(output['concept'], output['holds'])} (score {output['score']:.2f})"
    if not (verdict := explanation.get("verdict")):  # from a surrogate
        print(f"{heading}, by {explanation['method']}")
        _print_wrapped(explanation["text"])
        _print_contrast(explanation, say)
        return
    reasons = explanation["opposing" if verdict == "contradicted" else "justifications"]
    belief = f", belief {reasons[0]['belief']:.2f}" if reasons else ""
    print(f"{heading}, {verdict}{belief}")
    _print_wrapped(explanation["text"])
    if not proof:
        return
    for reason in reasons[:1]:
        for claim in reason["observations"]:
            print(f"    seen   {show(claim)}")
        if "decision" not in explanation:
            print(*(f"    axiom  {axiom}\n" for axiom in reason["axioms"]), sep="", end="")
            continue
        if hidden := len(reason["steps"][:-AGENT_STEPS]):
            print(f"    step   ({hidden} more, which --json lists)")
        for step in reason["steps"][hidden:]:
            print(f"    step   {step['text']}")
    _print_contrast(explanation, say)
    if change := (explanation.get("contrast") or explanation)["change"]:
        _print_wrapped(change["text"])
    for conflict in explanation["conflicts"]:
        print(f"  These cannot all be true: {', '.join(map(show, conflict['observations']))}")
    for warning in explanation.get("warnings") or ():
        _print_wrapped(warning)
    if not explanation["complete"]:
        print("  The reasoner left some axioms out, so a reason may have been missed. `cemap check` lists them.")


def _print_contrast(explanation: Mapping[str, Any], say: Wording) -> None:
    if contrast := explanation.get("contrast"):
        _print_wrapped(f"Why not {say(contrast['concept'], True)}? {contrast['text']}")


def _print_wrapped(text: str) -> None:
    print(textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="  "))
