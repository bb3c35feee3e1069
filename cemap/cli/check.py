"""List an ontology's unsatisfiable classes, and the axioms that cemap cannot use in full."""

import argparse
import json
from collections.abc import Iterator
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if a class is unsatisfiable, and 2 if the ontology cannot be used at all."
    parser.add_argument("ontology", metavar="ONTOLOGY", help="an OWL file, in any common syntax")
    parser.add_argument("--hermit", action="store_true", help="ask HermiT for a second opinion; needs Java")
    parser.add_argument("--labels", metavar="FILE", help="say for how many of these rows each output can be justified")
    parser.add_argument("--outputs", metavar="A,B", help="the network's output classes, for --labels")
    parser.add_argument(
        "--concepts", metavar="FILE", help="a TOML file of what the columns mean, as in [data.concepts]"
    )
    parser.add_argument("--given", action="append", metavar="EXPRESSION", help="true of every input; may be repeated")
    parser.add_argument("--multilabel", action="store_true", help="several outputs may hold at once")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(arguments: argparse.Namespace) -> int:
    if arguments.labels or arguments.outputs:
        from cemap.cli.check_labels import check_labels

        return check_labels(arguments)

    from cemap.logic import Observation, Reasoner, limits, read_ontology
    from cemap.logic.answers import gap_lines, gaps_json, justification_json
    from cemap.logic.functional import can_write
    from cemap.logic.reasoning.hermit import unsatisfiable_classes

    ontology = read_ontology(arguments.ontology)
    reasoner = Reasoner(ontology)
    findings: dict[str, Any] = {
        "classes": len(ontology.classes),
        "axioms": len(ontology.axioms),
        "complete": reasoner.complete,
        "unsatisfiable": [],
        "unknown": [],
        **gaps_json(reasoner),
        "hermit": None,
    }
    for concept in ontology.classes:
        given_up = len(findings["unknown"]) >= limits.UNSETTLED_CLASSES
        satisfiable = None if given_up else reasoner.consistent([Observation(concept, True)])
        if satisfiable is None:
            findings["unknown"].append(ontology.show(concept))
        elif not satisfiable:
            explained = len(findings["unsatisfiable"]) < limits.JUSTIFIED_CLASSES
            proof = reasoner.justify([Observation(concept, True)], None) if explained else None
            justification = proof and justification_json(ontology, proof)
            findings["unsatisfiable"].append({"concept": ontology.show(concept), "justification": justification})
    if arguments.hermit:
        theirs = [ontology.show(concept) for concept in unsatisfiable_classes(ontology)]
        findings["hermit"] = {
            "agrees": theirs == [row["concept"] for row in findings["unsatisfiable"]],
            "unsatisfiable": theirs,
            "left_out": [ontology.show(axiom) for axiom in ontology.axioms if not can_write(axiom)],
        }
    print(json.dumps(findings) if arguments.json else "\n".join(_lines(findings, gap_lines(reasoner))))
    return int(bool(findings["unsatisfiable"] or (arguments.hermit and theirs)))


def _lines(findings: dict[str, Any], gaps: list[str]) -> Iterator[str]:
    yield f"Classes: {findings['classes']}. Logical axioms: {findings['axioms']}."
    if findings["complete"]:
        yield "Every axiom is used in full."
    if not findings["unsatisfiable"]:
        certain = findings["complete"] and not findings["unknown"]
        yield "Every class can have members." if certain else "No class was found to be unsatisfiable."
    for row in findings["unsatisfiable"]:
        yield f"\nUnsatisfiable: {row['concept']}"
        if row["justification"]:
            yield f"  {row['justification']['text']}"
            yield from (f"  axiom: {axiom}" for axiom in row["justification"]["axioms"])
    if findings["unknown"]:
        yield f"\nNot settled within the limit on effort: {', '.join(findings['unknown'])}"
    if gaps:
        yield "\n" + "\n".join(gaps)
    if hermit := findings["hermit"]:
        found = f"It finds these unsatisfiable: {', '.join(hermit['unsatisfiable']) or 'none'}."
        yield (
            "\nHermiT agrees about which classes are unsatisfiable."
            if hermit["agrees"]
            else f"\nHermiT differs. {found}"
        )
        if not hermit["agrees"] and not findings["complete"]:
            yield "  It also draws on the axioms listed above, which cemap does not use in full."
        yield from (f"  not given to HermiT: {axiom}" for axiom in hermit["left_out"])
