"""The noisy search's steps: generations, and then a measurement of the answer.

Each generation also evaluates its centre a few times. That shows the noise, and gives a run that is
cut short an honest value. A step changes nothing until it has its costs, so it can be taken again.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.core.result import Stop
from optidyno.core.run.checkpoint import Record
from optidyno.core.run.loop import Done, Loop, Step
from optidyno.de.backends.contract import Engine
from optidyno.de.job import NoisyJob
from optidyno.de.result import Result
from optidyno.de.search.base import DESearch
from optidyno.de.search.noisy import named, regression, storing
from optidyno.de.search.noisy.budget import FEWEST_REPEATS, Budget, measured_count
from optidyno.de.search.noisy.cube import Cube
from optidyno.de.search.noisy.distribution import Distribution, Floats
from optidyno.de.search.noisy.ending import Ending
from optidyno.de.search.noisy.estimate import Estimate
from optidyno.de.search.noisy.run import Run
from optidyno.de.search.noisy.runs import Runs

_NAMED_SHARE = 0.4
_FIRST_SPREAD, _SPREAD_AT_X0, _LEAST_FIRST_SPREAD = 0.5, 0.2, 0.01  # of the box's radius
_GENERATIONS_TO_START, _GENERATIONS_TO_GROW = 15, 6  # that the budget must have room for
_FEWEST_POINTS, _FEWEST_TO_TRUST = 4, 16
_QUIET_GENERATIONS = 10


@dataclass(frozen=True, eq=False)
class _State:
    points: NDArray[Any]
    values: Floats
    """The latest that were finite and feasible, for the regression."""
    runs: Runs = field(default_factory=Runs)
    members: named.State | None = None
    """The named method's, until it is over."""
    generations: int = 0
    evaluations: int = 0
    """Those of measurements apart."""
    has_seen_noise: bool = False
    next_target_check: int = 0
    answer: Estimate | None = None
    ending: Ending | None = None


class NoisySearch(DESearch):
    job: NoisyJob

    def __init__(self, job: NoisyJob, loop: Loop, engine: Engine) -> None:
        super().__init__(job, loop, engine)
        self._engine, self._cube, self._budget = engine, Cube(job), Budget(job, loop)
        self._state = _State(job.x0[:0], np.zeros(0), members={} if job.named else None)
        self._seconds_each = 0.0
        loop.heeds_target = False

    def _change(self, **changes: Any) -> None:
        self._state = replace(self._state, **changes)

    def next_step(self) -> Step | Stop:
        if (ending := self._state.ending) is None:
            advance, size = self._next_generation()
            if not (stop := self._reason_to_end(size)):
                return Step(lambda _: self._generation(advance, size), size)
            self._change(ending=(ending := self._ending(stop)))
        if (count := int(min(ending.missing, self.loop.left, self._budget.largest_batch))) < 1:
            return Stop(ending.stop)
        if self.loop.limits.seconds < math.inf and not self.loop.checkpoint:
            count = min(count, max(self._size, FEWEST_REPEATS))  # no later than a generation ends
        return Step(lambda _: self._measure(ending, count), count)

    def generations_left(self, size: int) -> float | Stop:
        """The stopping rules are heeded in `next_step`, since a measurement must follow them."""
        return 1

    @property
    def _is_noise_free(self) -> bool:
        return self._state.generations > _QUIET_GENERATIONS and not self._state.has_seen_noise

    @property
    def _spare(self) -> float:
        return self._budget.spare(self._is_noise_free)

    @property
    def _share_spent(self) -> float:
        return self._budget.share_spent(self._state.evaluations)

    @property
    def _first_size(self) -> int:
        """A new run's population."""
        size = self.job.population * 2 ** min(self._state.runs.restarts, 20)
        most = min(self._budget.largest_batch, self._spare / _GENERATIONS_TO_START)
        return int(max(min(size, most), self.job.population))

    def _next_generation(self) -> tuple[Callable[[], None], int]:
        """And its size, which is 0 if the budget has no room for it."""
        job, members = self.job, self._state.members
        if job.named and members is not None:
            size = named.size(job.named, members)
            if size and self._share_spent < _NAMED_SHARE and size + FEWEST_REPEATS <= self._spare:
                return partial(self._evolve, members), size + FEWEST_REPEATS * bool(members)
            self._end_named(members)
        if run := self._state.runs.current:
            repeats = max(FEWEST_REPEATS, run.size // 10)
            size = int(min(run.size, self._spare - repeats))
            return partial(self._sample, run, size, repeats), (size + repeats) * (
                size >= _FEWEST_POINTS
            )
        x0 = job.x0[:0] if self._state.generations else job.x0
        size = int(min(max(self._first_size, len(x0)), self._spare))
        return partial(self._start, size, x0), max(size, 0)

    def _reason_to_end(self, size: int) -> Stop | None:
        state, runs, job = self._state, self._state.runs, self.job
        if job.problem.variables.is_one_point:
            return Stop.CONVERGED
        level = runs.current.level if runs.current else math.inf
        own = self._stopping.generations_left(level if level < math.inf else self.cost, size)
        if isinstance(own, Stop):
            return own
        is_open = self.loop.limits.is_open
        is_settled = runs.is_confirmed or (is_open and self._share_spent >= 1)
        may_converge = is_open or job.converges_within is not None
        if runs.is_precise or (may_converge and runs.is_best_final and is_settled):
            return Stop.CONVERGED
        if not size:
            return Stop.MAX_EVALS
        if state.generations and self._budget.is_time_to_measure(size * self._seconds_each):
            return Stop.MAX_SECONDS
        if job.target is None or not state.answer or state.evaluations < state.next_target_check:
            return None
        is_likely = state.answer.mean + state.answer.stderr <= job.target
        return Stop.TARGET if is_likely and 2 * self._count <= self._spare else None

    @property
    def _count(self) -> int:
        """Of a measurement that is made now."""
        if self._is_noise_free:
            return FEWEST_REPEATS
        return max(
            measured_count(self._state.evaluations or self._budget.planned), _FEWEST_TO_TRUST
        )

    def _ending(self, stop: Stop) -> Ending:
        state, job, run = self._state, self.job, self._state.runs.leader
        if self.point is None:  # every variable is fixed
            count = self.loop.left if self._budget.is_counted else self._count
            return Ending.at(job.objective.lower, stop, int(count))
        if self.value == math.inf:
            return Ending.at(self.point, stop, 0)
        if stop is Stop.TARGET:
            return Ending.at(self.point, stop, self._count, self._count)
        count = int(min(self.loop.left, math.inf if stop is Stop.MAX_EVALS else self._count))
        has_converged = state.runs.is_best_final and run is state.runs.best
        if run and state.answer and not has_converged and count > FEWEST_REPEATS:
            seen = state.points, state.values
            if (fitted := regression.improved(job, self._cube, run, *seen)) is not None:
                checks = max(count // 8, 1)
                return Ending.at(fitted, stop, count - checks, checks)
        return Ending.at(self.point, stop, count)

    def _generation(self, advance: Callable[[], None], size: int) -> Done:
        began, before = self.loop.clock.seconds, self._state
        advance()
        self._seconds_each = (self.loop.clock.seconds - began) / size
        self._change(generations=before.generations + 1, evaluations=before.evaluations + size)
        return self._report(size, "evolve")

    def _report(self, size: int, stage: str) -> Done:
        if answer := self._state.answer:
            self.point, self.cost = answer.point, answer.mean
        self._size, self._stage = size, stage
        return Done(size, 1, self.value)

    def _evaluate(self, points: NDArray[Any], centre: Any, repeats: int) -> tuple[Floats, Estimate]:
        """The points' costs, and an estimate at their centre."""
        problem, state, count = self.job.problem, self._state, len(points)
        rows = problem.rounded(np.concatenate([points, np.tile(centre, (repeats, 1))]))
        costs = np.fmin(self._engine.costs(rows), np.inf).astype(float)
        values = np.where(problem.is_feasible(costs), costs, np.inf)
        estimate = Estimate(problem.rounded(centre), values[count:])
        if not state.answer and costs.min() <= self.cost:
            self.point, self.cost = rows[costs.argmin()], float(costs.min())
        if count:
            is_valid, most = np.isfinite(values), 2 * self._budget.largest_batch
            self._change(
                points=np.concatenate([state.points, rows[is_valid]])[-most:],
                values=np.concatenate([state.values, values[is_valid]])[-most:],
                has_seen_noise=state.has_seen_noise or estimate.noise > 0,
            )
        return costs[:count], estimate

    def _key(self) -> Any:
        return rng.draw(self.job.key, np.array([~self._state.generations]))

    def _start(self, size: int, x0: NDArray[Any]) -> None:
        """A sample of the box, whose best point begins a run."""
        points = self.job.starting_points(rng.draw(self._key(), np.arange(size))[:, None], len(x0))
        points = self._cube.on_equalities(self.job.problem.rounded(points))
        costs, _ = self._evaluate(points, points[0], 0)
        if costs[best := costs.argmin()] < math.inf:
            self._begin_run(points[best], _SPREAD_AT_X0 if best < len(x0) else _FIRST_SPREAD)

    def _begin_run(self, point: NDArray[Any], spread: Any, is_refining: bool = False) -> None:
        distribution = Distribution.around(self._cube.places(point), spread)
        run = Run(self._cube.kept_in_reach(distribution), self._first_size, point)
        self._change(runs=replace(self._state.runs, current=run, is_refining=is_refining))

    def _sample(self, run: Run, size: int, repeats: int) -> None:
        """A generation of CMA-ES."""
        draws = run.distribution.draws(self._key(), size)
        points = self._cube.points(run.distribution.places(draws))
        costs, estimate = self._evaluate(points, run.point, repeats)
        run = run.after(self._cube, draws, points, costs, estimate)
        most = int(min(self._budget.largest_batch, max(self._spare, 0) / _GENERATIONS_TO_GROW))
        tol, is_open = self.job.converges_within, self.loop.limits.is_open
        runs = self._state.runs.after(run, self._cube, tol, self._share_spent, most, is_open)
        self._change(runs=runs, answer=(runs.leader or run).estimate or self._state.answer)

    def _evolve(self, members: named.State) -> None:
        """A generation of the named method."""
        job, allowance = self.job, int(0.8 * _NAMED_SHARE * self._budget.planned)
        assert job.named

        def rank(trials: NDArray[Any]) -> NDArray[Any]:
            centre = members["points"][members["costs"].argmin()] if members else trials[0]
            costs, estimate = self._evaluate(trials, centre, FEWEST_REPEATS * bool(members))
            if estimate.mean < math.inf:
                self._change(answer=estimate)
            return costs.astype(job.dtype)

        generation = self._state.generations
        self._change(members=named.advanced(job.named, members, generation, allowance, rank))

    def _end_named(self, members: named.State) -> None:
        """CMA-ES begins at its best member, as widely as its better half is spread."""
        self._change(members=None)
        if members and members["costs"].min() < math.inf:
            ranked = members["points"][members["costs"].argsort(kind="stable")]
            spreads = self._cube.places(ranked[: len(ranked) // 2 + 1]).std(axis=0)
            point = self.job.problem.rounded(ranked[0])
            self._begin_run(point, np.maximum(spreads, _LEAST_FIRST_SPREAD), is_refining=True)

    def _measure(self, ending: Ending, count: int) -> Done:
        state, run = self._state, self._state.runs.leader
        _, new = self._evaluate(state.points[:0], ending.estimate.point, count)
        now, answer = ending.after(new, state.answer, run.noise if run else 0, self.job.target)
        if answer and answer.mean == math.inf:
            answer = None
        wait = state.evaluations + 5 * ending.count  # so that false hopes cost a fifth at most
        self._change(ending=now, answer=answer, next_target_check=wait)
        return self._report(count, "measure")

    def count_unfinished(self, points: NDArray[Any], costs: NDArray[Any]) -> None:
        """One lucky value must not replace an estimate."""
        if not self._state.answer:
            super().count_unfinished(points, costs)
        elif len(points):
            self.loop.count(Done(len(points), 0, self.value), len(points))

    @property
    def stderr(self) -> float:
        answer, run = self._state.answer, self._state.runs.leader
        if answer and run and len(answer.values) < _FEWEST_TO_TRUST:  # they may be close by chance
            return float(np.fmax(answer.stderr, run.noise / math.sqrt(len(answer.values))))
        return answer.stderr if answer else math.nan

    def result(self, stop: Stop, backend: str) -> Result:
        result, answer, target = super().result(stop, backend), self._state.answer, self.job.target
        notes = list(result.notes)
        if result.value < math.inf and not answer:
            notes.append("No point was evaluated again, so the value may be a lucky one.")
        if answer and (failed := len(answer.costs) - len(answer.values)):
            notes.append(
                f"The value leaves out {failed:,} of {len(answer.costs):,} evaluations at the "
                "solution, which were NaN or infinite."
            )
        fell_short = result.fell_short if target is None else not result.value <= target
        return replace(result, stderr=self.stderr, notes=tuple(notes), fell_short=fell_short)

    def _goals(self) -> list[Any]:
        return [self.loop.limits.evaluations, self.job.target, self.job.tol, self.job.patience]

    def method_state(self) -> Record:
        return storing.flattened(self._state, "noisy") | {"goals": self._goals()}

    def restore_method(self, state: Record) -> None:
        """A search that had ended goes on, if the reason for that may no longer hold."""
        self._state = saved = storing.rebuilt(_State, state, "noisy")
        self.job.check_members(
            saved.points, np.zeros(len(saved.values), self.job.dtype), len(saved.values)
        )
        if state["goals"] != self._goals() or (
            saved.ending and saved.ending.stop == Stop.MAX_SECONDS
        ):
            self._change(ending=None, runs=replace(saved.runs, is_precise=False))
