"""Closes a class: assumes that its stated subclasses are all the kinds of it that there are."""

import re
from typing import Any

from cemap.errors import CemapError
from cemap.logic.names import local_name
from cemap.logic.ontology import Ontology
from cemap.logic.reasoning.inclusions import inclusions
from cemap.logic.syntax import And, Axiom, Class, Concept, Or, any_of


def closure(ontology: Ontology, closed: Concept) -> Axiom:
    """A subclass is stated by `Kind SubClassOf Class`, by `Kind EquivalentTo Class and ...`, or in a union."""
    kinds: dict[Any, None] = {}
    for axiom in ontology.axioms:
        if axiom.kind in ("SubClassOf", "EquivalentTo", "DisjointUnionOf"):
            for sub, sup in inclusions(axiom):
                if closed in (sup.operands if isinstance(sup, And) else (sup,)):
                    parts = sub.operands if isinstance(sub, Or) else (sub,)
                    kinds |= dict.fromkeys(part for part in parts if isinstance(part, Class) and part != closed)
    if not isinstance(closed, Class) or not kinds:
        raise CemapError(f"Cannot close {ontology.show(closed)}: only a named class with subclasses can be closed.")
    # What was not read is kept only as text, with [...] for its deeper parts.
    mention = re.compile(rf"(?<![\w-]){re.escape(local_name(closed.iri))}(?![\w-])|\[\.\.\.\]")
    for axiom in ontology.axioms:
        if axiom.kind in ("Unread", "Rule") and mention.search(axiom.text):
            raise CemapError(
                f"Cannot close {ontology.show(closed)}: an axiom that cemap cannot use may give it another kind. "
                f"Correct or remove this one: {ontology.show(axiom)}"
            )
    return Axiom("SubClassOf", (closed, any_of(tuple(kinds))), assumed=True)
