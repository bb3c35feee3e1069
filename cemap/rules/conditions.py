"""Conditions on a state's variables, in a notation that people can read, edit and have read back."""

import math
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cemap.errors import CemapError

Variables = Mapping[str, np.ndarray]  # a column of numbers for each name, with a row for each state

MAX_CHARACTERS = 10_000
EXAMPLES = "`pole angle above 0.05`, `pole angle + 0.3 × pole spin at most 0` or `cell in {0, 4}`"
_COMPARISONS = {"above": operator.gt, "below": operator.lt, "at least": operator.ge, "at most": operator.le}
OPPOSITES = {"above": "at most", "at most": "above", "below": "at least", "at least": "below"}
_SYMBOLS = {">=": "at least", "≥": "at least", "<=": "at most", "≤": "at most", ">": "above", "<": "below"}
_NUMBER = r"(?:\d++(?:\.\d*+)?|\.\d++)(?:e[+-]?\d+)?"
_THRESHOLD = re.compile(rf"(.+?) ?(?:\bis )?(\b(?:{'|'.join(_COMPARISONS)})\b|{'|'.join(_SYMBOLS)}) ?([+-]?{_NUMBER})")
_MEMBERSHIP = re.compile(
    r"(.+?) ?(?:\bis )?(?:\bin ?\{ ?(-?\d{1,15}(?: ?, ?-?\d{1,15})*) ?\}|(?:\bequal to|==?) ?(-?\d{1,15}))"
)
_BOUND = re.compile(rf"(.+) ({'|'.join(_COMPARISONS)}) ([+-]?{_NUMBER})")
_TERM = re.compile(rf" ?([+-]?) ?(?:({_NUMBER}) ?[×*] ?)?([^+\-×*]+)")


@dataclass(frozen=True)
class Threshold:
    """A weighted sum of variables, compared with a bound."""

    terms: tuple[tuple[str, float], ...]
    bound: float
    comparison: str = "above"

    def __call__(self, variables: Variables) -> np.ndarray:
        return _COMPARISONS[self.comparison](weighted_sum(self.terms, variables), self.bound)

    def say(self, holds: bool = True) -> str:
        terms = [
            f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{_show(abs(weight))}×'}{name}"
            for name, weight in self.terms
        ]
        comparison = self.comparison if holds else OPPOSITES[self.comparison]
        return f"{' '.join(terms).removeprefix('+ ')} {comparison} {_show(self.bound)}"


@dataclass(frozen=True)
class Membership:
    variable: str
    values: tuple[int, ...]

    def __call__(self, variables: Variables) -> np.ndarray:
        return np.isin(variables[self.variable], self.values)

    def say(self, holds: bool = True) -> str:
        listed = ", ".join(map(str, self.values))
        test = f"equal to {listed}" if len(self.values) == 1 else f"in {{{listed}}}"
        return f"{self.variable} {'' if holds else 'not '}{test}"


Condition = Threshold | Membership


def weighted_sum(terms: Sequence[tuple[str, float]], variables: Variables) -> np.ndarray:
    return np.sum([weight * variables[name] for name, weight in terms], axis=0)


def tightest(phrases: Sequence[str]) -> list[str]:
    """Bounds on one quantity become one phrase, without those that a tighter one implies. Other phrases stay."""
    bounds: dict[str, list[re.Match[str]]] = {}
    for phrase in phrases:
        match = _BOUND.fullmatch(phrase)
        bounds.setdefault(match[1] if match else phrase, []).extend([match] if match else [])

    def limits(matches: Sequence[re.Match[str]]) -> str:
        lower = [each for each in matches if each[2] in ("above", "at least")]
        upper = [each for each in matches if each not in lower]
        kept = (
            max(lower, key=lambda each: (float(each[3]), each[2] == "above"), default=None),
            min(upper, key=lambda each: (float(each[3]), each[2] == "at most"), default=None),
        )
        return " but ".join(f"{each[2]} {each[3]}" for each in kept if each)

    return [f"{quantity} {limits(matches)}".strip() for quantity, matches in bounds.items()]


def spelling(name: str) -> str:
    """Letter case, underscores and runs of spaces do not tell names apart."""
    return " ".join(name.replace("_", " ").casefold().split())


def parse_condition(text: str, names: Sequence[str]) -> Condition:
    if len(text) > MAX_CHARACTERS:
        raise CemapError(f"a condition may have {MAX_CHARACTERS:,} characters.")
    known = {spelling(name): name for name in names}

    def variable(name: str) -> str:
        if name.strip() not in known:
            raise CemapError(f"`{name.strip()}` is not a variable. The variables are: {', '.join(names)}.")
        return known[name.strip()]

    plain = spelling(text).replace("−", "-").replace("–", "-")
    if (match := _MEMBERSHIP.fullmatch(plain)) and not match[1].endswith(("<", ">", "!")):
        return Membership(variable(match[1]), tuple(map(int, (match[2] or match[3]).split(","))))
    if match := _THRESHOLD.fullmatch(plain):
        found = list(_TERM.finditer(match[1]))
        if "".join(term[0] for term in found) == match[1] and all(term[1] for term in found[1:]):
            terms = tuple((variable(term[3]), float(term[1] + (term[2] or "1"))) for term in found)
            if all(math.isfinite(number) for number in (float(match[3]), *(weight for _, weight in terms))):
                return Threshold(terms, float(match[3]), _SYMBOLS.get(match[2], match[2]))
    raise CemapError(f"`{text[:200]}` is not a condition. Write it like {EXAMPLES}, with a point for decimals.")


def _show(number: float) -> str:
    return np.format_float_positional(number + 0.0, trim="-")
