"""Until the commands import it from `cemap.progress`."""

from cemap.progress import Bars

__all__ = ["Bars"]
