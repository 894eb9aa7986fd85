"""The search of an adaptive method, as cycles of stages.

A cycle is one search and then a polish of its best point; auto/schedule.py says which search.
`lshade` and `jso` only evolve.

| Stage | What it does | It resumes from |
| --- | --- | --- |
| evolve | An epoch, which knows nothing of the earlier ones. | its members |
| wave | Runs of CMA-ES, side by side. | their distributions |
| descend | One local search, from the best of the first sample. | a log of its costs |
| scout | Short local searches from random points. | the same |
| sweep | Searches along each axis through the record. | the same |
| polish | A precise local search. | the same |
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import checks, rng
from optidyno.core.result import Stop
from optidyno.core.run.checkpoint import Record
from optidyno.core.run.loop import Done, Loop, Step
from optidyno.de.backends.contract import EPOCH, Engine, Members, new_epochs
from optidyno.de.job import AdaptiveJob
from optidyno.de.methods import rules
from optidyno.de.result import Result
from optidyno.de.search import planning
from optidyno.de.search.auto import account as kinds
from optidyno.de.search.auto import migration, restarts
from optidyno.de.search.auto.account import Account, Ends
from optidyno.de.search.auto.schedule import Cycle, Schedule
from optidyno.de.search.auto.sweep import Sweep
from optidyno.de.search.base import DESearch
from optidyno.de.search.cma.wave import Wave
from optidyno.de.search.local import stages
from optidyno.de.search.local.evaluations import Evaluations, Spent

_STAGES = "evolve", "wave", "descend", "scout", "sweep", "polish", "between"
_EVOLVE, _WAVE, _DESCEND, _SCOUT, _SWEEP, _POLISH, _BETWEEN = _STAGES
_POLISH_SHARES = 0.005, 0.1  # the least and the most of a search's evaluations that is kept for it
_POLISH_STEPS = 30
_RECORD_POLISH_SHARE, _HORIZON_PER_VARIABLE = 0.3, 3000
_CHECKS = 16  # in an epoch, of whether it can still gain
_FEWEST_TO_CUT_SHORT = 64  # members; such an epoch's last stretch has too few to fill a batch
_STEP_SHARE = 4  # of the generations so far, which spreads the history evenly on a log scale
_KEYS = {"x0_count": "has_x0"}  # in a checkpoint
_PLATEAU = (
    "The objective is flat along x[{}] but for values very near zero, so the solution may be on a "
    'plateau; try a log scale, with bounds of (low, high, "log").'
)


@dataclass
class _Place:
    """Where the cycle has got to."""

    stage: str = _BETWEEN
    began: int = 0
    """The count of evaluations when the cycle did."""
    allowance: int = 0
    """The stage's."""
    check_at: int = 0
    """The epoch's count of evaluations at its next check."""
    bar: float = math.inf
    """The best cost when the cycle began."""
    cost: float = math.inf
    """The cycle's best."""


class AdaptiveSearch(DESearch):
    job: AdaptiveJob
    _wave: Wave
    _wave_evaluations: Evaluations

    def __init__(self, job: AdaptiveJob, loop: Loop, engine: Engine, polish: bool) -> None:
        super().__init__(job, loop, engine)
        self._engine, self._place, self._epoch = engine, _Place(), np.zeros(1, EPOCH)
        self._is_local = polish and job.method.restarts and stages.applies(job)
        self._schedule = Schedule(job, loop, self._is_local)
        self._account, self._cycle = Account.new(job), Cycle(kinds.SAMPLE, 0)
        self._point = job.objective.lower
        self._log: list[float] = []
        self._owed = job.x0[:0]
        """Points that an earlier release asked for, and this one would not."""

    def next_step(self) -> Step | Stop:
        """An epoch's. The other stages take their own, since SciPy's searches cannot pause."""
        if len(self._owed):
            self._pay_owed()
        place = self._place
        others = {
            _WAVE: self._run_wave,
            _DESCEND: self._descend,
            _SCOUT: self._scout,
            _SWEEP: self._sweep,
            _POLISH: self._polish,
        }
        while True:
            if place.stage == _EVOLVE:
                if most := self._generations_to_check():
                    most = min(most, 1 + self.loop.tally.generations // _STEP_SHARE)
                    return self.step(self._evolve, int(self._epoch["size"][0]), most)
                self._end_epoch()
            elif place.stage != _BETWEEN:
                others[place.stage]()
            else:
                self.loop.halt_if_satisfied()
                if stop := self._verdict():
                    return stop
                self._begin_cycle()

    def _verdict(self) -> Stop | None:
        if self.job.method.restarts:
            if self._schedule.has_converged(self._account):
                return Stop.STALLED if self._account.plateau else Stop.CONVERGED
        elif self._epoch["ending"][0] == rules.CONVERGED:
            return Stop.CONVERGED
        return Stop.MAX_EVALS if self.loop.left < rules.FEWEST_MEMBERS else None

    def result(self, stop: Stop, backend: str) -> Result:
        result, account = super().result(stop, backend), self._account
        if not account.plateau or self.cost < account.record:
            return result
        variables, axis = self.job.problem.variables, account.plateau - 1
        free = np.flatnonzero(variables.least < variables.most)
        variable = free[axis] if len(free) == self.job.dim else axis
        return replace(result, notes=(*result.notes, _PLATEAU.format(variable)))

    def _enter(self, stage: str, allowance: float) -> None:
        self._place.stage, self._place.allowance, self._log = stage, int(min(allowance, 2**62)), []

    def _key(self) -> NDArray[np.int64]:
        cycles, is_epoch = self._account.cycles, self._cycle.kind == kinds.EPOCH
        stream = 2 * cycles[kinds.EPOCH] if is_epoch else 2 * sum(cycles) + 1
        return np.asarray(rng.draw(self.job.key, np.array([stream])))

    def _x0_count(self) -> int:
        kind = self._cycle.kind
        return 0 if self._account.cycles[kind] or kind == kinds.NARROW else len(self.job.x0)

    def _kept_for_polish(self, planned: float) -> int:
        least, most = (share * planned for share in _POLISH_SHARES)
        return int(min(max(least, _POLISH_STEPS * (2 * self.job.dim + 1)), most)) * self._is_local

    def _begin_cycle(self) -> None:
        place, left = self._place, self.loop.left
        self._cycle = cycle = self._schedule.next_cycle(self._account)
        place.began, place.bar, place.cost = self.loop.tally.evaluations, self.cost, math.inf
        if cycle.kind in (kinds.SAMPLE, *kinds.EPOCHS):
            self._begin_epoch()
        elif cycle.kind in kinds.WAVES:
            is_short = left < 100 * cycle.size
            self._enter(
                _WAVE, left - self._kept_for_polish(min(left, 4 * cycle.planned) * (not is_short))
            )
            self._begin_wave()
        else:
            self._enter(_SCOUT if cycle.kind == kinds.SCOUTS else _SWEEP, cycle.planned)

    def _begin_epoch(self) -> None:
        job, planned, count = self.job, self._cycle.planned, self._x0_count()
        allowance = size = self._cycle.size
        if self._cycle.kind != kinds.SAMPLE:
            spare = max(planned - (size or int(planning.population(job, planned, count))), 0)
            allowance = planned - min(self._kept_for_polish(planned), spare)
            size = min(size or int(planning.population(job, allowance, count)), allowance)
        self._enter(_EVOLVE, allowance)
        is_checked = job.method.restarts and not job.is_population_fixed
        self._place.check_at = allowance // _CHECKS if is_checked else allowance
        self._epoch = new_epochs(job, self._key(), allowance, size, count)

    def _generations_to_check(self) -> int:
        """0 once the epoch is over, or cannot gain."""
        (epoch,), place = self._epoch, self._place
        if epoch["ending"] not in (rules.RUNNING, rules.ON_TARGET):
            return 0
        spent, size = int(epoch["evaluations"]), int(epoch["size"])
        if spent and place.check_at <= spent < place.allowance:
            costs = self._engine.members(size).costs
            least, spread = float(costs[0]), float(costs[-1]) - float(costs[0])
            hope = restarts.hope(self._account, self._schedule.may_converge)
            check_at = spent + place.allowance // _CHECKS + 1
            is_cut = check_at > place.allowance and epoch["first_size"] >= _FEWEST_TO_CUT_SHORT
            if is_cut or 0 < hope * spread < least - place.bar:
                return 0
            place.check_at = check_at
        return max(-((spent - place.check_at) // size), 1)

    def _evolve(self, generations: int) -> Done:
        (epoch,) = self._epoch
        size, spent, done = (int(epoch[name]) for name in ("size", "evaluations", "generation"))
        self.audit_if_due()
        epoch["ending"] = rules.RUNNING  # a resumed run may have another target
        self._point = self._engine.advance(self._epoch, generations)
        spent, done = int(epoch["evaluations"]) - spent, int(epoch["generation"]) - done
        return self.done(spent, done, epoch["best"], self._point, size, "evolve")

    def _end_epoch(self) -> None:
        place, account, (epoch,) = self._place, self._account, self._epoch
        place.cost = float(epoch["best"])
        account.first_best = min(account.first_best, float(epoch["first_best"]))
        if self._cycle.kind == kinds.SAMPLE and self._is_local:
            self._enter(_DESCEND, self._cycle.planned - self._cycle.size)
        else:
            self._begin_polish()

    def _begin_wave(self) -> None:
        place, may_converge = self._place, self._schedule.may_converge
        self._wave = restarts.begin(
            self.job, self._account, self._cycle, self._key(), place.bar, may_converge
        )
        self._wave_evaluations = Evaluations(self, self._engine, place.allowance, None, "evolve")

    def _run_wave(self) -> None:
        with suppress(Spent):
            self._wave_evaluations.run(self._wave)
        self._place.cost, self._point = self._wave_evaluations.cost, self._wave_evaluations.point
        self._begin_polish()

    def _search(self, search: Callable[[Evaluations], None], stage: str = "polish") -> None:
        evaluations = Evaluations(self, self._engine, self._place.allowance, self._log, stage)
        with suppress(Spent):
            search(evaluations)
        if evaluations.cost < self._place.cost:
            self._place.cost, self._point = evaluations.cost, evaluations.point

    def _descend(self) -> None:
        self._search(lambda it: stages.descend(it, self._point))
        self._begin_polish()

    def _scout(self) -> None:
        self._search(lambda it: stages.scout(it, self._key(), self._x0_count(), self._place.bar))
        self._begin_polish()

    def _sweep(self) -> None:
        account, is_thorough = self._account, bool(self._cycle.size)
        sweep = Sweep(self.job, account.point, account.record, account.first_best)
        self._search(lambda it: sweep.run(it, self._key(), is_thorough), "evolve")
        account.is_swept, account.is_separable = True, sweep.is_separable
        account.is_flat = account.is_flat | sweep.is_flat
        account.plateau = int(sweep.is_plateau.argmax() + 1) if sweep.is_plateau.any() else 0
        account.note_scale(sweep.first_best)
        account.is_stepped |= sweep.is_stepped
        if sweep.rounds:
            account.was_sweep_gaining = sweep.was_gaining
            account.thorough_sweeps += 1
        self._begin_polish()

    def _begin_polish(self) -> None:
        """A search that is behind gets a short one if its vote may count, and otherwise none."""
        left, kind, spent = self.loop.left, self._cycle.kind, self.loop.tally.evaluations
        horizon = max(spent, min(left, _HORIZON_PER_VARIABLE * self.job.dim))
        most: float = self._kept_for_polish(horizon)
        if self._place.cost < self._place.bar:
            most = left if left < 2 * most else max(most, _RECORD_POLISH_SHARE * horizon)
        elif kind not in kinds.EPOCHS and not (self._schedule.may_converge and kind in kinds.WAVES):
            most = 0
        self._enter(_POLISH, min(most, left))

    def _polish(self) -> None:
        place, account, cycle = self._place, self._account, self._cycle
        if self._is_local and place.allowance > 1:
            self._search(lambda it: stages.polish(it, self._point, place.cost))
        if self.job.method.restarts:
            self._vote()
        # Scouts under constraints make few evaluations, but take their time over them.
        least = cycle.planned if cycle.kind == kinds.SCOUTS else 1
        account.spent[cycle.kind] += max(self.loop.tally.evaluations - place.began, least)
        account.cycles[cycle.kind] += 1
        self._enter(_BETWEEN, 0)

    def _vote(self) -> None:
        job, account, kind, cost = self.job, self._account, self._cycle.kind, self._place.cost
        point = job.problem.rounded(self._point)
        is_new = account.note_end(job, kind, cost, point, self.loop.tally.evaluations)
        is_level = bool(account.agrees(job, cost, point))
        if kind in kinds.WAVES:
            restarts.end(job, account, kind, self._wave, is_new, is_level)
        elif kind in kinds.EPOCHS:
            has_moved = cost < self._epoch["first_worst"]
            has_finished = self._epoch["ending"] == rules.CONVERGED
            ends = Ends(np.array([cost]), np.array([is_level]), has_moved, has_finished)
            account.note_populations(kind, ends)

    def _pay_owed(self) -> None:
        """So that what an `Optimizer` was told, or is yet to be told, counts."""
        Evaluations(self, self._engine, len(self._owed), None).costs(self._owed)
        self._owed = self._owed[:0]
        if self._place.stage == _POLISH and self.point is not None:
            self._place.cost, self._point = self.cost, self.point

    def _has_members(self) -> bool:
        return self._place.stage == _EVOLVE and bool(self._epoch["generation"][0])

    def _has_wave(self) -> bool:
        return self._cycle.kind in kinds.WAVES and self._place.stage != _BETWEEN

    def method_state(self) -> dict[str, Any]:
        (epoch,) = self._epoch
        state = asdict(self._place) | self._account.saved() | {"cycle": list(self._cycle)}
        state |= {"point": self._point, "log": np.array(self._log), "owed": self._owed}
        state |= {
            "epoch": {_KEYS.get(name, name): epoch[name].tolist() for name in EPOCH.names or ()}
        }
        if self._has_members():
            state |= self._engine.members(int(epoch["size"]))._asdict()
        if self._has_wave():
            state |= restarts.saved(self._wave)
        if self._place.stage == _WAVE:
            state |= {"cost": self._wave_evaluations.cost, "point": self._wave_evaluations.point}
        return state

    def restore(self, saved: Record) -> None:
        has_begun = bool(self.loop.tally.evaluations)
        if has_begun and saved["version"] < 3:
            is_changed = saved["state"]["stage"] != _EVOLVE
            saved = migration.upgraded(self.job, saved)
        else:  # the first batch is not saved as a state, so it may be an earlier release's still
            is_changed = not has_begun and self.job.is_legacy
            is_changed &= self._is_local or not self.job.is_population_fixed
        super().restore(saved)
        if is_changed and self.job.method.restarts and "pending" in saved:
            self._owed = np.concatenate([saved["told_points"], saved["pending"]])
        self.job.check_members(
            self._owed, np.zeros(len(self._owed), self.job.dtype), len(self._owed)
        )

    def restore_method(self, state: dict[str, Any]) -> None:
        job = self.job
        self._place = place = _Place(**{k: type(v)(state[k]) for k, v in asdict(_Place()).items()})
        self._account, self._cycle = Account.restored(job, state), Cycle(*state["cycle"])
        checks.stored_counts("counts", [place.began, place.allowance, place.check_at, *self._cycle])
        self._point, self._log, self._owed = state["point"], state["log"].tolist(), state["owed"]
        job.check_members(self._point[None], np.zeros(1, job.dtype), 1)
        if place.stage not in _STAGES or self._cycle.kind not in kinds.KINDS:
            raise ValueError("its stage is unknown")
        for name in EPOCH.names or ():
            self._epoch[name] = state["epoch"][_KEYS.get(name, name)]
        # The kernels read that many rows, and this call's x0 may have fewer.
        self._epoch["x0_count"] = np.clip(self._epoch["x0_count"], 0, len(job.x0))
        if place.stage == _EVOLVE:
            _check_epoch(self._epoch[0], job)
        if self._has_members():
            members = Members(*(state[name] for name in Members._fields))
            for points in (members.points, members.archive):
                job.check_members(points, members.costs, int(self._epoch["size"][0]))
            self._engine.restore(members)
        if self._has_wave() or place.stage == _WAVE:
            restarts.check(job, self._account, self._cycle)
            self._begin_wave()
            restarts.restore(self._wave, state)
            evaluations = self._wave_evaluations
            evaluations.spent = self.loop.tally.evaluations - place.began
            evaluations.cost, evaluations.point = place.cost, self._point


def _check_epoch(epoch: Any, job: AdaptiveJob) -> None:
    """The kernels trust these numbers."""
    first_size, spent, allowance = (
        int(epoch[n]) for n in ("first_size", "evaluations", "allowance")
    )
    fits = (
        rules.FEWEST_MEMBERS <= first_size <= min(rules.MOST_MEMBERS, allowance)
        and 0 <= spent <= allowance - epoch["size"] * (epoch["ending"] == rules.RUNNING)
        and epoch["size"] == rules.size_after(spent, first_size, allowance)
        and 0 <= epoch["memory"] < job.method.memories
    )
    if not fits:
        raise ValueError("its epoch's counts do not fit together")
