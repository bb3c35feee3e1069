"""A budget of solver work for one question. It counts work and never time, so a run repeats on any machine."""

from collections.abc import Sequence

import pysolvers
from pysat.solvers import MinisatGH

from cemap.logic import limits

# One unit is about a microsecond on a laptop.
_CALL = 40
_CONFLICTS_PER_SLICE = 100
_CONFLICT = 20


class OutOfEffort(Exception):
    """The question is past a limit. Whatever was learned on the way is still valid."""


class Effort:
    def __init__(self, units: int | None = None, whole: "Effort | None" = None) -> None:
        self.left, self._whole = units or limits.EFFORT, whole

    def half(self) -> "Effort":
        """A budget that is paid out of this one."""
        return Effort(self.left // 2 + 1, self)

    def spend(self, units: int) -> None:
        self.left -= units
        if self._whole is not None:
            self._whole.left -= units
        if self.left < 0:
            raise OutOfEffort

    def solve(self, solver: MinisatGH, assumptions: Sequence[int], size: int) -> bool:
        """Solve in slices of conflicts, paying for each. `size` is the number of variables."""
        self.spend(_CALL + size // 8)
        while True:
            solver.conf_budget(_CONFLICTS_PER_SLICE)
            try:
                answer: bool | None = solver.solve_limited(assumptions)
            except pysolvers.error as error:  # PySAT catches Ctrl-C itself
                raise KeyboardInterrupt from error
            if answer is not None:
                return answer
            self.spend(_CONFLICTS_PER_SLICE * (_CONFLICT + size // 200))
