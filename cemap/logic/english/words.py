"""English words for an ontology's entities, from their labels or else their names.

The grammar is a set of rules of thumb, good for the names that people usually choose. A label overrules a name.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from cemap.logic.names import Names, is_output, local_name
from cemap.logic.syntax import CEMAP, Entity, Individual, Property

_PREPOSITIONS = {"of", "in", "on", "to", "by", "with", "for", "from", "at", "than", "above", "below", "near", "under"}
_MODALS = {"can", "may", "must"}
_VERBS = {"have", "contain", "carry", "eat", "own", "include", "hold", "wear", "use", "show", "touch", "depict"}
_ADJECTIVE = re.compile(
    r"even|odd|prime|red|green|blue|yellow|black|white|brown|gr[ae]y|purple|large|small|big|tall|short|long|high|low"
    r"|wide|narrow|heavy|hot|cold|warm|mild|spicy|sweet|wet|dry|old|young|new|fast|slow|safe|unsafe|open|empty|full"
    r"|round|straight|curvy|healthy|sick|normal|abnormal|benign|malignant|good|bad|valid|invalid|legal|illegal|alive"
    r"|medium|thin|thick|soft|hard|raw|fresh|frozen|crispy"
    r"|dead|positive|negative|active|toxic|(un)?stable|\w+(ous|ful|less|ible|[ct]ial|strial|ical|ontal|ular|[^eh]{2}ed)|closed|curved"
)
_ALWAYS_CAPITAL = re.compile(
    r"African|American|Asian|Australian|British|Canadian|Chinese|Dutch|English|European|French|German|Greek|Indian"
    r"|Irish|Italian|Japanese|Korean|Mexican|Portuguese|Roman|Russian|Spanish|Swiss|Thai|Turkish"
)
_IRREGULAR_PLURALS = {"person": "people", "child": "children", "foot": "feet", "tooth": "teeth", "leaf": "leaves"}
_PLURAL_VERBS = {"is": "are", "has": "have", "does": "do", "goes": "go"}


def words(entity: Entity, names: Names) -> str:
    """`WallSign` gives "wall sign" and `TypeA` gives "type A". Individuals keep their capitals."""
    if is_output(entity) and entity.iri in names.labels:
        return names.labels[entity.iri]
    return _words(entity.iri, names.labels.get(entity.iri), isinstance(entity, Individual))


@lru_cache(4_096)
def _words(iri: str, label: str | None, proper: bool) -> str:
    if label and " " in label and not label.istitle():
        return label
    parts = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])|_", " ", label or local_name(iri)).split()
    if not proper:
        parts = [part.lower() if part[1:].islower() and not _ALWAYS_CAPITAL.fullmatch(part) else part for part in parts]
    return re.sub(r"\bnon ", "non-", " ".join(parts)) or iri


def relation(property: Property, names: Names) -> tuple[str, str]:
    """A verb in the third person, and the noun for what it relates to, if the name has one.

    `carries` gives ("carries", ""), `partOf` gives ("is part of", ""), and `hasBase` or `base` gives ("has", "base").
    """
    text = words(property, names)
    first, _, rest = text.partition(" ")
    if property.is_data and property.iri.startswith(CEMAP):  # a column's heading
        return "has", rest if first == "has" and rest else text
    if first in _VERBS:
        first = "has" if first == "have" else plural(first)
        text = f"{first} {rest}".strip()
    ends_open = text.rpartition(" ")[2] in _PREPOSITIONS
    if first == "has" and not ends_open:
        return "has", rest or ("value" if property.is_data else "")
    if property.is_data:
        return "has", f"'{text}' value" if first == "is" or ends_open else text
    if (role := re.fullmatch(r"is (.+) of", text)) and role[1] != "part" and _is_role(role[1], names):
        return f"is {with_article(role[1])} of", ""
    verb = rest.partition(" ")[0] if first.endswith("ly") and rest else first  # as in `positively regulates`
    if first in _MODALS or first == "is" or re.search(r"\w[^su]s$", verb):
        return text, ""
    return (f"is {text}", "") if ends_open else ("has", text)


def _is_role(text: str, names: Names) -> bool:
    """`isToppingOf` holds a noun if there is a `hasTopping`. `isMadeOf` does not."""
    return bool(names.matches(Property, "has" + text.title().replace(" ", "")))


@lru_cache(4_096)
def is_adjective(text: str) -> bool:
    return bool(_ADJECTIVE.fullmatch(re.sub(r"^(non[ -])?(very )?", "", text)))


def is_predicate(text: str) -> bool:
    """Whether a class is named like `HasLoop` or `IsRound`."""
    return text.startswith(("has ", "is ", "can ", "contains "))


def is_plural(noun: str) -> bool:
    """Whether a heading is like `legs` or `hours per week`."""
    return bool(re.search(r"\w[^\Wsui]s$", re.split(r" (?:per|of|in|on|since|at) ", noun)[0]))


def with_article(noun: str) -> str:
    if re.match(r"(an?|the) ", noun):
        return noun
    vowel_sound = re.match(
        r"[AEFHILMNORSX](?![a-z])|8|(?i:hour|honest|(?!uni[^nm]|us[eu]|ut[ei]|eu|one\b|u\b)[aeiou])", noun
    )
    return f"{'an' if vowel_sound else 'a'} {noun}"


def without_article(noun: str) -> str:
    return re.sub(r"^(an?|the) ", "", noun)


def plural(noun: str) -> str:
    head, *tail = re.split(r"( (?:of|in|on|with|for|that) )", noun, maxsplit=1)
    start, space, last = head.rpartition(" ")
    if last in _IRREGULAR_PLURALS:
        last = _IRREGULAR_PLURALS[last]
    elif re.search(r"(ss|us|x|z|ch|sh|ato)$", last):
        last += "es"
    elif re.search(r"[^aeiou]y$", last):
        last = last[:-1] + "ies"
    elif not last.endswith("s"):
        last += "s"
    return start + space + last + "".join(tail)


def plural_verb(verb: str) -> str:
    first, space, rest = verb.partition(" ")
    if first.endswith("ly") and rest:
        return f"{first} {plural_verb(rest)}"
    if first in _PLURAL_VERBS:
        return _PLURAL_VERBS[first] + space + rest
    return re.sub(r"(?<=ss|ch|sh)es$|(?<=x)es$|s$", "", re.sub(r"(?<=\w\w)ies$", "y", first)) + space + rest


def negated_verb(verb: str) -> str:
    first, space, rest = verb.partition(" ")
    if first == "is" or first in _MODALS:
        return ("cannot" if first == "can" else f"{first} not") + space + rest
    return f"does not {plural_verb(verb)}"


def listed(items: Sequence[str], conjunction: str = "and", comma: bool = False) -> str:
    """Gives `a, b and c`, or with `comma`, `a, b, and c`."""
    if len(items) == 1:
        return items[0]
    return f"{', '.join(items[:-1])}{',' if comma else ''} {conjunction} {items[-1]}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
