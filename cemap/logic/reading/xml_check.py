"""A first pass over XML, before an OWL library sees it: refuses what is unsafe or too large, and finds the root."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from cemap.logic import limits
from cemap.logic.reading.document import Unreadable
from cemap.logic.syntax import RDF

_BUILT_IN = ("amp", "lt", "gt", "quot", "apos")
_OUTSIDE = "its DOCTYPE refers to another file, which cemap never opens. Remove that reference."


@dataclass
class XmlSummary:
    root: str = ""
    depth: int = 0
    uses_rdf: bool = False
    entities: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_BUILT_IN, 1))


def check_xml(content: bytes) -> XmlSummary:
    found, level = XmlSummary(), 0

    def doctype(_name: str, system: str | None, *_: object) -> None:
        if system:
            raise Unreadable(_OUTSIDE)

    def entity(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value is None or is_parameter:
            raise Unreadable(_OUTSIDE)
        inner = re.findall(r"&([^#;&]+);", value)
        size = len(value) + sum(found.entities.get(other, limits.ENTITY_CHARACTERS) for other in inner)
        if len(found.entities) - len(_BUILT_IN) >= limits.ENTITIES:
            raise Unreadable(f"it declares more than {limits.ENTITIES:,} XML entities. Write the IRIs out in full.")
        if size > limits.ENTITY_CHARACTERS:
            raise Unreadable(
                f"its XML entity &{name}; expands past the limit of {limits.ENTITY_CHARACTERS:,} characters. "
                "Use entities only to shorten IRIs."
            )
        found.entities[name] = size

    def doctype_ends() -> None:
        uses = re.findall(rb"&([^#;&\s]+);", content)
        if sum(found.entities.get(name.decode(errors="replace"), 0) for name in uses) > limits.EXPANDED_CHARACTERS:
            raise Unreadable("its XML entities expand past the limit on file size. Use them only to shorten IRIs.")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal level
        level += 1
        if level > limits.XML_DEPTH:
            raise Unreadable(f"its XML is nested more than {limits.XML_DEPTH:,} levels deep. Save it as Turtle.")
        found.root, found.depth = found.root or tag, max(found.depth, level)
        found.uses_rdf |= RDF + "about" in attributes

    def end(_tag: str) -> None:
        nonlocal level
        level -= 1

    parser = expat.ParserCreate(namespace_separator="")
    parser.StartDoctypeDeclHandler, parser.EndDoctypeDeclHandler = doctype, doctype_ends
    parser.EntityDeclHandler = entity
    parser.StartElementHandler, parser.EndElementHandler = start, end
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise Unreadable(f"it is not well-formed XML ({error}). Correct it, or save it again.") from error
    return found
