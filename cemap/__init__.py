"""cemap explains a network's outputs in the words of an OWL ontology.

The names below, and those of `cemap.pyfunc`, are the whole Python API. Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cemap.errors import CemapError

if TYPE_CHECKING:
    from cemap.domains.custom.fit import fit
    from cemap.domains.surrogates.api import compare, fit_surrogate, wrap
    from cemap.explain.audit import Audit
    from cemap.explain.explainer import Explainer, load
    from cemap.explain.explanation import Explanation
    from cemap.explain.surrogates.explanation import SurrogateExplanation

__version__ = "0.1.0"
__all__ = [
    "Audit",
    "CemapError",
    "Explainer",
    "Explanation",
    "SurrogateExplanation",
    "compare",
    "fit",
    "fit_surrogate",
    "load",
    "wrap",
]

_MODULES = {
    "Audit": "explain.audit",
    "Explainer": "explain.explainer",
    "Explanation": "explain.explanation",
    "SurrogateExplanation": "explain.surrogates.explanation",
    "compare": "domains.surrogates.api",
    "fit": "domains.custom.fit",
    "fit_surrogate": "domains.surrogates.api",
    "load": "explain.explainer",
    "wrap": "domains.surrogates.api",
}


def __getattr__(name: str) -> Any:
    """Imports torch only once it is needed."""
    if name not in _MODULES:
        raise AttributeError(f"module 'cemap' has no attribute {name!r}")
    return getattr(import_module(f"cemap.{_MODULES[name]}"), name)
