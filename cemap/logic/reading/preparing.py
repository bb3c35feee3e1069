"""Prepares functional or Manchester text for py-horned-owl, which asks more of a file than OWL does.

Every line keeps its number, so that errors can be traced to the user's file.
"""

import re

from cemap.logic import limits
from cemap.logic.names import PREFIXES
from cemap.logic.reading.document import DEFAULT_BASE, TOO_DEEP, Unreadable

_QUOTED = r'"(?:[^"\\]|\\.)*+"?|<[^<>\s]*+>|#[^\n]*'
_BUILT_IN = {
    **{name: f"owl:{name}" for name in ("Thing", "Nothing")},
    **{name: f"xsd:{name}" for name in ("integer", "int", "decimal", "float", "double", "string", "boolean")},
}
_SHORTHAND = re.compile(
    rf"{_QUOTED}|(?<![\w:.-])(?:(?P<count>(?i:min|max|exactly)\s+\d+(?=\s+(?i:and|or|that)[\s(]))"
    rf"|(?P<word>that|{'|'.join(_BUILT_IN)})(?![\w:.-]))",
    re.DOTALL,
)
_FRAME = re.compile(r"(?i:Class|Property|Individual|Datatype):\s+(\w+)")


def prepared(text: str, syntax: str) -> str:
    _limit_nesting(text)
    declaration = "Prefix({}=<{}>) " if syntax == "functional" else "Prefix: {} <{}> "
    undeclared = "".join(
        declaration.format(prefix, iri)
        for prefix, iri in {**PREFIXES, ":": DEFAULT_BASE + "#"}.items()
        if not re.search(rf"(?i:Prefix)\s*[(:]\s*{prefix}", text)
    )
    return undeclared + (text if syntax == "functional" else _spelled_out(text))


def _spelled_out(text: str) -> str:
    """horned rejects `that` and `r min 2 and C`, and would take `Thing` or `integer` for a name of the file's own."""
    own = set(_FRAME.findall(text))
    longhand = {word: full for word, full in {**_BUILT_IN, "that": "and"}.items() if word not in own}
    return _SHORTHAND.sub(lambda at: f"{at[0]} owl:Thing" if at["count"] else longhand.get(at["word"], at[0]), text)


def _limit_nesting(text: str) -> None:
    """horned recurses in native code, where running out of stack would end the process."""
    levels = [0]  # for each open bracket, how many operators nest without brackets, as in `r some not r some C`
    nesting = annotations = 0
    for token in re.findall(r"[()\[\]{},]|[^\s()\[\]{},]+", re.sub(_QUOTED, " _ ", text, flags=re.DOTALL).lower()):
        annotations = annotations + 1 if token == "annotations:" else 0
        if token in ("(", "[", "{"):
            levels.append(0)
        elif token in (")", "]", "}") and len(levels) > 1:
            nesting -= levels.pop()
        elif token in ("some", "only", "not", "min", "max", "exactly"):
            levels[-1] += 1
            nesting += 1
        elif token in (",", "and", "or", "that") or token.endswith(":"):
            nesting -= levels[-1]
            levels[-1] = 0
        if len(levels) + nesting + annotations > 3 * limits.NESTING:
            raise Unreadable(TOO_DEEP)
