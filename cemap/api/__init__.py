"""The Python API: `fit`, `load`, `Explainer` and the surrogates' functions."""
