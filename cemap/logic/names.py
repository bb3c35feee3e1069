"""The names by which people type an ontology's entities, and by which they are shown."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeVar

from cemap.errors import CemapError
from cemap.logic.datatypes import KNOWN
from cemap.logic.syntax import (
    ANY_VALUE,
    CEMAP,
    NOTHING,
    OWL,
    RDF,
    RDFS,
    THING,
    XSD,
    Class,
    Datatype,
    Entity,
    Individual,
    Property,
)

E = TypeVar("E", Class, Datatype, Individual, Property)

PREFIXES = {"owl:": OWL, "xsd:": XSD, "rdfs:": RDFS, "rdf:": RDF}
OBO = "http://purl.obolibrary.org/obo/"
_PLAIN = re.compile(r"[^\W\d][\w.\-]*")
_RESERVED = {"not", "and", "or", "that", "inverse"}


def local_name(iri: str) -> str:
    return re.split(r"[#/:]", iri.rstrip("/#"))[-1]


def is_opaque(iri: str) -> bool:
    """Whether the name is a serial number, such as GO_0008150, which means nothing without its label."""
    return bool(re.search(r"[0-9]{5}", local_name(iri)))


def is_output(entity: Entity) -> bool:
    """Whether cemap made this class for an output whose name, kept as its label, may be any text."""
    return isinstance(entity, Class) and entity.iri.startswith(CEMAP) and is_opaque(entity.iri)


class Names:
    def __init__(self, entities: Iterable[Entity], labels: Mapping[str, str], prefixes: Mapping[str, str]) -> None:
        self.labels, self._prefixes = labels, {**prefixes, **PREFIXES}
        self.outputs: dict[str, Class] = {}  # by their labels, which stand for them without quotes
        self._by_iri: dict[tuple[type, str], Entity] = {}
        self._by_name: dict[tuple[type, str], list[Entity]] = defaultdict(list)
        self._by_label: dict[tuple[type, str], list[Entity]] = defaultdict(list)
        built_in: list[Entity] = [THING, NOTHING, ANY_VALUE, *map(Datatype, sorted(KNOWN))]
        for entity in [*(entity for entity in entities if entity not in (THING, NOTHING)), *built_in]:
            self._add(entity)

    def _add(self, entity: Entity) -> None:
        kind, name = type(entity), local_name(entity.iri)
        if (kind, entity.iri) in self._by_iri:
            return
        self._by_iri[kind, entity.iri] = entity
        # An ontology's own class called Thing keeps the short name; the built-in one is then owl:Thing.
        if not (entity in (THING, NOTHING) and (kind, name) in self._by_name):
            self._by_name[kind, name].append(entity)
        if entity.iri in self.labels:
            self._by_label[kind, self.labels[entity.iri]].append(entity)
            if isinstance(entity, Class) and is_output(entity):
                self.outputs.setdefault(self.labels[entity.iri], entity)

    def short(self, entity: Entity) -> str:
        """The shortest name that `find` takes back to this entity."""
        name, label = local_name(entity.iri), self.labels.get(entity.iri, "'")
        quotable = is_output(entity) or not {"'", "\\"} & set(label)
        if quotable and is_opaque(entity.iri) and self._by_label.get((type(entity), label)) == [entity]:
            return "'" + re.sub(r"(['\\])", r"\\\1", label) + "'"
        if isinstance(entity, Class) and name in self.outputs:
            return f"<{entity.iri}>"
        namesakes = [other.iri for other in self._by_name.get((type(entity), name), ())]
        unique = namesakes == [entity.iri] and _PLAIN.fullmatch(name) and name.lower() not in _RESERVED
        if unique and not isinstance(entity, Datatype):
            return name
        for prefix, namespace in PREFIXES.items():
            if entity.iri == namespace + name:
                return prefix + name
        return name if unique else f"<{entity.iri}>"

    def matches(self, kind: type, name: str) -> list[Entity]:
        """Every entity that `name` may mean: a short name, an IRI, a prefixed name, an OBO id, or a label."""
        prefix, colon, rest = name.partition(":")
        expansions = [self._prefixes[prefix + colon] + rest] if prefix + colon in self._prefixes else []
        for iri in (*expansions, name.strip("<>"), f"{OBO}{prefix}_{rest}"):
            if (kind, iri) in self._by_iri:
                return [self._by_iri[kind, iri]]
        if name.startswith("'"):
            key = (kind, re.sub(r"\\(['\\])", r"\1", name[1:-1]))
            return self._by_label.get(key) or self._by_name.get(key, [])
        key = (kind, name.removeprefix(":"))
        return self._by_name.get(key) or self._by_label.get(key, [])

    def find(self, kind: type[E], name: str) -> E:
        found = [entity for entity in self.matches(kind, name) if isinstance(entity, kind)]
        if len(found) == 1:
            return found[0]
        what = kind.__name__.lower()
        if found:
            choices = ", ".join(f"<{entity.iri}>" for entity in found)
            raise CemapError(f"The {what} name {name} is ambiguous. Write one of these full IRIs: {choices}")
        raise CemapError(f"The ontology has no {what} named {name}. {self._hint(kind, name)}")

    def _hint(self, kind: type, name: str) -> str:
        for other, advice in (
            (Property, f"It is a property: write, for example, '{name} some Thing'."),
            (Individual, f"It is an individual: write '{{{name}}}' or 'PROPERTY value {name}'."),
            (Class, "It is a class."),
        ):
            if self.matches(other, name):
                return advice
        known = {text.lower(): entities for (other, text), entities in self._by_name.items() if other is kind}
        close = difflib.get_close_matches(local_name(name.strip("<>'")).lower(), known, n=3)
        if close:
            spellings = ((self.short(entity), f"<{entity.iri}>") for text in close for entity in known[text])
            choices = (short if short == full else f"{short} ({full})" for short, full in spellings)
            return f"Did you mean {' or '.join(choices)}?"
        listed = [self.short(entities[0]) for entities in known.values() if entities[0] not in (THING, NOTHING)]
        if not listed:
            return "It has none at all."
        return f"It has: {', '.join(listed[:20])}{', ...' if len(listed) > 20 else '.'}"
