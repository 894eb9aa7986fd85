"""The CPU kernel of the adaptive methods. numpy/adaptive.py is the plain version.

A member has a home of three rows: its point, its archived parent and its trial. Ranking moves only
the numbers of the homes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler import ir
from optidyno.compiler.ir import LANES
from optidyno.de.backends import choices
from optidyno.de.backends.choices import FIRST_CROSSOVER_DRAW
from optidyno.de.backends.numba import intrinsics as simd
from optidyno.de.methods import rules
from optidyno.de.methods.rules import FEWEST_MEMBERS, ONE, QUANTILES
from optidyno.devices.cpu import jit

POINT, ARCHIVED, TRIAL, ROWS_IN_HOME = range(4)
EVOLVE, TRY, SETTLE, EVALUATE = range(4)
"""What a call does: whole generations, either half of one, or only the trials' costs."""

_U = np.uint64  # an unsigned index spares Numba's handling of negative ones


class Arena(NamedTuple):
    """Arrays marked * are by rank, with a spare half for sorting."""

    rows: NDArray[Any]
    centre: NDArray[Any]
    homes: NDArray[np.int64]  # *: each member's first row
    costs: NDArray[Any]  # *
    trial_costs: NDArray[Any]
    controls: NDArray[np.int64]  # each trial's F and CR
    lower: NDArray[Any]
    upper: NDArray[Any]
    x0: NDArray[Any]
    noise: NDArray[np.int32]
    reals: NDArray[Any]
    ints: NDArray[np.int64]
    addresses: NDArray[np.int64]
    scratch: NDArray[np.uint8]
    evaluate: int
    memories: int
    is_jso: bool
    recentres: bool
    target: float  # NaN if there is none
    epsilon: float
    half: Any  # in the genes' type


@jit.inlined
def _recentres(arena: Arena, epoch: Any) -> bool:
    return bool(arena.recentres and epoch.size >= rules.FEWEST_TO_RECENTRE)


@jit.inlined
def _place_at_random(arena: Arena, epoch: Any, key: Any, rank: int) -> None:
    arena.homes[rank] = ROWS_IN_HOME * rank
    for gene in range(len(arena.lower)):
        lower, upper = arena.lower[gene], arena.upper[gene]
        share = np.float64(jit.draw(key, gene) >> _U(11)) * 2.0**-53
        value = min(max(lower * (1 - share) + upper * share, lower), upper)
        if rank < epoch.x0_count:
            value = np.float64(arena.x0[rank, gene])
        arena.rows[ROWS_IN_HOME * rank + TRIAL, gene] = value


@jit.inlined
def _draw_controls(arena: Arena, epoch: Any, key: Any, percent: int) -> tuple[int, int]:
    memory, word = jit.below(jit.draw(key, 0) >> _U(32), arena.memories), jit.draw(key, 3)
    rate = min(max(epoch.rates[memory] + arena.noise[word % _U(QUANTILES)], 0), ONE)
    scale = usual = epoch.scales[memory]
    for attempt in range(rules.TRIES, 0, -1):
        tried = usual + arena.noise[_U(QUANTILES) + (word >> _U(10 * attempt)) % _U(QUANTILES)]
        scale = tried if tried > 0 else scale
    if arena.is_jso:
        rate = max(rate, ONE * (7 if percent < 25 else 6 if percent < 50 else 0) // 10)
        scale = min(scale, ONE * (7 if percent < 60 else 10) // 10)
    return min(scale, ONE), rate


@jit.inlined
def _build_trial(arena: Arena, epoch: Any, key: Any, rank: int, percent: int) -> None:
    rows, homes, size, half = arena.rows, arena.homes, epoch.size, arena.half
    scale, rate = _draw_controls(arena, epoch, key, percent)
    arena.controls[rank, 0], arena.controls[rank, 1] = scale, rate
    elite, pull, pool = (11 * size + 50) // 100, scale, 2 * size
    if arena.is_jso:
        elite = size * (200 - percent) // 800
        pull = scale * (7 if percent < 20 else 8 if percent < 40 else 12) // 10
    word = jit.draw(key, 1)
    guide = rows[homes[jit.below(word, max(elite, 2))]]
    if rank == size - 1 and _recentres(arena, epoch):
        guide, pull, rate, pool = arena.centre, ONE, ONE, size

    a, b = jit.below(word >> _U(32), size - 1), jit.below(jit.draw(key, 2), pool - 2)
    b += b >= a
    b += b >= rank
    row_a, row_b = _U(homes[a + (a >= rank)]), _U(homes[b - size * (b >= size)] + (b >= size))
    own, trial = _U(homes[rank]), _U(homes[rank] + TRIAL)
    real_pull, real_scale = rows.dtype.type(pull / ONE), rows.dtype.type(scale / ONE)
    forced = jit.below(jit.draw(key, 0), len(arena.lower))
    for gene in range(len(arena.lower)):
        word = word >> _U(16) if gene % 4 else jit.draw(key, FIRST_CROSSOVER_DRAW + gene // 4)
        x, lower, upper = rows[own, gene], arena.lower[gene], arena.upper[gene]
        value = (
            x + real_pull * (guide[gene] - x) + real_scale * (rows[row_a, gene] - rows[row_b, gene])
        )
        if not lower <= value <= upper:
            bound = upper if value > upper else lower
            value = bound + (x * half - bound * half)
        rows[trial, gene] = simd.choose(
            (np.int64(word % _U(ONE)) < rate) | (gene == forced), value, x
        )


@jit.internal
def _try(arena: Arena, epoch: Any, begin: int, end: int, builds: bool) -> None:
    generation_key = jit.draw(epoch.key, epoch.generation)
    percent = 100 * epoch.evaluations // epoch.allowance
    for first in range(begin, end, LANES):
        count = min(LANES, end - first)
        for rank in range(first, first + count * builds):
            key = jit.draw(generation_key, rank)
            if epoch.generation:
                _build_trial(arena, epoch, key, rank, percent)
            else:
                _place_at_random(arena, epoch, key, rank)
        for lane in range(LANES):  # spare lanes repeat the last member
            row = arena.homes[first + min(lane, count - 1)] + TRIAL
            arena.addresses[lane] = simd.address_of(arena.rows, row * arena.rows.shape[1])
        arguments = (
            simd.address_of(arena.addresses, 0),
            count,
            simd.address_of(arena.trial_costs, first),
            simd.address_of(arena.reals, 0),
            simd.address_of(arena.ints, 0),
            simd.address_of(arena.scratch, 0),
        )
        simd.call_address(arena.evaluate, arguments)
        for rank in range(first, first + count):
            if np.isnan(arena.trial_costs[rank]):
                arena.trial_costs[rank] = np.inf


@jit.inlined
def _gain(arena: Arena, rank: int) -> Any:
    """Not above zero, or NaN, if there is none."""
    gain = np.float64(arena.costs[rank]) - np.float64(arena.trial_costs[rank])
    return rules.LARGEST_GAIN if gain > rules.LARGEST_GAIN else gain


@jit.inlined
def _learn(arena: Arena, epoch: Any) -> None:
    pupils, most = epoch.size - _recentres(arena, epoch), 0.0
    for rank in range(pupils):
        most = simd.choose(_gain(arena, rank) > most, _gain(arena, rank), most)
    if not most:
        return
    for kept, column in ((epoch.scales, 0), (epoch.rates, 1)):
        total, squares = np.int64(0), np.int64(0)
        for rank in range(pupils):
            if _gain(arena, rank) > 0:
                weight = np.int64(_gain(arena, rank) / most * rules.WEIGHT_STEPS) + 1
                total += weight * arena.controls[rank, column]
                squares += weight * arena.controls[rank, column] ** 2
        mean = squares // np.maximum(total, 1)
        kept[epoch.memory] = (kept[epoch.memory] + mean) // 2 if arena.is_jso else mean
    epoch.memory = (epoch.memory + 1) % (arena.memories - arena.is_jso)


@jit.inlined
def _replace(arena: Arena, epoch: Any) -> None:
    rows, is_start = arena.rows, epoch.generation == 0
    for rank in range(epoch.size):
        cost, home = arena.trial_costs[rank], arena.homes[rank]
        if is_start or cost <= arena.costs[rank]:
            kept = TRIAL if is_start else POINT if cost < arena.costs[rank] else ARCHIVED
            for gene in range(len(arena.lower)):
                rows[_U(home + ARCHIVED), gene] = rows[_U(home + kept), gene]
                rows[_U(home + POINT), gene] = rows[_U(home + TRIAL), gene]
            arena.costs[rank] = cost


@jit.inlined
def _sort(arena: Arena, size: int) -> None:
    """A stable merge sort, to and fro between the halves."""
    costs, homes, aside = arena.costs, arena.homes, len(arena.costs) // 2
    source, target, width = 0, aside, 1
    while width < size or source:
        for start in range(0, size, 2 * width):
            middle, end = min(start + width, size), min(start + 2 * width, size)
            left, right = start, middle
            for place in range(start, end):
                is_ahead = costs[_U(source + right)] < costs[_U(source + left)]
                takes_right = (left == middle) | ((right < end) & is_ahead)
                taken = _U(source + simd.choose(takes_right, right, left))
                costs[_U(target + place)], homes[_U(target + place)] = costs[taken], homes[taken]
                left, right = left + 1 - takes_right, right + takes_right
        source, target, width = target, source, 2 * width


@jit.inlined
def _has_gathered(arena: Arena, size: int) -> bool:
    for gene in range(len(arena.lower)):
        best = np.float64(arena.rows[arena.homes[0], gene]) / 2
        width = np.float64(arena.upper[gene]) / 2 - np.float64(arena.lower[gene]) / 2
        reach = 4 * arena.epsilon * max(abs(best), min(width, 1.0))
        for rank in range(size):
            if abs(np.float64(arena.rows[arena.homes[rank], gene]) / 2 - best) > reach:
                return False
    return True


@jit.inlined
def _find_centre(arena: Arena, size: int) -> None:
    count = min(size // 2, rules.MOST_IN_CENTRE)
    share = arena.rows.dtype.type(1 / count)
    for gene in range(len(arena.lower)):
        arena.centre[gene] = 0
    for rank in range(count):
        for gene in range(len(arena.lower)):
            arena.centre[gene] += arena.rows[_U(arena.homes[rank]), gene] * share


@jit.internal
def _settle(arena: Arena, epoch: Any) -> None:
    if epoch.generation:
        _learn(arena, epoch)
    _replace(arena, epoch)
    _sort(arena, epoch.size)
    spent, allowance = epoch.evaluations + epoch.size, epoch.allowance
    dropped = ((epoch.first_size - FEWEST_MEMBERS) * spent + allowance // 2) // allowance
    size = epoch.first_size - dropped
    best, worst = np.float64(arena.costs[0]), np.float64(arena.costs[size - 1])
    if not epoch.generation:
        epoch.first_best, epoch.first_worst = best, worst
    epoch.evaluations, epoch.size, epoch.best = spent, size, best
    epoch.generation += 1
    if _recentres(arena, epoch):
        _find_centre(arena, size)

    costs_agree = worst - best <= 8 * arena.epsilon * abs(best) and worst < epoch.first_worst
    is_due = epoch.generation % rules.GATHERING_PERIOD == 0
    if best <= arena.target:
        epoch.ending = rules.ON_TARGET
    elif costs_agree or (is_due and _has_gathered(arena, size)):
        epoch.ending = rules.CONVERGED
    elif spent + size > allowance:
        epoch.ending = rules.SPENT


def _work(arena: Arena, epochs: Any, data: Any, bests: Any, job: int, begin: int, end: int) -> None:
    """From `begin` to `end` are generations for `EVOLVE`, and otherwise ranks."""
    for place in range(len(epochs)):
        epoch = epochs[place]
        for datum in range(data.shape[1]):
            arena.reals[datum] = data[place, datum]
        if job in (TRY, EVALUATE):
            _try(arena, epoch, begin, end, job == TRY)
            continue
        for _ in range(begin, end):
            if epoch.ending != rules.RUNNING:
                break
            _try(arena, epoch, np.int64(0), epoch.size * (job == EVOLVE), job == EVOLVE)
            _settle(arena, epoch)
        for gene in range(len(arena.lower)):
            bests[place, gene] = arena.rows[arena.homes[0], gene]


work = jit.cached(_work, uses=(simd, choices, rules, ir))
jit.announce("adaptive differential evolution", work)
