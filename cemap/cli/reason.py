"""Ask what follows from an ontology and some observations, and why."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cemap.errors import CemapError
from cemap.progress import is_watched

if TYPE_CHECKING:
    from cemap.logic import Ontology, Reasoner
    from cemap.logic.answers import Answer, Question

_MOST_JUSTIFICATIONS = 100
_SLOW_TO_READ = 200_000  # bytes
_AT_STAKE = {
    **dict.fromkeys(("entailed", "refuted"), "the proof is valid, but a contradiction may have gone unnoticed"),
    "inconsistent": "the verdict is certain, but there may be other reasons for it",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'For example: cemap reason FILE --target Cafe --holds "has some Statue"'
    parser.add_argument("ontology", metavar="ONTOLOGY", help="an OWL file, in any common syntax")
    question = parser.add_mutually_exclusive_group(required=True)
    question.add_argument("--target", metavar="EXPR", help="the class, or Manchester expression, to ask about")
    question.add_argument("--cases", metavar="FILE", help="answer a JSON Lines file of questions; - for standard input")
    for flag, holds in (("--holds", True), ("--fails", False)):
        parser.add_argument(
            flag,
            metavar="EXPR",
            dest="observations",
            action="append",
            type=partial(_observed, holds),
            help=f"an expression observed to be {str(holds).lower()}; may be repeated",
        )
    parser.add_argument(
        "--close",
        metavar="CLASS",
        action="append",
        default=[],
        help="assume that this class has no other kinds than its subclasses; may be repeated",
    )
    parser.add_argument("--justifications", metavar="N", type=int, help="give the N shortest instead of one")
    parser.add_argument("--hermit", action="store_true", help="take the verdict from HermiT; needs Java")
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")


def _observed(holds: bool, text: str) -> tuple[str, bool]:
    return text, holds


def run(arguments: argparse.Namespace) -> None:
    from cemap.logic import Observation, Reasoner
    from cemap.logic.answers import answer, answer_with_hermit, gaps_json

    most = arguments.justifications
    if most is not None and not 1 <= most <= _MOST_JUSTIFICATIONS:
        raise CemapError(f"--justifications is {most}. Give a number from 1 to {_MOST_JUSTIFICATIONS}.")
    if arguments.cases is not None and arguments.observations:
        raise CemapError("--holds and --fails go with --target. With --cases, put the observations in the file.")
    ontology = read_aloud(arguments.ontology)
    reasoner = Reasoner(ontology, [ontology.parse(name) for name in arguments.close])
    ask = answer_with_hermit if arguments.hermit else answer
    if arguments.hermit:
        announce("Asking HermiT...")
    if arguments.cases is not None:
        _answer_cases(reasoner, arguments.cases, partial(ask, reasoner, most=most))
        return
    observations = [Observation(ontology.parse(text), holds) for text, holds in arguments.observations or ()]
    question = observations, ontology.parse(arguments.target)
    result = ask(reasoner, question, most or 1)
    if arguments.json:
        print(json.dumps(result | gaps_json(reasoner)))
    else:
        print("\n".join([*_lines(ontology, question, result, most is not None), *_caveats(reasoner, question, result)]))


def read_aloud(name: str) -> "Ontology":
    from cemap.logic import read_ontology

    if Path(name).is_file() and Path(name).stat().st_size > _SLOW_TO_READ:
        announce(f"Reading {name}...")
    return read_ontology(name)


def announce(work: str) -> None:
    if is_watched():
        print(work, file=sys.stderr)


def _answer_cases(reasoner: "Reasoner", name: str, ask: "Callable[[Question], Answer]") -> None:
    from cemap.logic.answers import answer_cases, gap_lines

    try:
        lines = open(sys.stdin.fileno() if name == "-" else name, encoding="utf-8-sig", closefd=name != "-")  # noqa: SIM115
    except OSError as error:
        raise CemapError(f"Cannot open the cases file {name}: {error.strerror}. Check the path.") from error
    for line in gap_lines(reasoner):
        print(line, file=sys.stderr)
    with lines:
        try:
            for result in answer_cases(reasoner.ontology, lines, name, ask):
                print(json.dumps(result), flush=name == "-")
        except UnicodeDecodeError as error:
            raise CemapError(f"{name} is not UTF-8 text. Save it as UTF-8, with one JSON case on each line.") from error


def _lines(ontology: "Ontology", question: "Question", result: "Answer", searched: bool) -> Iterator[str]:
    from cemap.logic import Observation, phrase

    observations, target = question

    def said(concept: Any, holds: bool = True) -> str:
        return f"it {phrase(ontology, Observation(concept, holds))}"

    def flagged(observation: dict[str, Any]) -> str:
        return f"{'holds' if observation['holds'] else 'fails'}: {observation['concept']}"

    grounds = "the observations" if result["complete"] else "the observations and the axioms that cemap can use"
    advice = "fewer observations, or --hermit" if len(observations) > 1 else "--hermit"
    meanings = {
        "entailed": said(target),
        "refuted": said(target, False),
        "undetermined": f"{grounds} do not settle whether {said(target)}",
        "inconsistent": "the observations cannot all be true",
        "unknown": f"the question is past the limit on effort; try {advice}",
    }
    yield f"{result['verdict']}: {meanings[result['verdict']]}"
    if "hermit" in result and not result["hermit"]["agrees"]:
        yield "\nThis is HermiT's verdict. cemap does not reach it, so it comes without a justification."
        return
    for justification in result["justifications"]:
        yield f"\n{justification['text']}"
        yield from (f"  {flagged(observation)}" for observation in justification["observations"])
        for axiom in justification["axioms"]:
            yield f"  {'assumed' if axiom in justification['assumptions'] else 'axiom'}: {axiom}"
    if result["verdict"] not in ("undetermined", "unknown") and not result["justifications"]:
        yield "\nThe verdict is certain, but finding a minimal justification is past the limit on effort."
    if searched and result["justifications"] and not result["exhaustive"]:
        yield "\nThere may be more justifications."
    if result["why_not"]:
        yield "\nIt would follow after any one of these changes to the observations:"
        for change in result["why_not"]:
            english = ", and ".join(said(ontology.parse(one["concept"]), one["holds"]) for one in change)
            yield f"  {english}  [{'; '.join(map(flagged, change))}]"
    elif result["verdict"] == "undetermined":
        yield "\nNo other observations were found from which it would follow."
    if "hermit" in result:
        yield "\nHermiT agrees."


def _caveats(reasoner: "Reasoner", question: "Question", result: "Answer") -> Iterator[str]:
    from cemap.logic.answers import concepts_in, gap_lines

    if not result["complete"]:
        yield f"\nThe reasoning is not complete: {_AT_STAKE.get(result['verdict'], 'a proof may have been missed')}."
        if "hermit" in result:
            yield f"HermiT cannot use: {a_few(result['hermit']['left_out'], 3, '; ')}"
        else:
            yield from gap_lines(reasoner, concepts_in(question))


def a_few(items: list[str], most: int = 10, separator: str = ", ") -> str:
    rest = f", and {len(items) - most:,} more, which --json lists" if len(items) > most else ""
    return separator.join(items[:most]) + rest
