"""The OWL 2 datatypes, as unions of disjoint regions, and numbers as places on a line.

Literals are compared by value: `1`, `01` and `1.0` are the same. As OWL requires, doubles, floats and all other numbers
lie on three lines that share no value. A double's or float's place on its line is its rank, a whole number.
"""

import math
import re
import struct
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from cemap.logic.syntax import OWL, RDF, XSD, Datatype, Facets, Literal

Value = tuple[str, object]  # a region, and what tells the value from the others in it


class Cut(NamedTuple):
    """Divides a line just before a place, or just after it."""

    place: Fraction
    after: bool


class Range(NamedTuple):
    """The values of the regions that lie past all of `lower` and before all of `upper`."""

    regions: tuple[str, ...]
    lower: tuple[Cut, ...] = ()
    upper: tuple[Cut, ...] = ()


LINES = {"integer": "real", "decimal": "real", "rational": "real", "real": "real", "double": "double", "float": "float"}
SINGLE_VALUED = ("true", "false", "double NaN", "float NaN")
BOUNDS = {XSD + name: name for name in ("minInclusive", "minExclusive", "maxInclusive", "maxExclusive")}

_WIDTHS = {"byte": 8, "short": 16, "int": 32, "long": 64}
_INTEGERS: dict[str, tuple[float, float]] = {  # each includes its start and excludes its end
    "integer": (-math.inf, math.inf),
    "nonNegativeInteger": (0, math.inf),
    "positiveInteger": (1, math.inf),
    "nonPositiveInteger": (-math.inf, 1),
    "negativeInteger": (-math.inf, 0),
    **{name: (-(2 ** (bits - 1)), 2 ** (bits - 1)) for name, bits in _WIDTHS.items()},
    **{f"unsigned{name.title()}": (0, 2**bits) for name, bits in _WIDTHS.items()},
}
_REGIONS: dict[str, tuple[str, ...]] = {
    **{XSD + name: ("integer",) for name in _INTEGERS},
    XSD + "decimal": ("integer", "decimal"),
    OWL + "rational": ("integer", "decimal", "rational"),
    OWL + "real": ("integer", "decimal", "rational", "real"),
    XSD + "boolean": ("true", "false"),
    XSD + "dateTime": ("dateTime", "dateTimeStamp"),
    RDF + "PlainLiteral": ("string", "langString"),
    RDF + "langString": ("langString",),
    RDF + "XMLLiteral": ("XMLLiteral",),
    **{XSD + name: (name, f"{name} NaN") for name in ("double", "float")},
    **{XSD + name: (name,) for name in ("string", "anyURI", "dateTimeStamp", "hexBinary", "base64Binary")},
}
KNOWN = frozenset(_REGIONS)

_DECIMAL = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)"
_FLOATING = re.compile(rf"{_DECIMAL}([eE][+-]?[0-9]+)?|[+-]?INF|NaN")


def range_of(datatype: Datatype | Facets) -> Range | None:
    """None for an unknown datatype, and for any facet but a numeric bound on a type of numbers."""
    iri, bounds = (datatype.iri, ()) if isinstance(datatype, Datatype) else (datatype.datatype.iri, datatype.bounds)
    if iri not in KNOWN:
        return None
    regions = _REGIONS[iri]
    ends = _INTEGERS.get(iri.removeprefix(XSD), (-math.inf, math.inf))
    lower, upper = ([Cut(Fraction(end), False)] if abs(end) != math.inf else [] for end in ends)
    for facet, bound in bounds:
        name = BOUNDS.get(facet)
        after = name in ("minExclusive", "maxInclusive")
        if name is None or (place := _place_of_bound(bound, LINES.get(regions[0]), after)) is None:
            return None
        (lower if name.startswith("min") else upper).append(Cut(place, after))
    return Range(tuple(region for region in regions if region in LINES or not bounds), tuple(lower), tuple(upper))


def rank(number: float, line: str) -> Fraction:
    """Counts doubles, or floats, from 0.0. -0.0 is a value of its own, at -1."""
    try:
        packed = struct.pack(f">{line[0]}", abs(number))
    except OverflowError:
        packed = struct.pack(">f", math.inf)
    magnitude = int.from_bytes(packed)
    return Fraction(magnitude if math.copysign(1, number) > 0 else -1 - magnitude)


def _place_of_bound(bound: Literal, line: str | None, after: bool) -> Fraction | None:
    """People write `xsd:double[> 30.5]`, though 30.5 is a decimal, so a bound may be a number of any type."""
    value = value_of(bound)
    if line is None or value is None or value[0] not in LINES:
        return None
    if line == "real":
        if LINES[value[0]] == "real":
            return Fraction(Decimal(bound.text))
        return Fraction(str(number)) if math.isfinite(number := float(bound.text)) else None
    place = rank(float(bound.text), line)
    return Fraction(0 if after else -1) if place in (0, -1) else place  # as bounds, the two zeros are equal


def value_of(literal: Literal) -> Value | None:
    """The literal's region and identity, which for a number is its place.

    None if it is malformed, or of a type whose values are not compared here.
    """
    name, text = literal.datatype.removeprefix(XSD), literal.text.strip()
    if literal.language:
        return "langString", (literal.text, literal.language)
    if name in ("string", "anyURI"):
        return name, literal.text
    if name == "boolean" and text in ("true", "1", "false", "0"):
        return ("true" if text in ("true", "1") else "false"), None
    if name in ("double", "float") and _FLOATING.fullmatch(text):
        return (f"{name} NaN", None) if text == "NaN" else (name, rank(float(text), name))
    if (name == "decimal" or (name in _INTEGERS and "." not in text)) and re.fullmatch(_DECIMAL, text):
        number = Fraction(Decimal(text))
        start, end = _INTEGERS.get(name, (-math.inf, math.inf))
        if start <= number < end:
            return ("integer" if number.denominator == 1 else "decimal"), number
    return None


def literal(text: str, datatype: str | None = None, language: str | None = None) -> Literal:
    """One spelling for the several ways in which files write a string."""
    if datatype == RDF + "PlainLiteral" and not language and "@" in text:
        text, _, language = text.rpartition("@")
    if language or not datatype or datatype == RDF + "PlainLiteral":
        return Literal(text, language=(language or "").lower())
    return Literal(text, datatype)
