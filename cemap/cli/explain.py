"""Explain a network's output for each input."""

import argparse
import json
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cemap.bundle.bundle import Bundle

AGENT_AXIOMS = 6  # to show that nothing was more urgent can take dozens


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", metavar="BUNDLE", help="a folder under a run's bundles/")
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help="an image, or a .npy, .npz or .json file")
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


def run(arguments: argparse.Namespace) -> None:
    from cemap.api.explainer import Explainer
    from cemap.bundle.bundle import open_bundle
    from cemap.explain.overlays import write_overlays

    bundle = open_bundle(arguments.bundle, arguments.model)
    explanations = Explainer(bundle).explain_batch(
        arguments.inputs,
        output=arguments.output,
        why_not=arguments.why_not,
        legal=",".join(arguments.legal) if arguments.legal else None,
        method=arguments.method,
        heat_maps=bool(arguments.heat_maps),
        truth=_true_states(arguments.labels, bundle, arguments.inputs) if arguments.labels else None,
        explored=arguments.explored,
    )
    stems = [path.stem for path in arguments.inputs]
    for index, (path, explanation) in enumerate(zip(arguments.inputs, explanations, strict=True)):
        stem = path.stem if len(set(stems)) == len(stems) else f"{index + 1}-{path.stem}"
        pictures = write_overlays(path, bundle.network.input, explanation, arguments.heat_maps, stem)
        if arguments.json:
            print(json.dumps({"file": str(path), **explanation.to_dict()}))
        else:
            print(end="\n" if index else "")
            print_explanation(path, explanation.to_dict(), proof=True)
            print(*(f"  Wrote {picture}\n" for picture in pictures), sep="", end="")


def _true_states(labels: Path, bundle: "Bundle", inputs: Sequence[Path]) -> list[dict[str, float]]:
    from cemap.labels import read_labels

    outputs, remembered = bundle.network.outputs.concepts, bundle.origin.get("columns")
    table = read_labels(labels, bundle.ontology, outputs=outputs, names=inputs, remembered=remembered)
    return [{name: column[row] for name, column in table.columns.items()} for row in range(len(inputs))]


def print_explanation(path: object, explanation: Mapping[str, Any], *, proof: bool) -> None:
    output = explanation["output"]
    heading = f"{path}: {'not ' * (not output['holds'])}{output['concept']} (score {output['score']:.2f})"
    if not (verdict := explanation.get("verdict")):  # from a surrogate
        print(f"{heading}, by {explanation['method']}")
        _print_wrapped(explanation["text"])
        _print_contrast(explanation)
        return
    reasons = explanation["opposing" if verdict == "contradicted" else "justifications"]
    belief = f", belief {reasons[0]['belief']:.2f}" if reasons else ""
    print(f"{heading}, {verdict}{belief}")
    _print_wrapped(explanation["text"])
    if not proof:
        return
    for reason in reasons[:1]:
        for claim in reason["observations"]:
            print(f"    seen   {_show(claim)}")
        hidden = max(0, len(reason["axioms"]) - AGENT_AXIOMS) if "decision" in explanation else 0
        if hidden:
            print(f"    axiom  ({hidden} more, which --json lists)")
        for axiom in reason["axioms"][hidden:]:
            print(f"    axiom  {axiom}")
    _print_contrast(explanation)
    if change := (explanation.get("contrast") or explanation)["change"]:
        _print_wrapped(change["text"])
    for conflict in explanation["conflicts"]:
        print(f"  These cannot all be true: {', '.join(map(_show, conflict['observations']))}")
    if not explanation["complete"]:
        print("  The reasoner left some axioms out, so a reason may have been missed. `cemap check` lists them.")


def _print_contrast(explanation: Mapping[str, Any]) -> None:
    if contrast := explanation.get("contrast"):
        _print_wrapped(f"Why not {contrast['concept']}? {contrast['text']}")


def _print_wrapped(text: str) -> None:
    print(textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="  "))


def _show(claim: Mapping[str, Any]) -> str:
    concept = claim["concept"] if claim["holds"] else f"not ({claim['concept']})"
    return f"{concept} ({claim['probability']:.2f})"
