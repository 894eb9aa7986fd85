"""Where the runs of a cycle's wave begin, and what their ends add to the account."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.de.job import AdaptiveJob
from optidyno.de.search import planning, scales
from optidyno.de.search.auto.account import NEARBY, SMALL, WAVES, Account, Ends
from optidyno.de.search.auto.schedule import MOST_ENTRIES, VOTES, Cycle
from optidyno.de.search.cma import parameters, wave
from optidyno.de.search.cma.space import Space, padded, pitch
from optidyno.de.search.cma.wave import Endings, Wave

_WIDEST_STEP, _HALVINGS = 0.25, 5  # in radii of the box
_RUNGS = np.array([2, 7, 3, 6, 10])
"""Nearby runs take steps of about 2 to minus these, in turn, and stay with one while it gains."""
_SAME_POINT = 1e-5  # of the box's radius
_MOST_LIFETIMES = 8
_SAVED = "runs", "vectors", "factors"


def hope(account: Account, may_converge: bool) -> float:
    """How many times the range of its costs a population may be behind, and still go on.

    In a narrow valley that range is tiny, so only a problem of many minima warrants haste.
    """
    return 1e3 if account.misses > 1 and not may_converge else 1e6


def begin(
    job: AdaptiveJob, account: Account, cycle: Cycle, key: Any, best: float, may_converge: bool
) -> Wave:
    count, roots = account.cycles[cycle.kind], _roots(job, account)
    space = Space.of(job, roots if (count + (cycle.kind != SMALL)) % 2 == 0 else None)
    keys = rng.draw(key, np.arange(cycle.runs))
    shares = rng.uniform(rng.draw(keys[:, None], -1 - np.arange(1 + len(space.low))))
    luck, means = shares[:, 0], rng.between(shares[:, 1:], space.low, space.high)
    steps: Any = _WIDEST_STEP
    if cycle.kind == SMALL and count:
        steps = np.ldexp(_WIDEST_STEP, -(_HALVINGS * luck).astype(int))
    elif cycle.kind == NEARBY:
        rungs = _RUNGS[(account.rung + np.arange(cycle.runs)) % len(_RUNGS)]
        means[:], steps = space.of_point(account.point), np.ldexp(0.7 + 0.7 * luck, -rungs)

    patience, lifetime, longest = wave.usual_limits(job.dim, cycle.size)
    is_voting = may_converge and cycle.kind == SMALL and account.votes < VOTES and count
    if is_voting:  # a run that is cut short has no vote
        lifetime = longest = min(max(longest, 2 * account.generations), _MOST_LIFETIMES * longest)
    # With no sign of another minimum, a run need not be followed to the last digit.
    is_plain = may_converge and account.is_settled and not account.misses
    radius = job.objective.upper / 2 - job.objective.lower / 2
    noise = planning.noise(job, account.record, account.first_best)
    endings = Endings(
        best,
        hope(account, may_converge),
        patience,
        lifetime,
        longest,
        account.record,
        max(float(noise), (job.converges_within or 0) / 2),
        padded(account.point),
        padded(radius * (_SAME_POINT * is_plain * ~roots)),
    )
    begun = Wave(job, space, cycle.size, keys, means, steps, endings)
    is_learned = account.factor.size and not begun.state.has_roots
    if cycle.kind == NEARBY and is_learned and count % 3 != 2:  # what it learned may be the trouble
        begun.state.factors[:] = account.factor
    return begun


def _roots(job: AdaptiveJob, account: Account) -> NDArray[np.bool_]:
    """The variables that seem to be smaller than their bounds suggest."""
    size = np.maximum(np.abs(job.objective.lower), np.abs(job.objective.upper))
    is_lost = account.is_flat.any() or account.record == math.inf
    is_small = np.abs(account.point) < size / scales.DECADES
    return np.asarray(scales.spans_decades(job) & (is_small | is_lost) | account.is_flat)


def end(
    job: AdaptiveJob, account: Account, kind: int, ended: Wave, is_new: bool, is_level: bool
) -> None:
    """`is_new` is what `note_end` gave, and `is_level` whether the polish came to the record."""
    state, runs = ended.state, ended.state.runs
    winner = int(runs["best"].argmin())
    is_at_record = account.agrees(job, runs["best"], state.vectors[:, wave.BEST, : job.dim])
    is_at_record |= (runs["ending"] == wave.LEVEL) & (not is_new)
    is_at_record[winner] |= is_level
    has_moved, has_finished = runs["best"] < runs["first_worst"], runs["ending"] != wave.RUNNING
    has_finished &= (runs["ending"] != wave.STALLED) | (not is_new)  # it may have more to gain
    account.note_populations(kind, Ends(runs["best"], is_at_record, has_moved, has_finished))
    if kind == SMALL:
        account.generations = int(runs["generation"].sum()) // len(runs)
    if kind == NEARBY:
        account.rung = (account.rung + (winner if is_new else len(runs))) % len(_RUNGS)
    if (is_new or not account.factor.size) and not state.has_roots:
        factor = state.factors[winner]
        with np.errstate(over="ignore"):
            size = math.sqrt((factor * factor).cumsum()[-1] / job.dim)
        if 0 < size < math.inf:
            account.factor = factor / size


def saved(running: Wave) -> dict[str, Any]:
    return {f"wave_{name}": getattr(running.state, name) for name in _SAVED}


def check(job: AdaptiveJob, account: Account, cycle: Cycle) -> None:
    """Of a checkpoint, before a wave is begun from it. The kernel trusts these numbers."""
    shape = parameters.factor_rows(job.dim), pitch(job.dim)
    fits = (
        cycle.kind in WAVES
        and cycle.size >= 4
        and cycle.size % 2 == 0
        and 0 < cycle.runs * cycle.size * job.dim <= MOST_ENTRIES
        and account.factor.shape in ((0, 0), shape)
    )
    if not fits:
        raise ValueError("its wave does not fit the problem")


def restore(begun: Wave, state: dict[str, Any]) -> None:
    """Raises `ValueError` if it does not fit."""
    for name in _SAVED:
        ours, theirs = getattr(begun.state, name), state[f"wave_{name}"]
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            raise ValueError("its wave does not fit the problem")
        ours[:] = theirs
