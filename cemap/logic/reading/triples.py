"""Gets RDF triples out of a file: from ordinary RDF/XML with owlready2, and from the rest with rdflib.

Only owlready2's parser is used. Its loader downloads imports, and its class objects hide general axioms.
"""

import io
import logging
import re
import warnings
from typing import Any

from cemap.logic import datatypes
from cemap.logic.reading.document import DEFAULT_BASE, TOO_DEEP, Unreadable
from cemap.logic.syntax import Literal

Node = str | Literal  # an IRI, a blank node's "_:name", or a value
Triple = tuple[str, str, Node]

_SILENT = logging.NullHandler()


def from_rdf_xml(content: bytes, unusual: bool) -> list[Triple]:
    from owlready2.base import OwlReadyOntologyParsingError
    from owlready2.rdfxml_2_ntriples import parse

    if unusual:  # without a word, owlready2 skips the rarer short forms and rounds decimals
        return _triples(_graph(content, "xml", "RDF/XML"))
    triples: list[Triple] = []

    def on_object(subject: str, predicate: str, node: str) -> None:
        triples.append((subject, predicate, node))

    def on_data(subject: str, predicate: str, value: str | float, kind: str) -> None:
        text = str(value)
        if isinstance(value, float):
            text = text.replace("inf", "INF").replace("nan", "NaN")
        language = kind[1:] if kind.startswith("@") else None
        triples.append((subject, predicate, datatypes.literal(text, kind if language is None else None, language)))

    try:
        parse(io.BytesIO(content), on_prepare_obj=on_object, on_prepare_data=on_data, default_base=DEFAULT_BASE)
    except OwlReadyOntologyParsingError as error:
        place = str(error).partition(", ")[2].rstrip(".")
        raise Unreadable(f"it is not valid RDF/XML at {place} ({error.__cause__}). Correct it there.") from error
    if not all(subject for subject, _, _ in triples):
        raise Unreadable("it is not valid RDF/XML: a property stands outside any class or other node. Save it again.")
    return triples


def from_turtle(text: str) -> list[Triple]:
    return _triples(_graph(text, "turtle", "Turtle"))


def _triples(graph: Any) -> list[Triple]:
    from rdflib import BNode
    from rdflib import Literal as RdfLiteral

    def resource(node: object) -> str:
        return f"_:{node}" if isinstance(node, BNode) else str(node)

    def value(node: object) -> Node:
        if isinstance(node, RdfLiteral):
            return datatypes.literal(str(node), node.datatype and str(node.datatype), node.language)
        return resource(node)

    return [(resource(s), resource(p), value(o)) for s, p, o in graph]


def _graph(data: str | bytes, format: str, syntax: str) -> Any:
    from rdflib import Graph

    # rdflib logs a traceback for each ill-typed value. Those that matter are reported as axioms left out.
    logging.getLogger("rdflib.term").addHandler(_SILENT)
    try:
        with warnings.catch_warnings(action="ignore"):
            return Graph(store="SimpleMemory").parse(data=data, format=format, publicID=DEFAULT_BASE)
    except RecursionError as error:
        raise Unreadable(TOO_DEEP) from error
    except SyntaxError as error:
        found = re.search(r"at line (\d+).*?Bad syntax \((.*?)\) at \^", str(error), re.DOTALL)
        where = f" at line {found[1]} ({found[2]})" if found else ""
        raise Unreadable(f"it is not valid {syntax}{where}. Correct it, or save it again.") from error
    except (IndexError, AssertionError) as error:
        raise Unreadable(
            f"it is not valid {syntax}: a statement is unfinished. Check that the file is whole."
        ) from error
    except Exception as error:  # rdflib has no common error class
        cause = str(error).partition("\n")[0][:200]
        raise Unreadable(f"it is not valid {syntax} ({cause}). Correct it, or save it again.") from error
