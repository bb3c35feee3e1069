"""Ray Serve. The two functions here are import paths for Serve's settings; all else is internal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from cemap.ray_runtime.proxy import proxy_middleware

if TYPE_CHECKING:
    from ray.serve import Application

__all__ = ["build", "proxy_middleware"]


def build(args: Mapping[str, Any]) -> "Application":
    """docs/serving.md lists the `args`. Every bundle is checked before any replica starts."""
    from cemap.serving.application import application  # imports torch, which the proxy has no use for
    from cemap.serving.settings import read_settings

    return application(read_settings(args))
