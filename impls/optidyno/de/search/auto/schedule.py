"""Which search `auto` makes next, how large it is, and when there have been enough.

| Kind | Search |
| --- | --- |
| sample | A few random points and `x0`, and a local search from the best. It comes first. |
| sweep | Along each axis through a new record. |
| scouts | Short local searches from random points, for narrow basins that a population misses. |
| small | A wave of small CMA-ES runs from random points, which sample basins and follow valleys. |
| large | One with a population that grows from run to run, which sees through ripples. |
| nearby | A wave from the record, which refines it or hops to a better basin beside it. |
| epoch | L-SHADE, for longer each time. It copes with several funnels, steps and constraints. |
| narrow | L-SHADE with few members, which samples the basins of such problems cheaply. |

The last six share the evaluations, and those that have found the best costs get most. It goes by
counts and costs alone, so it is the same on every backend.
"""

import math
from typing import NamedTuple

from optidyno.core.run.loop import Loop
from optidyno.de.job import AdaptiveJob
from optidyno.de.methods.rules import FEWEST_MEMBERS
from optidyno.de.search import planning
from optidyno.de.search.auto import sweep
from optidyno.de.search.auto.account import (
    EPOCH,
    EPOCHS,
    LARGE,
    NARROW,
    NEARBY,
    SAMPLE,
    SCOUTS,
    SMALL,
    SWEEP,
    WAVES,
    Account,
)
from optidyno.de.search.cma import parameters

_SHARES = {SCOUTS: 0.2, SMALL: 0.15, LARGE: 0.25, EPOCH: 0.55, NARROW: 0.15}
_BY_RANK = 1, 1 / 1.5, 1 / 4, 1 / 8, 1 / 8
_AHEAD = 0.3  # of a cycle, which its kind's share must cover before it begins
_OPENING_SCOUTS = 0.13  # of the first epoch, where the user chose its population
_SEPARABLE_FACTOR, _STEPPED_FACTOR = 0.25, 5
_NEARBY_SHARES = 0.5, 0.3, 0.15, 0.05  # by its failures
_SWEEP_SHARE, _LEADING_SWEEP_SHARE = 0.03, 0.09

# Evaluations for each variable.
_FIRST_DESCENT, _FIRST_SCOUTS, _FIRST_SWEEP, _FIRST_EPOCH = 100, 100, 130, 1000
_SCOUTS_FOR_A_DOUBT = 1000
_WAIT_FOR_A_DOUBT, _WAIT_AT_EVEN_ODDS, _LONGEST_WAIT = 1500, 2000, 64_000

VOTES, _MOST_DOUBTS = 3, 3
_CAUTION = 2
_PILOT = 6  # a first epoch of less than this share of the budget only shows whether more will pay
_EPOCH_GROWTH, _SIZE_GROWTH = 4, 3
_FIRST_SIZES, _NEARBY_SIZES = 4, 3  # times the usual size
_NARROW_EPOCH, _NARROW_MEMBERS, _MISSES_FOR_NARROW = 1000, 14, 4
_WIDEST_BATCH, _LARGEST_SIZE = 512, 1024
MOST_ENTRIES = 2**22
"""In a wave's points and factors."""


class Cycle(NamedTuple):
    """One search, and the polish of its best point."""

    kind: int
    planned: int
    """Evaluations. For a wave, it is only a forecast."""
    size: int = 0
    """The points in a generation of one run. For a sweep, 1 if it is to be thorough."""
    runs: int = 1


class Schedule:
    def __init__(self, job: AdaptiveJob, loop: Loop, is_local: bool) -> None:
        self._job, self._loop, self._is_local = job, loop, is_local
        self._usual = parameters.usual_size(job.dim)
        # Only SLSQP can follow an equality.
        self._has_waves = not job.problem.has_equalities and self._usual * job.dim <= MOST_ENTRIES
        self._has_sweeps = self._has_waves and job.dim <= sweep.MOST_VARIABLES

    @property
    def may_converge(self) -> bool:
        """Otherwise it spends its whole budget."""
        return self._loop.limits.is_open or self._job.converges_within is not None

    def has_converged(self, account: Account) -> bool:
        """The more that searches have disagreed, the longer it waits."""
        if not self.may_converge:
            return False
        idle = self._loop.tally.evaluations - account.record_evaluations
        if account.votes < self._votes(account):  # the record may be too hard to reach again
            is_best_seen = account.is_settled and account.misses > 0
            return is_best_seen and idle >= 2 * _LONGEST_WAIT * self._job.dim
        is_checked = (
            (account.is_swept or not self._has_sweeps)
            and self._is_settled(account)
            and self._scouts_owed(account) <= 0
            and (account.cycles[EPOCH] or not account.misses)
        )
        doubts = min(account.doubts, _MOST_DOUBTS) * (not self._is_local)
        doubts = _MOST_DOUBTS if account.plateau else doubts
        # A few votes may be luck, unless the basin is so wide that a local search has found it too.
        is_wide = self._is_local and (
            account.leader == SAMPLE or account.bests[SCOUTS] == account.record
        )
        odds = (1 if is_wide else _CAUTION) * account.misses / max(account.votes - 2, 1)
        wait = min(_WAIT_FOR_A_DOUBT * doubts + _WAIT_AT_EVEN_ODDS * odds * odds, _LONGEST_WAIT)
        if account.is_stepped and account.misses:  # scouts cannot check what populations missed
            wait = min(_STEPPED_FACTOR * wait, _LONGEST_WAIT)
        return bool(is_checked) and (idle >= wait * self._job.dim or self._is_hasty(account))

    def _is_hasty(self, account: Account) -> bool:
        """`tol` asks for less proof, as long as no population has ended elsewhere."""
        return self._job.converges_within is not None and not (account.misses or account.plateau)

    def _votes(self, account: Account) -> int:
        return min(1 + account.doubts, VOTES) if self._is_hasty(account) else VOTES

    def _is_settled(self, account: Account) -> bool:
        """Or nearby waves cannot improve on the record."""
        return account.is_settled or not self._has_waves or account.failures >= VOTES

    def _scouts_owed(self, account: Account) -> int:
        """Populations all find the widest funnel, so their votes say little about the others."""
        doubts = 0 if self._is_hasty(account) else min(account.doubts, _MOST_DOUBTS)
        each = _FIRST_SCOUTS + _SCOUTS_FOR_A_DOUBT * doubts
        return self._is_local * (each * self._job.dim - account.spent[SCOUTS])

    def next_cycle(self, account: Account) -> Cycle:
        left = self._loop.left
        if cycle := self._opening(account, left) or self._sweep(account, left):
            return cycle
        if self.may_converge and (cycle := self._confirmation(account, left)):
            return cycle
        offers = (self._scouts, self._small, self._large, self._nearby, self._wide, self._narrow)
        return min(
            filter(None, (each(account, left) for each in offers)),
            key=lambda it: _due_at(account, it),
            default=None,
        ) or self._epoch(account, left)

    def _confirmation(self, account: Account, left: float) -> Cycle | None:
        """What convergence still lacks, if that is little."""
        if account.votes < self._votes(account):  # small runs are the cheapest votes
            return self._small(account, left) if account.is_settled and not account.misses else None
        if self._scouts_owed(account) > 0:
            planned = max(self._scouts_owed(account), _FIRST_SCOUTS * self._job.dim)
            return Cycle(SCOUTS, int(min(planned, left)))
        return None if self._is_settled(account) else self._nearby(account, left)

    def _opening(self, account: Account, left: float) -> Cycle | None:
        """A population that the user chose is the first epoch's, so that comes first."""
        job = self._job
        if not job.method.restarts or (job.is_population_fixed and not account.cycles[EPOCH]):
            epoch = self._epoch(account, left)
            spare = int(min(_OPENING_SCOUTS * epoch.planned, epoch.planned - job.population))
            is_due = self._is_local and not account.cycles[SCOUTS] and spare > 0
            return Cycle(SCOUTS, spare) if is_due else epoch
        if any(account.cycles):
            return self._blind_sample(account, left)
        size = min(job.dim + 4, left // 20, MOST_ENTRIES // job.dim)
        size = int(min(max(size, FEWEST_MEMBERS, len(job.x0)), left))
        planned = min(size + _FIRST_DESCENT * job.dim, max(0.7 * left, size))
        return Cycle(SAMPLE, int(planned), size)

    def _blind_sample(self, account: Account, left: float) -> Cycle | None:
        """Until a cost is finite, searches only drift, so even draws get half the evaluations."""
        spent, dim = self._loop.tally.evaluations, self._job.dim
        size = int(min(spent, _LARGEST_SIZE, MOST_ENTRIES // dim, left / 2))
        is_due = account.record == math.inf and account.spent[SAMPLE] < spent / 2
        if not is_due or size < FEWEST_MEMBERS:
            return None
        return Cycle(SAMPLE, int(min(size + _FIRST_DESCENT * dim, left)), size)

    def _epoch(self, account: Account, left: float) -> Cycle:
        job, limits, count = self._job, self._loop.limits, account.cycles[EPOCH]
        if job.method.restarts and self._has_waves and not job.is_population_fixed:
            # One that came to the record is long enough to vote again.
            growth = max(count - account.epoch_votes * self.may_converge, 0)
            usual = _FIRST_EPOCH * job.dim * _EPOCH_GROWTH ** min(growth, 8)
            return Cycle(EPOCH, int(left if left < (2 if count else _PILOT) * usual else usual))
        is_budgeted = limits.evaluations < math.inf and not limits.is_open
        return Cycle(EPOCH, int(planning.plan(job, count, left, is_budgeted=is_budgeted)))

    def _wide(self, account: Account, left: float) -> Cycle | None:
        """A short epoch is of use only where CMA-ES is not."""
        cycle = self._epoch(account, left)
        is_ample = cycle.planned >= 0.9 * _FIRST_EPOCH * self._job.dim
        is_suited = account.is_stepped or account.leader == EPOCH or not self._has_waves
        return cycle if is_ample or is_suited else None

    def _narrow(self, account: Account, left: float) -> Cycle | None:
        """Its batches are small, so it runs only where it is known to pay, or time is no object."""
        job, size = self._job, _NARROW_MEMBERS + self._job.dim
        is_suited = account.is_stepped or (
            self.may_converge and account.misses >= _MISSES_FOR_NARROW
        )
        planned = int(min(_NARROW_EPOCH * job.dim << min(account.cycles[NARROW], 5), left))
        if is_suited and not job.is_population_fixed and size * job.dim <= MOST_ENTRIES:
            return Cycle(NARROW, planned, size) if planned >= 20 * size else None
        return None

    def _sweep(self, account: Account, left: float) -> Cycle | None:
        dim = self._job.dim
        if not self._has_sweeps or account.record == math.inf or left < 2 * sweep.survey_size(dim):
            return None
        planned = int(min(_FIRST_SWEEP * dim << min(account.thorough_sweeps, 1), 0.8 * left))
        share = _LEADING_SWEEP_SHARE if account.leader == SWEEP else _SWEEP_SHARE
        credit = share * self._loop.tally.evaluations - account.spent[SWEEP]
        is_awaited = self.may_converge and account.votes >= self._votes(account)
        may_repeat = account.is_separable and account.was_sweep_gaining and not account.votes
        if account.is_separable and account.leader == SWEEP and not account.is_swept:
            return Cycle(SWEEP, sweep.survey_size(dim))  # only for the scale of the costs there
        is_due = not account.is_swept and (credit >= 0 or is_awaited)
        if is_due or (may_repeat and credit >= planned):
            return Cycle(SWEEP, planned, int(credit >= planned))
        return None

    def _scouts(self, account: Account, left: float) -> Cycle | None:
        dim = self._job.dim
        planned = min(_FIRST_SCOUTS * dim << min(account.cycles[SCOUTS], 6), left / 2)
        return Cycle(SCOUTS, int(planned)) if self._is_local and planned >= 40 * (dim + 1) else None

    def _small(self, account: Account, left: float) -> Cycle | None:
        return self._wave(SMALL, self._usual, account.spent[SMALL], left, account.generations)

    def _nearby(self, account: Account, left: float) -> Cycle | None:
        if account.record == math.inf or (account.is_settled and not account.misses):
            return None
        size = _NEARBY_SIZES * self._usual
        if not account.cycles[NEARBY] or left < self._run_length(size):
            size = self._usual
        return self._wave(NEARBY, size, account.spent[NEARBY] // 2, left)

    def _large(self, account: Account, left: float) -> Cycle | None:
        size: float = self._usual * _FIRST_SIZES * _SIZE_GROWTH ** min(account.cycles[LARGE], 8)
        size = min(size, _LARGEST_SIZE)
        if left < 2 * self._run_length(size):  # the last takes all that is left
            size = min(left // self._run_length(1), 2 * size)
        size = 2 * int(min(size, MOST_ENTRIES // self._job.dim) // 2)
        return self._wave(LARGE, size, 0, left) if size > self._usual else None

    def _wave(
        self, kind: int, size: int, wanted: int, left: float, generations: int = 0
    ) -> Cycle | None:
        """As many runs as take `wanted` evaluations, if a batch, memory and the budget allow."""
        job, length = self._job, self._run_length(size)
        if not self._has_waves or left < 10 * size:
            return None
        runs = min(wanted // max(length, generations * size), _WIDEST_BATCH // size)
        runs = max(runs, job.population // size * job.is_population_fixed)
        entries = job.dim * (size + parameters.factor_rows(job.dim))
        runs = int(max(min(runs, MOST_ENTRIES // entries, left / (2 * length)), 1))
        return Cycle(kind, int(min(runs * length, left)), size, runs)

    def _run_length(self, size: float) -> int:
        """The evaluations that a run usually takes."""
        return int(size) * (70 + 10 * self._job.dim)


def _due_at(account: Account, cycle: Cycle) -> float:
    """A measure of the time at which it should begin."""
    kind, forecast = cycle.kind, cycle.planned
    if kind == NARROW and account.cycles[kind]:  # most converge long before their allowance ends
        forecast = account.spent[kind] // account.cycles[kind]
    if kind == EPOCH and not account.cycles[kind]:
        forecast = min(forecast, _FIRST_EPOCH * len(account.point))
    if kind == NEARBY:
        share = _NEARBY_SHARES[min(account.failures, len(_NEARBY_SHARES) - 1)]
    else:
        ahead = sum(account.bests[each] < account.bests[kind] for each in _SHARES)
        share = _SHARES[kind] * _BY_RANK[ahead if account.cycles[kind] else 1]
    if account.is_stepped:
        share *= _STEPPED_FACTOR if kind in EPOCHS else 1 / _STEPPED_FACTOR if kind == SCOUTS else 1
    # If the variables do not interact, crossover pays, and there is no covariance to learn.
    if account.is_separable and account.misses and kind in WAVES:
        share *= _SEPARABLE_FACTOR
    return (account.spent[kind] + _AHEAD * forecast) / share
