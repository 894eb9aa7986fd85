"""The search of an adaptive method, as cycles of stages.

| Stage | What it does |
| --- | --- |
| scout | Short local searches from random points, for narrow basins that a population misses. |
| refine | Polishes the best of those, if it is the best so far. |
| evolve | An epoch, which knows nothing of the earlier ones. |
| polish | Polishes the epoch's best point. |

Wide cycles have all four stages, and populations that grow from one to the next. Between them come
narrow ones, with no scouts and a small population that is given time. Wide cycles see through
ripples; narrow ones follow long valleys, and sample many basins. `lshade` and `jso` only evolve.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import checks, rng
from optidyno.core.result import Stop
from optidyno.core.run.loop import Done, Loop, Step
from optidyno.de.backends.contract import EPOCH, Engine, Members, new_epochs
from optidyno.de.job import AdaptiveJob
from optidyno.de.methods import rules
from optidyno.de.search import planning
from optidyno.de.search.base import DESearch
from optidyno.de.search.local import stages
from optidyno.de.search.local.evaluations import Evaluations, Spent

_SCOUT, _REFINE, _EVOLVE, _POLISH = "scout", "refine", "evolve", "polish"
_SCOUT_SHARE, _REFINE_SHARE = 0.13, 0.02
_POLISH_SHARES = 0.02, 0.2  # the least and the most that is kept for it
_POLISH_STEPS = 30
_VOTES = 3
_IDLE_CYCLES, _IDLE_PER_VARIABLE = 24, 64_000
_NARROW_SHARE, _OPEN_NARROW_SHARE = 0.5, 2.0  # of what the wide cycles have spent
_NARROW_PER_VARIABLE, _NARROW_GROWTH, _NARROW_MEMBERS = 8000, 12, 14
_STEP_SHARE = 4  # of the generations so far, which spreads the history evenly on a log scale
_KEYS = {"x0_count": "has_x0"}  # in a checkpoint


@dataclass
class _Place:
    """Where the search has got to."""

    cycle: int = -1
    stage: str = _POLISH
    is_narrow: bool = False
    wide_cycles: int = 0
    narrow_spent: int = 0
    narrow_growth: int = 1
    planned: int = 0
    cycle_end: int = 0
    """The count of evaluations that the cycle may reach."""
    allowance: int = 0
    """The stage's."""
    bar: float = math.inf
    """The best cost when the cycle began."""
    cost: float = math.inf
    """Of the point that the stage starts from."""
    record: float = math.inf
    """The best cost that earlier stages ended at."""
    votes: int = 0
    """The epochs that ended at the record."""
    is_disputed: bool = False
    """A search has ended somewhere else, so there may be more to find."""
    record_cycle: int = 0
    record_evaluations: int = 0


class AdaptiveSearch(DESearch):
    job: AdaptiveJob

    def __init__(self, job: AdaptiveJob, loop: Loop, engine: Engine, polish: bool) -> None:
        super().__init__(job, loop, engine)
        self._engine, self._place, self._epoch = engine, _Place(), np.zeros(1, EPOCH)
        self._is_local = polish and job.method.restarts and stages.applies(job)
        self._point = self._record_point = job.objective.lower
        self._log: list[float] = []

    def next_step(self) -> Step | Stop:
        """An epoch's. The local searches before it take their own, since SciPy's cannot pause."""
        place, local = self._place, {_SCOUT: self._scout, _REFINE: self._refine}
        while True:
            if place.stage == _EVOLVE:
                if self._epoch["ending"][0] in (rules.RUNNING, rules.ON_TARGET):
                    most = 1 + self.loop.tally.generations // _STEP_SHARE
                    return self.step(self._evolve, int(self._epoch["size"][0]), most)
                self._end_epoch()
            elif place.allowance or place.stage != _POLISH:
                local.get(place.stage, self._polish)()
            else:
                self.loop.halt_if_satisfied()
                if stop := self._verdict():
                    return stop
                self._begin_cycle()

    def _verdict(self) -> Stop | None:
        place, limits = self._place, self.loop.limits
        if self.job.method.restarts:
            idle = self.loop.tally.evaluations - place.record_evaluations
            has_waited = place.cycle - place.record_cycle >= _IDLE_CYCLES
            has_waited |= idle >= _IDLE_PER_VARIABLE * self.job.dim
            if limits.is_open and place.votes >= _VOTES and (has_waited or not place.is_disputed):
                return Stop.CONVERGED
        elif place.cycle >= 0 and self._epoch["ending"][0] == rules.CONVERGED:
            return Stop.CONVERGED
        return Stop.MAX_EVALS if self.loop.left < rules.FEWEST_MEMBERS else None

    def _enter(self, stage: str, allowance: float) -> None:
        self._place.stage, self._place.allowance, self._log = stage, int(allowance), []

    def _left_in_cycle(self) -> int:
        return self._place.cycle_end - self.loop.tally.evaluations

    def _key(self, stream: int) -> NDArray[np.int64]:
        return np.asarray(rng.draw(self.job.key, np.array([2 * self._place.cycle + stream])))

    def _begin_cycle(self) -> None:
        job, place, loop = self.job, self._place, self.loop
        place.cycle, place.bar, spent = place.cycle + 1, self.cost, loop.tally.evaluations
        share = _OPEN_NARROW_SHARE if loop.limits.is_open else _NARROW_SHARE
        is_due = place.narrow_spent < share * (spent - place.narrow_spent)
        place.is_narrow = is_due and job.method.restarts and not job.is_population_fixed
        if place.is_narrow:
            place.planned = int(
                min(_NARROW_PER_VARIABLE * job.dim * place.narrow_growth, loop.left)
            )
        else:
            is_budgeted = loop.limits.evaluations < math.inf and not loop.limits.is_open
            place.planned = int(
                planning.plan(job, place.wide_cycles, loop.left, is_budgeted=is_budgeted)
            )
            place.wide_cycles += 1
        place.cycle_end = spent + place.planned
        self._enter(
            _SCOUT, 0 if place.is_narrow else min(_SCOUT_SHARE * place.planned, self._spare())
        )

    @property
    def _x0_count(self) -> int:
        return 0 if self._place.cycle else len(self.job.x0)

    def _population(self, allowance: int) -> int:
        usual = int(planning.population(self.job, allowance, self._x0_count))
        return min(usual, _NARROW_MEMBERS + self.job.dim) if self._place.is_narrow else usual

    def _spare(self) -> int:
        """What the epoch's first generation does not need."""
        left = self._left_in_cycle()
        return left - self._population(left) if self._is_local else 0

    def _search_locally(self, search: Callable[[Evaluations], None]) -> None:
        evaluations = Evaluations(self, self._engine, self._place.allowance, self._log)
        with suppress(Spent):
            search(evaluations)
        if evaluations.cost < self._place.cost:
            self._place.cost, self._point = evaluations.cost, evaluations.point

    def _scout(self) -> None:
        place, count = self._place, self._x0_count
        place.cost = math.inf
        self._search_locally(lambda it: stages.scout(it, self._key(1), count, place.bar))
        is_ahead = place.cost < place.bar
        self._enter(_REFINE, is_ahead * min(_REFINE_SHARE * place.planned, self._spare()))

    def _refine(self) -> None:
        job, place = self.job, self._place
        if place.allowance:
            self._search_locally(lambda it: stages.polish(it, self._point, self._place.cost))
        least, most = (share * place.planned for share in _POLISH_SHARES)
        kept = min(max(least, _POLISH_STEPS * (2 * job.dim + 1)), most, self._spare())
        self._enter(_EVOLVE, self._left_in_cycle() - int(kept))
        size = self._population(place.allowance)
        self._epoch = new_epochs(job, self._key(0), place.allowance, size, self._x0_count)
        if place.cost < place.record:
            self._vote(has_epoch=False)

    def _evolve(self, generations: int) -> Done:
        (epoch,) = self._epoch
        size, spent, done = (int(epoch[name]) for name in ("size", "evaluations", "generation"))
        self.audit_if_due()
        epoch["ending"] = rules.RUNNING  # a resumed run may have another target
        self._point = self._engine.advance(self._epoch, generations)
        spent, done = int(epoch["evaluations"]) - spent, int(epoch["generation"]) - done
        return self.done(spent, done, epoch["best"], self._point, size, "evolve")

    def _end_epoch(self) -> None:
        self._place.cost = float(self._epoch["best"][0])
        most = _POLISH_SHARES[1] * self._place.planned
        self._enter(_POLISH, max(min(self._left_in_cycle(), most), 1))

    def _polish(self) -> None:
        if self._is_local and self._place.allowance > 1:
            self._search_locally(lambda it: stages.polish(it, self._point, self._place.cost))
        self._vote(has_epoch=True)
        if (place := self._place).is_narrow:
            place.narrow_spent += place.planned - self._left_in_cycle()
            # More time does not help a population along an equality; the polish does that.
            if self._epoch["ending"][0] == rules.SPENT and not self.job.problem.has_equalities:
                place.narrow_growth = min(place.narrow_growth * _NARROW_GROWTH, _NARROW_GROWTH**6)
        self._enter(_POLISH, 0)

    def _vote(self, has_epoch: bool) -> None:
        """A scout can overturn the record, but only an epoch confirms it."""
        place, point = self._place, self.job.problem.rounded(self._point)
        epoch = self._epoch[0] if has_epoch else {"first_best": place.bar, "first_worst": -math.inf}
        record = place.record, self._record_point
        is_same = bool(planning.agree(self.job, record, (place.cost, point), epoch))
        place.votes = int(
            planning.votes(self.job, place.votes, is_same, place.record, place.cost, epoch)
        )
        place.is_disputed |= not is_same and place.record < math.inf
        if place.cost < place.record:
            place.record, self._record_point = place.cost, point
            if not is_same:
                place.record_cycle = place.cycle
                place.record_evaluations = self.loop.tally.evaluations

    def _has_members(self) -> bool:
        return self._place.stage == _EVOLVE and bool(self._epoch["generation"][0])

    def method_state(self) -> dict[str, Any]:
        (epoch,) = self._epoch
        state = asdict(self._place) | {"point": self._point, "record_point": self._record_point}
        state |= {
            "epoch": {_KEYS.get(name, name): epoch[name].tolist() for name in EPOCH.names or ()}
        }
        if self._has_members():
            state |= self._engine.members(int(epoch["size"]))._asdict()
        return state | {"log": np.array(self._log)}

    def restore_method(self, state: dict[str, Any]) -> None:
        job = self.job
        self._place = _Place(**{k: type(v)(state[k]) for k, v in asdict(self._place).items()})
        counts = {k: v for k, v in asdict(self._place).items() if type(v) is int}
        # A stage's allowance is what the earlier ones left, which can be less than nothing.
        checks.stored_counts("counts", [abs(counts.pop("allowance")), counts.pop("cycle") + 1])
        checks.stored_counts("counts", counts.values())
        self._point, self._record_point = state["point"], state["record_point"]
        job.check_members(np.array([self._point, self._record_point]), np.zeros(2, job.dtype), 2)
        self._log = state["log"].tolist()
        if self._place.stage not in (_SCOUT, _REFINE, _EVOLVE, _POLISH):
            raise ValueError("its stage is unknown")
        for name in EPOCH.names or ():
            self._epoch[name] = state["epoch"][_KEYS.get(name, name)]
        # The kernels read that many rows, and this call's x0 may have fewer.
        self._epoch["x0_count"] = np.clip(self._epoch["x0_count"], 0, len(job.x0))
        if self._place.stage == _EVOLVE:
            _check_epoch(self._epoch[0], job)
        if self._has_members():
            members = Members(*(state[name] for name in Members._fields))
            for points in (members.points, members.archive):
                job.check_members(points, members.costs, int(self._epoch["size"][0]))
            self._engine.restore(members)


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
