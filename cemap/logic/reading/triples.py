"""Gets RDF triples out of RDF/XML and Turtle, with rdflib."""

import logging
import re
import threading
import warnings
from typing import Any

from cemap.logic import datatypes
from cemap.logic.reading.document import DEFAULT_BASE, TOO_DEEP, Unreadable
from cemap.logic.syntax import XSD, Literal

Node = str | Literal  # an IRI, a blank node's "_:name", or a value
Triple = tuple[str, str, Node]

_CHECKED = datatypes.KNOWN - {XSD + name for name in ("dateTime", "hexBinary", "base64Binary")}
_SILENT = logging.NullHandler()
_SETTING = threading.Lock()


def triples_of(graph: Any) -> list[Triple]:
    from rdflib import BNode
    from rdflib import Literal as RdfLiteral

    def resource(node: object) -> str:
        return f"_:{node}" if isinstance(node, BNode) else str(node)

    def value(node: object) -> Node:
        if not isinstance(node, RdfLiteral):
            return resource(node)
        written = datatypes.literal(str(node), node.datatype and str(node.datatype), node.language)
        if written.datatype == XSD + "string" or (written.datatype in _CHECKED and not datatypes.value_of(written)):
            return written
        usual = Literal(str(node.normalize()), written.datatype)
        return written if datatypes.value_of(written) != datatypes.value_of(usual) else usual

    return [(resource(s), resource(p), value(o)) for s, p, o in graph]


def parse(data: str | bytes, syntax: str) -> Any:
    """An rdflib graph of the values as they are written. By default rdflib turns `"yes"^^xsd:boolean` into false."""
    import rdflib

    # rdflib logs a traceback for each ill-typed value. Those that matter are reported as axioms left out.
    logging.getLogger("rdflib.term").addHandler(_SILENT)
    try:
        with _SETTING, warnings.catch_warnings(action="ignore"):
            normalizing, rdflib.NORMALIZE_LITERALS = rdflib.NORMALIZE_LITERALS, False
            try:
                graph = rdflib.Graph(store="SimpleMemory", bind_namespaces="none")
                return graph.parse(data=data, format="turtle" if syntax == "Turtle" else "xml", publicID=DEFAULT_BASE)
            finally:
                rdflib.NORMALIZE_LITERALS = normalizing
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
