"""One reasoning question and its answer, in the JSON shapes of `cemap reason`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

from pydantic import BaseModel, StrictBool, ValidationError

from cemap.errors import CemapError
from cemap.logic import limits
from cemap.logic.justification import Justification
from cemap.logic.ontology import Ontology
from cemap.logic.reasoning.coverage import Gap
from cemap.logic.reasoning.reasoner import Reasoner
from cemap.logic.syntax import Concept, Observation

Question = tuple[list[Observation], Concept]

_SHAPE = '{"observations": [{"concept": "has some Car", "holds": true}], "target": "Commercial"}'


class _Observed(BaseModel):
    concept: str
    holds: StrictBool


class _Case(BaseModel):
    observations: list[_Observed]
    target: str


def answer_cases(reasoner: Reasoner, lines: TextIO, name: str, most: int | None) -> Iterator[dict[str, Any]]:
    """One answer for each line that is not blank. Lines are read as they are needed."""
    blank = True
    for number, line in enumerate(iter(lambda: lines.readline(limits.CASE_CHARACTERS + 1), ""), 1):
        try:
            if len(line) > limits.CASE_CHARACTERS:
                raise CemapError(f"a line may have {limits.CASE_CHARACTERS:,} characters. Put each case on its own.")
            if line.strip():
                blank = False
                yield answer(reasoner, _question(reasoner.ontology, line), most)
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


def answer(reasoner: Reasoner, question: Question, most: int | None = None) -> dict[str, Any]:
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
        "complete": reasoner.complete_for([target, *(observation.concept for observation in observations)]),
        "justifications": [justification_json(ontology, justification) for justification in justifications],
        "exhaustive": not may_be_more,
        "why_not": [_observations_json(ontology, change) for change in changes],
    }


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


def gap_lines(reasoner: Reasoner) -> list[str]:
    headings = {
        "left_out": "Left out, as outside the supported logic:",
        "partly_used": "Used, but some of their consequences may be missed:",
    }
    lines = [] if reasoner.known_consistent else ["The ontology's own consistency is past the limit on effort."]
    for key, rows in gaps_json(reasoner).items():
        if rows:
            lines += [headings[key], *(f"  {row['axiom']}  [{row['reason']}]" for row in rows)]
    return lines


def _observations_json(ontology: Ontology, observations: Sequence[Observation]) -> list[dict[str, Any]]:
    return [{"concept": ontology.show(one.concept), "holds": one.holds} for one in observations]
