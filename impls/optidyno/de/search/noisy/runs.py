"""Which run of CMA-ES goes next.

| Phase | What it does |
| --- | --- |
| explore | Runs from random points, each with twice the population, until noise stops it. |
| refine | The best of them goes on, and its population doubles each time that it stalls. |

It explores until two runs have ended at one place, or a sixth of the budget is spent; or half of
it, if runs have ended in different basins. If the best one converged, as it does where the noise
vanishes, nothing is left to refine, and exploring goes on.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from optidyno.de.search.noisy.cube import Cube
from optidyno.de.search.noisy.run import Run

_SAME_PLACE = 1e-4  # of the cube's radius
_EXPLORED, _EXPLORED_IF_DISPUTED, _EXPLORED_AT_MOST = 0.17, 0.5, 0.7  # of the budget
_OPEN_PRECISION = 1 / 32  # of the noise


@dataclass(frozen=True, eq=False)
class Runs:
    current: Run | None = None
    """None until a sample of the box has given it a start."""
    best: Run | None = None
    """Of those that have ended."""
    is_best_final: bool = False
    """It converged."""
    is_refining: bool = False
    is_confirmed: bool = False
    """A second run has ended at the best."""
    is_precise: bool = False
    """Noise has stopped it, with an error that is small enough."""
    is_disputed: bool = False
    """Two runs have ended at values that noise does not explain."""
    restarts: int = 0

    @property
    def leader(self) -> Run | None:
        if self.best and not (self.current and self.current.level < self.best.level):
            return self.best
        return self.current

    def after(
        self, run: Run, cube: Cube, tol: float | None, spent: float, most: int, is_open: bool
    ) -> Self:
        """Once `run` has had a generation.

        `spent` is the share of the budget that has gone, and `most` the largest population that the
        rest has room for.
        """
        has_converged, is_stalled = run.has_converged(cube, tol or 0), run.is_stalled
        if self.is_refining and not has_converged:
            if not is_stalled:
                return replace(self, current=run)
            error = run.noise * len(run.point) / run.size  # about what it leaves of a quadratic
            wanted = run.noise * _OPEN_PRECISION * is_open if tol is None else tol
            if error <= wanted:
                return replace(self, current=run, is_precise=True)
            return replace(self, current=run.grown(most))

        is_late = spent >= _EXPLORED_AT_MOST and self.best and not self.is_best_final
        if not (has_converged or is_stalled or is_late):
            return replace(self, current=run)
        now = self._with_ended(run, has_converged)
        is_enough = spent >= (_EXPLORED_IF_DISPUTED if now.is_disputed else _EXPLORED)
        if now.is_best_final or not (is_enough or (now.is_confirmed and not now.is_disputed)):
            return now
        assert now.best
        return replace(now, current=now.best.grown(most), best=None, is_refining=True)

    def _with_ended(self, run: Run, has_converged: bool) -> Self:
        now, best = (
            replace(self, current=None, is_refining=False, restarts=self.restarts + 1),
            self.best,
        )
        is_same = best is not None and _are_at_one_place(run, best)
        if best and not is_same and abs(run.level - best.level) > max(run.noise, best.noise):
            now = replace(now, is_disputed=True)
        if best is None or run.level < best.level:
            return replace(now, best=run, is_best_final=has_converged, is_confirmed=is_same)
        return replace(now, is_confirmed=self.is_confirmed or is_same)


def _are_at_one_place(first: Run, second: Run) -> bool:
    one, other = first.distribution, second.distribution
    reach = 2 * np.hypot(one.spreads, other.spreads) + _SAME_PLACE
    return bool((np.abs(one.mean - other.mean) <= reach).all()) and math.isfinite(first.level)
