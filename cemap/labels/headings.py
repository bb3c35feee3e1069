"""From a column's heading to the concept that it labels."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from cemap.errors import CemapError
from cemap.labels.roles import Roles
from cemap.logic import Concept, Reasoner
from cemap.logic.names import local_name
from cemap.logic.syntax import Class, Datatype, Entity

_KEYWORD = re.compile(r"(^|[\s(])(some|only|value|min|max|exactly|and|or|not)[\s(]", re.IGNORECASE)
_LISTED = 30


def plain(text: str) -> str:
    """`Wall sign`, `wall_sign` and `WallSign` are one name."""
    return re.sub(r"[\s_\-.'\"#]", "", unicodedata.normalize("NFKC", text)).casefold()


class Headings:
    def __init__(self, reasoner: Reasoner, outputs: Sequence[Concept]) -> None:
        self._reasoner, self._ontology, self._outputs = reasoner, reasoner.ontology, outputs
        self._exact: dict[str, dict[Entity, None]] = defaultdict(dict)
        self._loose: dict[str, dict[Entity, None]] = defaultdict(dict)
        for entity in self._ontology.entities:
            if not isinstance(entity, Datatype):
                for name in filter(None, (local_name(entity.iri), self._ontology.names.labels.get(entity.iri))):
                    self._exact[name][entity] = self._loose[plain(name)][entity] = None

    @cached_property
    def _roles(self) -> Roles:
        return Roles(self._reasoner, self._outputs)

    def knows(self, heading: str) -> bool:
        """Whether it is a name in the ontology, or an expression."""
        return bool(self.entities(heading)) or self._expression(heading) is not None

    def named_class(self, text: str) -> Concept | None:
        found = [entity for entity in self.entities(text) if isinstance(entity, Class)]
        return found[0] if len(found) == 1 else self._expression(text)

    def resolve(self, heading: str) -> Concept:
        """The error is the end of a sentence about the column."""
        entities = self.entities(heading)
        if not entities and (expression := self._expression(heading)):
            if not isinstance(expression, Class):
                return expression
            entities = [expression]
        classes = [entity for entity in entities if isinstance(entity, Class)]
        meanings = [meaning for entity in classes or entities for meaning in self._roles.meanings(entity)]
        if len(meanings) == 1:
            return meanings[0]
        if meanings:
            raise CemapError(f"is ambiguous. It may mean: {', '.join(map(self._ontology.show, meanings))}.")
        if entities or _KEYWORD.search(heading):
            try:
                return self._ontology.parse(heading)
            except CemapError as error:
                raise CemapError(f"is not a concept. {error}") from None
        raise CemapError(f"is not in the ontology. {self._candidates(heading)}")

    def entities(self, heading: str) -> list[Entity]:
        return list(self._exact.get(heading) or self._loose.get(plain(heading), {}))

    def _expression(self, heading: str) -> Concept | None:
        if not _KEYWORD.search(heading) and ":" not in heading:
            return None

        def respelled(word: re.Match[str]) -> str:
            found = self.entities(word[0])
            return self._ontology.show(found[0]) if len(found) == 1 and word[0] not in self._exact else word[0]

        for text in (heading, re.sub(r"[\w\-]+", respelled, heading)):
            with suppress(CemapError):
                return self._ontology.parse(text)
        return None

    def _candidates(self, heading: str) -> str:
        classes = {plain(self._ontology.show(each)): each for each in self._ontology.classes}
        wanted = plain(heading)
        close = difflib.get_close_matches(wanted, classes, n=3, cutoff=0.65)
        close += [name for name in classes if len(name) > 2 and name in wanted and name not in close][:3]
        if close:
            meanings = (meaning for name in close for meaning in self._roles.meanings(classes[name]))  # type: ignore[arg-type]
            return f"The closest are: {', '.join(map(self._ontology.show, meanings))}."
        listed = ", ".join(map(self._ontology.show, self._ontology.classes[:_LISTED]))
        others = len(self._ontology.classes) - _LISTED
        return f"Its classes are: {listed}{f' and {others:,} more' if others > 0 else ''}."
