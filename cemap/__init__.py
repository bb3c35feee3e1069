"""cemap explains a network's outputs in the words of an OWL ontology.

The names below, and those of `cemap.pyfunc`, are the whole Python API. Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cemap.errors import CemapError

if TYPE_CHECKING:
    from cemap.api.explainer import Explainer
    from cemap.api.fit import fit
    from cemap.api.label import label
    from cemap.api.loading import load
    from cemap.api.surrogates import compare, fit_surrogate, wrap
    from cemap.explain.audit import Audit
    from cemap.explain.explanation import Explanation
    from cemap.surrogates.explaining.explanation import SurrogateExplanation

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
    "label",
    "load",
    "wrap",
]

_MODULES = {
    "Audit": "explain.audit",
    "Explainer": "api.explainer",
    "Explanation": "explain.explanation",
    "SurrogateExplanation": "surrogates.explaining.explanation",
    "compare": "api.surrogates",
    "fit": "api.fit",
    "fit_surrogate": "api.surrogates",
    "label": "api.label",
    "load": "api.loading",
    "wrap": "api.surrogates",
}


def __getattr__(name: str) -> Any:
    """Imports torch only once it is needed."""
    if name not in _MODULES:
        raise AttributeError(f"module 'cemap' has no attribute {name!r}")
    return getattr(import_module(f"cemap.{_MODULES[name]}"), name)
