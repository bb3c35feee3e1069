"""What py-horned-owl loses or misreads in an OBO file, restated in functional syntax.

horned drops chains, disjoint relations and the header's `owl-axioms`. It also reads every relationship as `some`,
whatever its qualifiers say. The meanings here are those of the OBO format's mapping to OWL, version 1.4.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cemap.logic.reading.document import Unreadable, checked_count

_PROBE = "http://cemap.invalid/probe/"
_LINK = re.compile(r"(?<=https:|.http:)//\S*\\:\S*")
_TAGS = "id|relationship|intersection_of|holds_over_chain|equivalent_to_chain|transitive_over|disjoint_from"
_CLAUSE = re.compile(rf"\s*({_TAGS}):\s*([^!{{]*)(?:\{{(.*?)\}}\s*(?:!|$))?")
_COUNTS = {"cardinality": "Exact", "minCardinality": "Min", "maxCardinality": "Max"}
_QUANTIFYING = {*_COUNTS, "all_only"}
_ESCAPES = {"n": "\n", "t": "\t", "W": " "}
_ID = re.compile("\0(.*?)\0")


@dataclass(frozen=True)
class _Clause:
    line: int
    tag: str
    ids: list[str]  # each between NULs, until its IRI is known
    qualifiers: dict[str, str]


class OboFile:
    """`text` is for horned: the lines that it would misread are comments, so every line keeps its number."""

    def __init__(self, text: str) -> None:
        # Protégé and ROBOT escape the colons within a web address, which horned's grammar forbids.
        self._lines = _LINK.sub(lambda link: link[0].replace("\\:", ":"), text.replace("\0", "")).split("\n")
        self._axioms = [axiom for kind, clauses in self._stanzas() for axiom in self._restated(kind, clauses)]
        self._ids = list(dict.fromkeys(_ID.findall("".join(self._axioms))))
        self.text = "\n".join(self._lines).removesuffix("\n") + "\n"

    def embedded(self) -> Iterator[str]:
        """The ontologies in the header, in functional syntax."""
        for found in re.finditer(r"^owl-axioms: (.*)", self.text, re.MULTILINE):
            yield re.sub(r"\\(.)", lambda escaped: _ESCAPES.get(escaped[1], escaped[1]), found[1])

    def probing(self) -> str:
        """A small file from which horned tells the IRIs of ids: each of its terms has one of them as its relation."""
        header, *stanzas = re.split(r"^(?=\[)", self.text, flags=re.MULTILINE)
        probes = (f"\n[Term]\nid: {_PROBE}{n}\nrelationship: {id_} {_PROBE}\n" for n, id_ in enumerate(self._ids))
        return "".join([header, *(stanza for stanza in stanzas if stanza.startswith("[Typedef]")), *probes])

    def restated(self, relations: Mapping[str, str]) -> str:
        """`relations` has the IRI of each probe's relation. One that is only for annotations has none."""
        iris = {id_: relations.get(f"{_PROBE}{number}") for number, id_ in enumerate(self._ids)}
        logical = "\n".join(axiom for axiom in self._axioms if all(map(iris.get, _ID.findall(axiom))))
        return f"Ontology(\n{_ID.sub(lambda found: f'<{iris[found[1]]}>', logical)}\n)"

    def _stanzas(self) -> Iterator[tuple[str, list[_Clause]]]:
        kind, clauses = "", list[_Clause]()
        for number, line in enumerate([*self._lines, "["]):
            if line.lstrip().startswith("["):
                if clauses and clauses[0].tag == "id" and clauses[0].ids:
                    yield kind, clauses
                kind, clauses = line.strip()[1:].partition("]")[0], []
            elif found := _CLAUSE.match(line):
                qualifiers = dict(re.findall(r'(\w+)\s*=\s*"((?:[^"\\]|\\.)*)"', found[3] or ""))
                clauses.append(_Clause(number, found[1], [f"\0{id_}\0" for id_ in found[2].split()], qualifiers))

    def _restated(self, kind: str, clauses: list[_Clause]) -> Iterator[str]:
        name = clauses[0].ids[0]
        for clause in clauses:
            match kind, clause.tag, clause.ids:
                case "Typedef", "holds_over_chain" | "equivalent_to_chain", [first, second]:
                    yield f"SubObjectPropertyOf(ObjectPropertyChain({first} {second}) {name})"
                case "Typedef", "transitive_over", [other]:
                    yield f"SubObjectPropertyOf(ObjectPropertyChain({name} {other}) {name})"
                case "Typedef", "disjoint_from", [other]:
                    yield f"DisjointObjectProperties({name} {other})"
                case "Term", "relationship", [_, _] if _QUANTIFYING & clause.qualifiers.keys():
                    self._lines[clause.line] = "!"
                    yield f"SubClassOf({_subject(name, clause)} {_expression(clause)})"
        parts = [clause for clause in clauses if clause.tag == "intersection_of" and len(clause.ids) in (1, 2)]
        if kind == "Term" and any(_QUANTIFYING & part.qualifiers.keys() for part in parts):
            for part in parts:
                self._lines[part.line] = "!"
            yield f"EquivalentClasses({name} {_all_of([_expression(part) for part in parts])})"


def _subject(name: str, clause: _Clause) -> str:
    relation, filler = (clause.qualifiers.get(f"gci_{part}") for part in ("relation", "filler"))
    return _all_of([name, f"ObjectSomeValuesFrom(\0{relation}\0 \0{filler}\0)"]) if relation and filler else name


def _expression(clause: _Clause) -> str:
    operands, qualifiers, parts = " ".join(clause.ids), clause.qualifiers, []
    if len(clause.ids) == 1:
        return operands
    for key in _COUNTS.keys() & qualifiers:
        if not re.fullmatch("[0-9]{1,20}", qualifiers[key]):
            raise Unreadable(f"the {key} at line {clause.line + 1} is not a whole number. Correct it there.")
        parts.append(f"Object{_COUNTS[key]}Cardinality({checked_count(int(qualifiers[key]))} {operands})")
    if qualifiers.get("all_only") == "true":
        parts.append(f"ObjectAllValuesFrom({operands})")
    if not parts or qualifiers.get("all_some") == "true":
        parts.append(f"ObjectSomeValuesFrom({operands})")
    return _all_of(sorted(parts))


def _all_of(parts: list[str]) -> str:
    return f"ObjectIntersectionOf({' '.join(parts)})" if len(parts) > 1 else parts[0]
