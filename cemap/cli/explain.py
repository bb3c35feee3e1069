"""Explain a network's output for each input."""

import argparse
import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cemap.explain.explanation import Claim, Explanation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", type=Path, metavar="BUNDLE", help="a folder under a run's bundles/")
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help="an image file")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each input")


def run(arguments: argparse.Namespace) -> None:
    from cemap.explain.explainer import load

    explanations = load(arguments.bundle).explain_batch(arguments.inputs)
    for index, (path, explanation) in enumerate(zip(arguments.inputs, explanations, strict=True)):
        if arguments.json:
            print(json.dumps({"file": str(path), **explanation.to_dict()}))
        else:
            print(end="\n" if index else "")
            print_explanation(path, explanation, proof=True)


def print_explanation(path: Path, explanation: "Explanation", *, proof: bool) -> None:
    output = explanation.output
    reasons = explanation.opposing if explanation.verdict == "contradicted" else explanation.justifications
    belief = f", belief {reasons[0].belief:.2f}" if reasons else ""
    said = output.concept if output.holds else f"not {output.concept}"
    print(f"{path}: {said} (score {output.score:.2f}), {explanation.verdict}{belief}")
    print(textwrap.fill(explanation.text, 100, initial_indent="  ", subsequent_indent="  "))
    if not proof:
        return
    for reason in reasons[:1]:
        for claim in reason.observations:
            print(f"    seen   {_show(claim)}")
        for axiom in reason.axioms:
            print(f"    axiom  {axiom}")
    for conflict in explanation.conflicts:
        print(f"  These cannot all be true: {', '.join(map(_show, conflict.observations))}")
    if not explanation.complete:
        print("  The reasoner left some axioms out, so a reason may have been missed. `cemap check` lists them.")


def _show(claim: "Claim") -> str:
    return f"{claim.concept if claim.holds else f'not ({claim.concept})'} ({claim.probability:.2f})"
