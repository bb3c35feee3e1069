"""One reasoning question and its answer, in the JSON shapes of `cemap reason`."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TextIO

from pydantic import BaseModel, StrictBool, ValidationError

from cemap.errors import CemapError
from cemap.logic import limits
from cemap.logic.justification import Justification
from cemap.logic.ontology import Ontology
from cemap.logic.reasoning import hermit
from cemap.logic.reasoning.coverage import Gap, unsupported
from cemap.logic.reasoning.reasoner import Reasoner, verdict_of
from cemap.logic.syntax import Concept, Not, Observation, asserted

Question = tuple[list[Observation], Concept]
Answer = dict[str, Any]

_EXAMPLES = 3  # of the axioms that are left out, and of those used in part
_AXIOM_CHARACTERS = 110
_SHAPE = '{"observations": [{"concept": "has some Car", "holds": true}], "target": "Commercial"}'


class _Observed(BaseModel):
    concept: str
    holds: StrictBool


class _Case(BaseModel):
    observations: list[_Observed]
    target: str


def answer_cases(ontology: Ontology, lines: TextIO, name: str, ask: Callable[[Question], Answer]) -> Iterator[Answer]:
    """One answer for each line that is not blank. Lines are read as they are needed."""
    blank = True
    for number, line in enumerate(iter(lambda: lines.readline(limits.CASE_CHARACTERS + 1), ""), 1):
        try:
            if len(line) > limits.CASE_CHARACTERS:
                raise CemapError(f"a line may have {limits.CASE_CHARACTERS:,} characters. Put each case on its own.")
            if line.strip():
                blank = False
                yield ask(_question(ontology, line))
        except CemapError as error:
            raise CemapError(f"{name}, line {number}: {error}") from error
    if blank:
        raise CemapError(f"{name} holds no cases. Write one on each line, as in {_SHAPE}")


def _question(ontology: Ontology, line: str) -> Question:
    try:
        case = _Case.model_validate_json(line)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join(
            filter(None, (".".join(map(str, problem["loc"])), re.sub(r"line \d+ col", "col", problem["msg"])))
        )
        raise CemapError(f"{cause}. Write each case on one line, as in {_SHAPE}") from error
    observations = [Observation(ontology.parse(one.concept), one.holds) for one in case.observations]
    return observations, ontology.parse(case.target)


def answer(reasoner: Reasoner, question: Question, most: int | None = None) -> Answer:
    """With `most`, searches for the best few justifications instead of stopping at the first."""
    (observations, target), ontology = question, reasoner.ontology
    verdict = reasoner.verdict(observations, target)
    justifications: list[Justification] = []
    may_be_more = verdict != "undetermined"
    if verdict in ("entailed", "refuted", "inconsistent"):
        conclusion = None if verdict == "inconsistent" else Observation(target, verdict == "entailed")
        if most is not None:
            justifications, may_be_more = reasoner.justifications(observations, conclusion, most)
        if not justifications and (first := reasoner.justify(observations, conclusion)):
            justifications = [first]
    changes = reasoner.why_not(observations, target) if verdict == "undetermined" else []
    return {
        "verdict": verdict,
        "complete": reasoner.complete_for(concepts_in(question)),
        "justifications": [justification_json(ontology, justification) for justification in justifications],
        "exhaustive": not may_be_more,
        "why_not": [_observations_json(ontology, change) for change in changes],
    }


def answer_with_hermit(reasoner: Reasoner, question: Question, most: int | None = None) -> Answer:
    """HermiT's verdict. It gives no justifications, so there are some only where cemap reaches the same verdict."""
    (observations, target), concepts = question, concepts_in(question)
    ours = None if unsupported(concepts) else answer(reasoner, question, most)
    assumed = tuple(axiom for axiom in reasoner.coverage.used if axiom.assumed)
    ontology = replace(reasoner.ontology, axioms=reasoner.ontology.axioms + assumed)
    cases = [[*map(asserted, observations), side] for side in (target, Not(target))]
    verdict = verdict_of(*hermit.possible(ontology, cases, reuse=reasoner.coverage.is_brief))
    withheld = [gap.axiom for gap in reasoner.gaps_for(concepts) if not hermit.can_use(gap.axiom)]
    agrees = ours is not None and ours["verdict"] == verdict
    bare = {"verdict": verdict, "complete": False, "justifications": [], "exhaustive": False, "why_not": []}
    opinion = {"agrees": agrees, "left_out": [ontology.show(axiom) for axiom in withheld]}
    return (ours if ours and agrees else bare) | {"complete": not withheld, "hermit": opinion}


def concepts_in(question: Question) -> list[Concept]:
    observations, target = question
    return [target, *(observation.concept for observation in observations)]


def justification_json(ontology: Ontology, justification: Justification) -> dict[str, Any]:
    return {
        "observations": _observations_json(ontology, justification.observations),
        "axioms": list(justification.axioms),
        "assumptions": list(justification.assumptions),
        "text": justification.text,
    }


def gaps_json(reasoner: Reasoner) -> dict[str, list[dict[str, str]]]:
    def rows(gaps: Iterable[Gap]) -> list[dict[str, str]]:
        return [{"axiom": reasoner.ontology.show(gap.axiom), "reason": gap.reason} for gap in gaps]

    return {"left_out": rows(reasoner.coverage.left_out), "partly_used": rows(reasoner.coverage.partly_used)}


def gap_lines(reasoner: Reasoner, concepts: Sequence[Concept] | None = None) -> list[str]:
    """Counts and a few examples: of all the gaps, or of those that can bear on these concepts."""
    coverage = reasoner.coverage
    gaps = [*coverage.left_out, *coverage.partly_used] if concepts is None else list(reasoner.gaps_for(concepts))
    left_out = set(coverage.left_out)
    lines = [] if reasoner.known_consistent else ["The ontology's own consistency is past the limit on effort."]
    for heading, some in (
        ("Left out, as outside the supported logic:", [gap for gap in gaps if gap in left_out]),
        ("Used, but some of their consequences may be missed:", [gap for gap in gaps if gap not in left_out]),
    ):
        first_of_each_reason = {gap.reason: gap for gap in reversed(some)}
        examples = sorted(some, key=lambda gap: first_of_each_reason[gap.reason] is not gap)[:_EXAMPLES]
        lines += [heading] if some else []
        for gap in examples:
            shown = textwrap.shorten(reasoner.ontology.show(gap.axiom), _AXIOM_CHARACTERS, placeholder=" ...")
            lines.append(f"  {shown}  [{gap.reason}]")
        if len(some) > len(examples):
            lines.append(f"  and {len(some) - len(examples):,} more, which `cemap check --json` lists")
    if concepts is not None and (reason := coverage.approximates(concepts)):
        lines.append(f"The question involves {reason}.")
    return lines


def _observations_json(ontology: Ontology, observations: Sequence[Observation]) -> list[dict[str, Any]]:
    return [{"concept": ontology.show(one.concept), "holds": one.holds} for one in observations]
