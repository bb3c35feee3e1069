"""List an ontology's unsatisfiable classes, and the axioms that cemap cannot use in full."""

import argparse
import json
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from cemap.cli.reason import a_few, announce, read_aloud
from cemap.progress import Bars, Progress

if TYPE_CHECKING:
    from cemap.logic import Concept, Reasoner

_SLOW_TO_CHECK = 500  # classes
_PROOFS = 3  # shown without --json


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

    from cemap.logic import Observation, Reasoner, limits
    from cemap.logic.answers import gap_lines, gaps_json, justification_json
    from cemap.logic.functional import can_write
    from cemap.logic.reasoning.hermit import unsatisfiable_classes

    ontology = read_aloud(arguments.ontology)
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
    for concept, satisfiable in _satisfiable(reasoner).items():
        if satisfiable is None:
            findings["unknown"].append(ontology.show(concept))
        elif not satisfiable:
            explained = len(findings["unsatisfiable"]) < limits.JUSTIFIED_CLASSES
            proof = reasoner.justify([Observation(concept, True)], None) if explained else None
            justification = proof and justification_json(ontology, proof)
            findings["unsatisfiable"].append({"concept": ontology.show(concept), "justification": justification})
    if arguments.hermit:
        announce("Asking HermiT...")
        theirs = [ontology.show(concept) for concept in unsatisfiable_classes(ontology)]
        findings["hermit"] = {
            "agrees": theirs == [row["concept"] for row in findings["unsatisfiable"]],
            "unsatisfiable": theirs,
            "left_out": [ontology.show(axiom) for axiom in ontology.axioms if not can_write(axiom)],
        }
    print(json.dumps(findings) if arguments.json else "\n".join(_lines(findings, gap_lines(reasoner))))
    return int(bool(findings["unsatisfiable"] or (arguments.hermit and theirs)))


def _satisfiable(reasoner: "Reasoner") -> "dict[Concept, bool | None]":
    """Classes without subclasses go first: one that can have members settles all that lie above it."""
    from cemap.logic import Observation, limits

    ontology, unsettled = reasoner.ontology, 0
    found: dict[Concept, bool | None] = dict.fromkeys(ontology.classes)
    parents = {axiom.operands[1] for axiom in ontology.axioms if axiom.kind == "SubClassOf"}
    with (Bars() if len(found) > _SLOW_TO_CHECK else Progress()).step("Checking", len(found), "classes") as advance:
        for concept in sorted(found, key=parents.__contains__):
            found[concept] = reasoner.consistent([Observation(concept, True)])
            advance(1)
            unsettled += found[concept] is None
            if unsettled == limits.UNSETTLED_CLASSES:
                break
    return found


def _lines(findings: dict[str, Any], gaps: list[str]) -> Iterator[str]:
    yield f"Classes: {findings['classes']}. Logical axioms: {findings['axioms']}."
    if findings["complete"]:
        yield "Every axiom is used in full."
    if not findings["unsatisfiable"]:
        certain = findings["complete"] and not findings["unknown"]
        yield "Every class can have members." if certain else "No class was found to be unsatisfiable."
    # The shortest proofs are nearest to the fault.
    rows = sorted(
        findings["unsatisfiable"],
        key=lambda row: len(row["justification"]["axioms"]) if row["justification"] else math.inf,
    )
    for row in rows[:_PROOFS]:
        yield f"\nUnsatisfiable: {row['concept']}"
        if row["justification"]:
            yield f"  {row['justification']['text']}"
            yield from (f"  axiom: {axiom}" for axiom in row["justification"]["axioms"])
    if rows[_PROOFS:]:
        yield f"\nAlso unsatisfiable: {a_few([row['concept'] for row in rows[_PROOFS:]])}"
    if findings["unknown"]:
        yield f"\nNot settled within the limit on effort: {a_few(findings['unknown'])}"
    if gaps:
        yield "\n" + "\n".join(gaps)
    if hermit := findings["hermit"]:
        found = f"It finds these unsatisfiable: {a_few(hermit['unsatisfiable']) or 'none'}."
        yield (
            "\nHermiT agrees about which classes are unsatisfiable."
            if hermit["agrees"]
            else f"\nHermiT differs. {found}"
        )
        if not hermit["agrees"] and not findings["complete"]:
            yield "  It also draws on the axioms listed above, which cemap does not use in full."
        if hermit["left_out"]:
            yield f"  not given to HermiT: {a_few(hermit['left_out'], 3, '; ')}"
