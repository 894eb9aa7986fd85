"""`de.Optimizer`: the search of `minimize`, as ask and tell.

The search runs until it needs costs that it has not been told, and halts there with its state
consistent. Once they are all told, it takes the same step again.
"""

import copy
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from optidyno.core import checks
from optidyno.core.errors import InvalidInput
from optidyno.core.result import Stop
from optidyno.core.run.checkpoint import Record
from optidyno.core.run.clock import Halt
from optidyno.core.run.controls import Controls, SearchControls, takes
from optidyno.core.run.loop import Loop
from optidyno.de.arguments import make_job
from optidyno.de.backends.numpy.adaptive import NumpyEngine
from optidyno.de.backends.numpy.classic import NumpyRun
from optidyno.de.job import Job
from optidyno.de.result import Result
from optidyno.de.search import checkpoint, single

_ROUNDING = 3e-6  # of the box's size: a point that kept six digits


class Optimizer:
    """Differential evolution for an objective that cannot be called as a function.

    Example:
        search = de.Optimizer(bounds, max_evals=2000, checkpoint="search.zip")
        while not search.done:
            points = search.ask()
            search.tell(points, [measure(point) for point in points])
        print(search.result())
    """

    @takes(SearchControls)
    def __init__(
        self,
        bounds: Any,
        *,
        method: str = "auto",
        population: int | None = None,
        x0: ArrayLike | None = None,
        mutation: float | None = None,
        recombination: float | None = None,
        dtype: DTypeLike = "float64",
        constraints: Any = None,
        integrality: ArrayLike | None = None,
        polish: bool = True,
        tol: float | None = None,
        patience: int | None = None,
        noisy: bool = False,
        max_generations: int | None = None,
        **controls: Unpack[SearchControls],
    ) -> None:
        """The arguments are as for `minimize`.

        Args:
            noisy: Measurements vary, so a batch holds some points several times. Measure each.
            backend: "auto" or "numpy". The others make the same points, and evaluate them too.
            checkpoint: A file that each `tell` is saved to, and resumed from if it exists.
        """
        checked = Controls.of(controls)
        if checked.backend not in ("auto", "numpy") or checked.device not in (None, "cpu"):
            raise InvalidInput(
                'an Optimizer evaluates nothing, so it has only backend "numpy" on device "cpu"'
            )
        self._loop = loop = Loop(checked, checkpoint.FORMAT)
        loop.autosaves = False
        job, loop.limits = make_job(
            self._costs,
            bounds,
            replace(checked, seed=loop.seed),
            method=method,
            population=population,
            x0=x0,
            mutation=mutation,
            recombination=recombination,
            dtype=dtype,
            constraints=constraints,
            integrality=integrality,
            tol=tol,
            patience=patience,
            noisy=noisy,
            max_generations=max_generations,
            saved=loop.saved,
        )
        job, self._variables = replace(job, call=self._costs), job.problem.variables
        self._begin_batch(np.zeros((0, job.dim), job.dtype))
        started = NumpyRun(job) if isinstance(job, Job) else NumpyEngine(job)
        self._search = single.new_search(job, loop, started, bool(polish))
        self._identity = checkpoint.identify(job, loop, bool(polish))
        self._search.saved_with, self._search.sees_all = self._record, True
        single.resume(self._search)
        self._advance()
        if loop.checkpoint and loop.saved:
            with loop.checkpoint.reading():
                self._restore_batch(loop.saved)

    @property
    def done(self) -> bool:
        """Whether the search is over."""
        return self._stop is not Stop.RUNNING

    @property
    def pending(self) -> NDArray[Any]:
        """The points that were asked for, before a restart too, and have not been told."""
        return self._points[self._was_asked & ~self._is_told]

    def ask(self, n: int | None = None) -> NDArray[Any]:
        """Rows of points to evaluate: the rest of this generation, or at most `n` of them.

        There are none while the search waits for pending points, or once it is done. After a
        restart, the pending points are offered again.
        """
        most = None if n is None else checks.asked(n)
        rows = np.flatnonzero(~self._is_handed_out & ~self._is_told)[:most]
        self._is_handed_out[rows] = True
        if not self._was_asked[rows].all():
            self._was_asked[rows] = True
            self._loop.save(self._search)
        return self._points[rows]

    def tell(self, points: ArrayLike, values: ArrayLike) -> None:
        """Takes any points of this generation, in any order. A value of NaN or None ranks worst."""
        told = self._variables.bounds.points("points", points)
        costs, rows = checks.told_values(values, len(told)), self._rows_of(told)
        with np.errstate(over="ignore"):
            self._values[rows], self._is_told[rows] = costs, True
        if not self.done and self._is_told.all():
            self._advance()
        self._loop.save(self._search)

    def result(self) -> Result:
        """The best so far, with all that has been told."""
        search = copy.copy(self._search)
        search.loop = copy.copy(self._loop)
        search.loop.tally = replace(self._loop.tally, rows=list(self._loop.tally.rows))
        search.count_unfinished(self._trials[self._is_told], self._values[self._is_told])
        if search.point is None:
            raise InvalidInput("there is no result yet; tell at least one value first")
        return search.result(self._stop, "numpy")

    def _begin_batch(self, points: NDArray[Any]) -> None:
        self._trials, self._values = points.copy(), np.zeros(len(points), points.dtype)
        self._points: NDArray[Any] = self._variables.to_user(self._trials)
        self._was_asked, self._is_handed_out, self._is_told = np.zeros((3, len(points)), bool)

    def _costs(self, points: NDArray[Any]) -> NDArray[Any]:
        """The search's objective."""
        if self._is_told.all() and np.array_equal(points, self._trials):
            costs = self._values
            self._begin_batch(points[:0])
            return costs
        self._begin_batch(points)
        raise Halt(Stop.RUNNING)

    def _advance(self) -> None:
        """Ctrl-C is the caller's to act on, and comes once the search is ready to go on."""
        self._stop = self._loop.run(self._search)
        if self._loop.clock.is_interrupted:
            self._loop.clock.is_interrupted = False
            self._stop = self._loop.run(self._search)
            self._loop.save(self._search)
            raise KeyboardInterrupt

    def _rows_of(self, told: NDArray[Any]) -> list[int]:
        """Each point's place in the batch. A batch may hold a point more than once."""
        is_open, rows, places = ~self._is_told, [], dict[bytes, list[int]]()
        for row in np.flatnonzero(is_open).tolist():
            places.setdefault(self._points[row].tobytes(), []).append(row)
        for point in told:
            same = (each for each in places.get(point.tobytes(), []) if is_open[each])
            rows.append(row if (row := next(same, -1)) >= 0 else self._nearest(point, is_open))
            is_open[rows[-1]] = False
        return rows

    def _nearest(self, point: NDArray[Any], is_open: NDArray[np.bool_]) -> int:
        """The open point that this is, but for digits lost on its way back."""
        lower, upper, is_log = self._variables.bounds
        size = np.where(is_log, point, np.maximum(np.abs(lower), np.abs(upper))).astype(float)
        gaps = np.abs(self._points / 2 - point / 2) / np.where(size, size, 1)
        distances = np.where(is_open, gaps.max(axis=1, initial=0), np.inf)
        if distances.min(initial=np.inf) <= checks.ROUND_TRIP:
            return int(distances.argmin())
        # A local search's points may all round to one, so only their order tells them apart.
        if _is_rounded(point) and (is_near := distances <= _ROUNDING).any():
            return int(is_near.argmax())
        raise InvalidInput(
            f"the search is not waiting for the point {point.tolist()!s:.200}; tell each point "
            "once, with the digits that `ask` gave, and pass earlier points as x0"
        )

    def _record(self) -> Record:
        return self._identity | {
            "pending": self.pending,
            "told_points": self._points[self._is_told],
            "told_values": self._values[self._is_told],
        }

    def _restore_batch(self, saved: Record) -> None:
        """`minimize` leaves no batch."""
        assert self._loop.checkpoint
        if "pending" not in saved:
            return
        try:
            rows = self._rows_of(np.concatenate([saved["told_points"], saved["pending"]]))
        except InvalidInput:
            raise self._loop.checkpoint.refusal(
                "waits for other points than this search does; give the same max_evals, target "
                "and x0 as before, or name another file"
            ) from None
        told = rows[: len(saved["told_points"])]
        self._was_asked[rows] = self._is_told[told] = True
        self._values[told] = saved["told_values"]


def _is_rounded(point: NDArray[Any]) -> bool:
    """It has been through float32 or a few decimal digits, so is no earlier point told twice."""
    if point.dtype != np.float64:
        return False
    with np.errstate(over="ignore"):
        return all(each in (float(f"{each:.12g}"), float(np.float32(each))) for each in point)
