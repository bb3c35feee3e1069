"""Ray Serve. `cemap.serving:build` is the import path for Serve's config files; all else is internal."""

from cemap.serving.application import build

__all__ = ["build"]
