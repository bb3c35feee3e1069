"""Prepares a file for py-horned-owl, which asks more of it than OWL does, and reads some of it unlike Protégé.

In functional and Manchester text every line keeps its number, so that errors can be traced to the user's file.
"""

import re
from itertools import dropwhile
from xml.etree import ElementTree

from cemap.logic import limits
from cemap.logic.names import PREFIXES
from cemap.logic.reading.document import DEFAULT_BASE, TOO_DEEP, Unreadable, checked_count
from cemap.logic.syntax import OWL, RDF

_QUOTED = r'"(?:[^"\\]|\\.)*+"?|<[^<>\s]*+>|#[^\n]*'
_BUILT_IN = {
    **{name: f"owl:{name}" for name in ("Thing", "Nothing")},
    **{name: f"xsd:{name}" for name in ("integer", "int", "decimal", "float", "double", "string", "boolean")},
}
_SHORTHAND = re.compile(
    rf"{_QUOTED}|(?<![\w:.-])(?:(?P<count>(?i:min|max|exactly)\s+\d+(?=\s+(?i:and|or|that)[\s(]))"
    r"|some(?P<self>\s+Self)(?![\w:.-])"
    rf"|(?P<word>that|{'|'.join(_BUILT_IN)})(?![\w:.-]))",
    re.DOTALL,
)
_FRAME = re.compile(r"(?i:Class|Property|Individual|Datatype):\s+(\w+)")
_COUNT = re.compile(r"(?:Cardinality\s*\(\s*|(?<![\w:.-])(?i:min|max|exactly)\s+)0*([0-9]{1,20})")
_ENDINGS = {  # an OWL/XML element: how many operands come first, and what all the rest must be
    "DataHasValue": (1, "Literal"),
    "DataOneOf": (0, "Literal"),
    "FacetRestriction": (0, "Literal"),
    "DatatypeRestriction": (1, "FacetRestriction"),
    "DataPropertyAssertion": (2, "Literal"),
    "NegativeDataPropertyAssertion": (2, "Literal"),
}
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"


def prepared_xml(content: bytes) -> str:
    """OWL/XML with its IRIs in full, and without entities or another encoding than UTF-8, which horned lacks."""
    root = ElementTree.fromstring(content)
    base = root.get(_XML_BASE) or root.get("ontologyIRI") or ""
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{OWL}}}")
        if "IRI" in element.attrib and element.tag != "Prefix":
            element.set("IRI", _in_full(element.attrib["IRI"], base))
        elif element.tag == "IRI":
            element.text = _in_full((element.text or "").strip(), base)
        elif element.get("datatypeIRI") == RDF + "PlainLiteral":
            del element.attrib["datatypeIRI"]  # here the language is an attribute, so an @ is part of the text
        elif count := re.match(r"0*([0-9]{1,20})", element.get("cardinality", "")):
            checked_count(int(count[1]))
    for element in root.iter():
        _require_literals(element)
    root.set("xmlns", OWL)
    return ElementTree.tostring(root, encoding="unicode", short_empty_elements=False)  # horned misreads <Literal/>


def _require_literals(element: ElementTree.Element) -> None:
    """Given anything else where a literal belongs, horned reads on for ever, until memory runs out."""
    if element.tag not in _ENDINGS:
        return
    others, expected = _ENDINGS[element.tag]
    tags = [child.tag for child in element]
    if element.tag.endswith("Assertion"):
        tags = list(dropwhile("Annotation".__eq__, tags))
    if set(tags[others:]) != {expected}:
        raise Unreadable(
            f"it is not valid OWL/XML: a {element.tag} element does not end in a {expected}. "
            "Correct it, or save the file again"
        )


def _in_full(iri: str, base: str) -> str:
    """Protégé shortens an IRI by cutting the base off its start. horned would put the default prefix there."""
    cut = iri.startswith("/") or "#" in iri or base.endswith(("/", "#"))
    if not cut or re.match(r"[A-Za-z][\w+.-]*:", iri):
        return iri
    return (base.removesuffix("#") if iri.startswith("#") else base) + iri


def prepared(text: str, syntax: str) -> str:
    unquoted = re.sub(_QUOTED, " _ ", text, flags=re.DOTALL)
    _limit_nesting(unquoted)
    for digits in _COUNT.findall(unquoted):  # horned panics at a number past 32 bits, and prints a backtrace
        checked_count(int(digits))
    declaration = "Prefix({}=<{}>) " if syntax == "functional" else "Prefix: {} <{}> "
    undeclared = "".join(
        declaration.format(prefix, iri)
        for prefix, iri in {**PREFIXES, ":": DEFAULT_BASE + "#"}.items()
        if not re.search(rf"(?i:Prefix)\s*[(:]\s*{prefix}", text)
    )
    return undeclared + (text if syntax == "functional" else _spelled_out(text))


def _spelled_out(text: str) -> str:
    """horned rejects `that` and `r min 2 and C`, and would take `Thing` or `integer` for a name of the file's own.

    So too the `Self` of `r some Self`, which is how Protégé 4 writes `r Self`.
    """
    own = set(_FRAME.findall(text))
    longhand = {word: full for word, full in {**_BUILT_IN, "that": "and"}.items() if word not in own}

    def spelled(at: re.Match[str]) -> str:
        if at["self"] and "Self" not in own:
            return at["self"]
        return f"{at[0]} owl:Thing" if at["count"] else longhand.get(at["word"], at[0])

    return _SHORTHAND.sub(spelled, text)


def _limit_nesting(unquoted: str) -> None:
    """horned recurses in native code, where running out of stack would end the process."""
    levels = [0]  # for each open bracket, how many operators nest without brackets, as in `r some not r some C`
    nesting = annotations = 0
    for token in re.findall(r"[()\[\]{},]|[^\s()\[\]{},]+", unquoted.lower()):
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
