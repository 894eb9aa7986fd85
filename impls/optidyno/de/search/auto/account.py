"""What `auto`'s searches have spent and found, which is all that its schedule goes by."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from optidyno.core import checks
from optidyno.de.job import AdaptiveJob
from optidyno.de.search import planning

KINDS = SAMPLE, SCOUTS, SWEEP, SMALL, LARGE, NEARBY, EPOCH, NARROW = range(8)
"""Of search; see schedule.py."""
WAVES, EPOCHS = (SMALL, LARGE, NEARBY), (EPOCH, NARROW)

_NEAR_COST, _NEAR_FALL = 1e-4, 1e-7  # of the record, and of its gain on random points
_RESCALING = 1e-6
_SCOUTS_FALL = 1e-12  # they are not polished


class Ends(NamedTuple):
    """Those of a cycle's populations, with an entry for each."""

    costs: NDArray[np.float64]
    is_at_record: NDArray[np.bool_]
    has_moved: NDArray[np.bool_]
    """On a plateau, it has seen nothing."""
    has_finished: NDArray[np.bool_]


@dataclass(eq=False)
class Account:
    """The lists have an entry for each kind."""

    point: NDArray[Any]
    """The record's."""
    is_flat: NDArray[np.bool_]
    """For each axis, whether a sweep has found it mostly level."""
    factor: NDArray[np.float64]
    """What CMA-ES learned at the record; empty if it has not been there."""
    cycles: list[int] = field(default_factory=lambda: [0] * len(KINDS))
    spent: list[int] = field(default_factory=lambda: [0] * len(KINDS))
    bests: list[float] = field(default_factory=lambda: [math.inf] * len(KINDS))
    first_best: float = math.inf
    """The best cost among random points."""
    record: float = math.inf
    """The best cost that a cycle has ended at."""
    leader: int = SAMPLE
    record_evaluations: int = 0
    """The kind that came to it first, and when."""
    votes: int = 0
    """The populations from random starts that ended at the record."""
    epoch_votes: int = 0
    """Those of them that were wide epochs."""
    misses: int = 0
    """The populations that ended somewhere else."""
    doubts: int = 0
    """The records that have fallen, and the times that scouts did not find the record."""
    is_settled: bool = False
    """A population has finished at the record."""
    is_swept: bool = False
    is_separable: bool = False
    is_stepped: bool = False
    """The cost has steps, as it does at a constraint too."""
    was_sweep_gaining: bool = False
    thorough_sweeps: int = 0
    plateau: int = 0
    """1 more than an axis along which the record is on a plateau that ends near zero, or 0."""
    generations: int = 0
    """The mean length of the last small wave's runs."""
    rung: int = 0
    failures: int = 0
    """Of the nearby waves: which step comes next, and how many in a row have gained nothing."""

    @classmethod
    def new(cls, job: AdaptiveJob) -> Self:
        return cls(
            job.objective.lower,
            np.zeros(job.dim, bool),
            np.zeros((0, 0)),
            is_stepped=bool(job.problem.constraints),
        )

    def agrees(self, job: AdaptiveJob, costs: Any, points: NDArray[Any]) -> Any:
        """Whether each is at the record."""
        first = {"first_best": self.first_best}
        with np.errstate(invalid="ignore", over="ignore"):
            is_within = np.abs(costs - self.record) < (job.converges_within or 0)
        return planning.agree(job, (self.record, self.point), (costs, points), first) | is_within

    def _fall(self) -> float:
        return self.first_best - self.record if self.first_best < 1e100 else 0.0

    def is_near(self, costs: Any) -> Any:
        """Whether each is as close to the record as searches come in a long, narrow valley."""
        margin = min(_NEAR_COST * abs(self.record), _NEAR_FALL * self._fall())
        with np.errstate(invalid="ignore", over="ignore"):
            return np.abs(costs - self.record) <= margin

    def note_end(
        self, job: AdaptiveJob, kind: int, cost: float, point: NDArray[Any], evaluations: int
    ) -> bool:
        """Takes in a cycle's best point. Gives whether it is a record, and at a new place."""
        is_first = self.record == math.inf
        is_new = cost < self.record and (is_first or not self.agrees(job, cost, point))
        self.failures += kind == NEARBY
        if is_new:
            if not self.is_near(cost):
                self.leader, self.misses, self.votes = kind, self.misses + self.votes, 0
                self.epoch_votes = 0
                self.doubts, self.record_evaluations = self.doubts + (not is_first), evaluations
            self.failures = 0 if kind == NEARBY else min(self.failures, 1)
            self.is_swept, self.is_settled, self.plateau = False, False, 0
        elif self.record - cost > abs(cost):  # that may be more than rounding; see `note_scale`
            self.is_swept = False
        if cost < self.record:
            self.bests = [cost if self.is_near(n) and self.is_near(cost) else n for n in self.bests]
            self.record, self.point = cost, point
        if kind == SCOUTS:
            is_near = self.is_near(cost) or cost - self.record <= _SCOUTS_FALL * self._fall()
            self.doubts += int(not is_near)
            self.bests[kind] = min(self.bests[kind], self.record if is_near else cost)
        return bool(is_new)

    def note_scale(self, first_best: float) -> None:
        """A much lower one shows that more was put down to rounding than should have been."""
        if first_best - self.record < _RESCALING * (self.first_best - self.record):
            self.votes, self.epoch_votes, self.is_settled = 0, 0, False
        self.first_best = first_best

    def note_populations(self, kind: int, ends: Ends) -> None:
        """After `note_end`. Only those from random starts are evidence that there is no better."""
        self.is_settled |= bool((ends.is_at_record & ends.has_finished).any())
        if kind != NEARBY:
            is_hit = ends.is_at_record | self.is_near(ends.costs)
            self.votes += int((ends.has_moved & is_hit).sum())
            self.epoch_votes += int(kind == EPOCH and is_hit.any() and ends.has_moved.any())
            self.misses += int((ends.has_moved & ~is_hit).sum())
            best = self.record if is_hit.any() else float(ends.costs.min())
            self.bests[kind] = min(self.bests[kind], best)

    def saved(self) -> dict[str, Any]:
        return {f"account_{each.name}": getattr(self, each.name) for each in fields(self)}

    @classmethod
    def restored(cls, job: AdaptiveJob, state: dict[str, Any]) -> Self:
        """Raises `ValueError` if it does not fit the job."""
        account = cls.new(job)
        for name, usual in list(vars(account).items()):
            value = state[f"account_{name}"]
            if type(value) is not type(usual):
                raise ValueError(f"its {name} is out of range")
            setattr(account, name, value)
        counts = [each for each in vars(account).values() if type(each) is int]
        checks.stored_counts("counts", [*counts, *account.cycles, *account.spent])
        job.check_members(account.point[None], np.zeros(1, job.dtype), 1)
        lengths = {len(account.cycles), len(account.spent), len(account.bests)}
        fits = account.is_flat.shape == (job.dim,) and account.plateau <= job.dim
        if lengths != {len(KINDS)} or not fits:
            raise ValueError("its account does not fit the problem")
        account.bests = [float(each) for each in account.bests]
        return account
