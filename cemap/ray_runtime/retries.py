"""What follows when work on a worker goes wrong. Ray Data's pools and Tune's trials share this policy.

A mistake of the user's ends the run with its message. A fault in the code ends it with its traceback. Work that was
lost with a process, a node or a connection is tried again, on workers that are planned anew for the nodes that are
left. Ray's own retries are not used: Data would wait for a dead actor's node to come back, and Tune passes over a trial
whose actor dies while it is starting.
"""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

from ray.exceptions import RayError, RayTaskError

from cemap.errors import CemapError
from cemap.ray_runtime.devices import missing_gpu

RETRIES = 3


class StoreError(RayError):
    """A worker could not reach the object store."""


def outcome_of(work: Callable[[], object]) -> dict[str, str]:
    """Runs on a worker. An error that was raised there would reach the user inside Ray's tracebacks."""
    outcome = {"mistake": "", "store_error": "", "warning": missing_gpu()}
    try:
        work()
    except CemapError as error:
        outcome["mistake"] = str(error)
    except OSError as error:  # A disk's errors have a number, and a store's have none.
        outcome["mistake" if error.errno else "store_error"] = str(error)
    return outcome


def failure_in(outcome: Mapping[str, Any]) -> CemapError | StoreError | None:
    """Runs on the driver, where the user can see the worker's warning."""
    if outcome["warning"]:
        warnings.warn(outcome["warning"], stacklevel=1)
    if outcome["mistake"]:
        return CemapError(outcome["mistake"])
    return StoreError(outcome["store_error"]) if outcome["store_error"] else None


def with_retries(attempt: Callable[[], None]) -> None:
    """`attempt` does whatever is left to do."""
    for _ in range(RETRIES + 1):
        try:
            return attempt()
        except RayTaskError:
            raise
        except RayError as error:
            lost = error
    cause = "could not use the store" if isinstance(lost, StoreError) else "died, perhaps for lack of memory,"
    raise CemapError(
        f"Workers {cause} in each of {RETRIES + 1} attempts. Finished work is kept, so run the command again. "
        f"The last error: {in_brief(lost)}"
    )


def in_brief(error: BaseException) -> str:
    return " ".join(str(error).split())[:400] or type(error).__name__
