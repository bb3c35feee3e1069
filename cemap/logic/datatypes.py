"""The OWL 2 datatypes, cut into disjoint regions so that each datatype is a union of regions.

A region is a name, or an interval of integers. Literals are compared by value: `1`, `01` and `1.0` are the same.
"""

import math
import re
import struct
from decimal import Decimal
from itertools import pairwise

from cemap.logic.syntax import OWL, RDF, XSD, Literal

Region = str | tuple[float, float]  # an interval includes its start and excludes its end
Value = tuple[Region, object]

_WIDTHS = {"byte": 8, "short": 16, "int": 32, "long": 64}
_INTEGERS: dict[str, tuple[float, float]] = {
    "integer": (-math.inf, math.inf),
    "nonNegativeInteger": (0, math.inf),
    "positiveInteger": (1, math.inf),
    "nonPositiveInteger": (-math.inf, 1),
    "negativeInteger": (-math.inf, 0),
    **{name: (-(2 ** (bits - 1)), 2 ** (bits - 1)) for name, bits in _WIDTHS.items()},
    **{f"unsigned{name.title()}": (0, 2**bits) for name, bits in _WIDTHS.items()},
}
_INTERVALS = tuple(pairwise(sorted({bound for bounds in _INTEGERS.values() for bound in bounds})))

REGIONS: dict[str, tuple[Region, ...]] = {
    **{
        XSD + name: tuple(interval for interval in _INTERVALS if start <= interval[0] < end)
        for name, (start, end) in _INTEGERS.items()
    },
    XSD + "decimal": (*_INTERVALS, "decimal"),
    OWL + "rational": (*_INTERVALS, "decimal", "rational"),
    OWL + "real": (*_INTERVALS, "decimal", "rational", "real"),
    XSD + "boolean": ("true", "false"),
    XSD + "dateTime": ("dateTime", "dateTimeStamp"),
    RDF + "PlainLiteral": ("string", "langString"),
    RDF + "langString": ("langString",),
    RDF + "XMLLiteral": ("XMLLiteral",),
    **{
        XSD + name: (name,)
        for name in ("string", "double", "float", "anyURI", "dateTimeStamp", "hexBinary", "base64Binary")
    },
}

_DECIMAL = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)"
_FLOATING = re.compile(rf"{_DECIMAL}([eE][+-]?[0-9]+)?|[+-]?INF|NaN")


def size(region: Region) -> float:
    """How many values a region holds."""
    if isinstance(region, tuple):
        return region[1] - region[0]
    return 1 if region in ("true", "false") else math.inf


def value_of(literal: Literal) -> Value | None:
    """The literal's region and identity. None if it is malformed, or of a type whose values are not compared here."""
    name, text = literal.datatype.removeprefix(XSD), literal.text.strip()
    if literal.language:
        return "langString", (literal.text, literal.language)
    if name in ("string", "anyURI"):
        return name, literal.text
    if name == "boolean" and text in ("true", "1", "false", "0"):
        return ("true" if text in ("true", "1") else "false"), None
    if name in ("double", "float") and _FLOATING.fullmatch(text):
        return name, struct.pack(name[0], float(text))
    if (name == "decimal" or (name in _INTEGERS and "." not in text)) and re.fullmatch(_DECIMAL, text):
        number = Decimal(text)
        if number != number.to_integral_value():
            return "decimal", number
        for region in REGIONS[literal.datatype]:
            if isinstance(region, tuple) and region[0] <= number < region[1]:
                return region, number
    return None


def literal(text: str, datatype: str | None = None, language: str | None = None) -> Literal:
    """One spelling for the several ways in which files write a string."""
    if datatype == RDF + "PlainLiteral" and not language and "@" in text:
        text, _, language = text.rpartition("@")
    if language or not datatype or datatype == RDF + "PlainLiteral":
        return Literal(text, language=(language or "").lower())
    return Literal(text, datatype)
