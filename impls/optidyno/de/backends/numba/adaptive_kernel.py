"""The CPU kernel of the adaptive methods. numpy/adaptive.py is the plain version.

A member has three rows: its point, its archived parent and its trial. Its home is a word that says
where they are, and which is which. Replacing and ranking members move only homes, so the leader of
a team does that alone; the team builds and evaluates the trials, and finds the centre.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler import ir
from optidyno.compiler.ir import LANES, QUAD
from optidyno.de.backends import choices
from optidyno.de.backends.choices import FIRST_CROSSOVER_DRAW
from optidyno.de.backends.numba import batch_kernel, team_kernel
from optidyno.de.backends.numba import intrinsics as simd
from optidyno.de.backends.numba.batch_kernel import NANOSECONDS, WIDTH, Calls
from optidyno.de.methods import rules
from optidyno.de.methods.rules import FEWEST_MEMBERS, ONE, QUANTILES
from optidyno.devices.cpu import closures, jit

POINT, ARCHIVED, TRIAL, ROWS_IN_HOME = range(4)
_ROLE_BITS = 2 * ROWS_IN_HOME
_FIRST_ROLES = POINT | ARCHIVED << 2 | TRIAL << 4
GENES_IN_STRIP = 4 * QUAD
RUN = 16
"""Sorting begins with runs of so many, and needs as much room past the end."""

_U = np.uint64  # an unsigned index spares Numba's handling of negative ones


class Arena(NamedTuple):
    """Arrays marked * are by rank."""

    rows: NDArray[Any]
    centre: int  # the row after the members', with a strip's room to spare beyond it
    homes: NDArray[np.int64]  # *
    costs: NDArray[Any]  # *
    trial_costs: NDArray[Any]  # *
    controls: NDArray[np.int64]  # *: each trial's F and CR
    risen_homes: NDArray[np.int64]  # of the members that gained, in two halves for sorting
    risen_costs: NDArray[Any]
    lower: NDArray[Any]  # padded, as rows are
    upper: NDArray[Any]
    x0: NDArray[Any]
    noise: NDArray[np.int32]
    dim: int
    memories: int
    is_jso: bool
    recentres: bool
    target: float  # NaN if there is none
    most_not_finite: int
    epsilon: float


class _Generation(NamedTuple):
    arena: Arena
    calls: Calls
    epochs: Any
    place: int


def first_homes(ranks: Any) -> Any:
    """For NumPy and the kernel alike, as the next is."""
    return (ROWS_IN_HOME * ranks) << _ROLE_BITS | _FIRST_ROLES


def row_of(homes: Any, role: Any) -> Any:
    return (homes >> _ROLE_BITS) + (homes >> (2 * role) & 3)


_first_home, _row = jit.inlined(first_homes), jit.inlined(row_of)


@jit.inlined
def _recentres(arena: Arena, epoch: Any) -> bool:
    return bool(arena.recentres and epoch.size >= rules.FEWEST_TO_RECENTRE)


@jit.inlined
def _place_at_random(arena: Arena, epoch: Any, key: Any, rank: int) -> None:
    arena.homes[rank] = _first_home(rank)
    for gene in range(arena.dim):
        lower, upper = arena.lower[gene], arena.upper[gene]
        share = np.float64(jit.draw(key, gene) >> _U(11)) * 2.0**-53
        value = min(max(lower * (1 - share) + upper * share, lower), upper)
        if rank < epoch.x0_count:
            value = np.float64(arena.x0[rank, gene])
        arena.rows[ROWS_IN_HOME * rank + POINT, gene] = value
        arena.rows[ROWS_IN_HOME * rank + TRIAL, gene] = value


@jit.inlined
def _draw_controls(arena: Arena, epoch: Any, key: Any, percent: int) -> tuple[int, int]:
    memory, word = _U(jit.below(jit.draw(key, 0) >> _U(32), arena.memories)), jit.draw(key, 3)
    rate = min(max(epoch.rates[memory] + arena.noise[word % _U(QUANTILES)], 0), ONE)
    scale = usual = epoch.scales[memory]
    for attempt in range(1, rules.TRIES + 1):
        tried = usual + arena.noise[_U(QUANTILES) + (word >> _U(10 * attempt)) % _U(QUANTILES)]
        if tried > 0:
            scale = tried
            break
    if arena.is_jso:
        rate = max(rate, ONE * (7 if percent < 25 else 6 if percent < 50 else 0) // 10)
        scale = min(scale, ONE * (7 if percent < 60 else 10) // 10)
    return min(scale, ONE), rate


@jit.inlined
def _build_trial(arena: Arena, epoch: Any, key: Any, rank: int, percent: int) -> None:
    rows, homes, size, pitch = arena.rows, arena.homes, epoch.size, len(arena.lower)
    scale, rate = _draw_controls(arena, epoch, key, percent)
    arena.controls[_U(rank), 0], arena.controls[_U(rank), 1] = scale, rate
    elite, pull, pool = (11 * size + 50) // 100, scale, 2 * size
    if arena.is_jso:
        elite = size * (200 - percent) // 800
        pull = scale * (7 if percent < 20 else 8 if percent < 40 else 12) // 10
    word = jit.draw(key, 1)
    guide = _row(homes[_U(jit.below(word, max(elite, 2)))], POINT) * pitch
    if rank == size - 1 and _recentres(arena, epoch):
        guide, pull, rate, pool = arena.centre * pitch, ONE, ONE, size

    a, b = jit.below(word >> _U(32), size - 1), jit.below(jit.draw(key, 2), pool - 2)
    b += b >= a
    b += b >= rank
    first = _row(homes[_U(a + (a >= rank))], POINT) * pitch
    second = _row(homes[_U(b - size * (b >= size))], ARCHIVED * (b >= size)) * pitch
    own, trial = _row(homes[_U(rank)], POINT) * pitch, _row(homes[_U(rank)], TRIAL) * pitch
    real_pull, real_scale = rows.dtype.type(pull / ONE), rows.dtype.type(scale / ONE)
    forced = jit.below(jit.draw(key, 0), arena.dim)
    for quad in range(pitch // QUAD):
        at = QUAD * quad
        x = simd.load(rows, own + at)
        difference = simd.load(rows, first + at) - simd.load(rows, second + at)
        mutant = x + real_pull * (simd.load(rows, guide + at) - x) + real_scale * difference
        mutant = simd.repair(mutant, x, simd.load(arena.lower, at), simd.load(arena.upper, at))
        draws = jit.draw(key, FIRST_CROSSOVER_DRAW + quad)
        simd.store(rows, trial + at, simd.cross_by_draws(mutant, x, draws, rate, forced - at))


@team_kernel.shared
def _try(generation: _Generation, begin: int, end: int, thread: int) -> None:
    """From `begin` to `end` are groups of members."""
    arena, calls, epoch = generation.arena, generation.calls, generation.epochs[generation.place]
    generation_key = jit.draw(epoch.key, epoch.generation)
    percent = 100 * epoch.evaluations // epoch.allowance
    last = min(end * calls.pace[WIDTH], epoch.size)
    for first in range(begin * calls.pace[WIDTH], last, LANES):
        count = min(LANES, last - first)
        for lane in range(count):
            key = jit.draw(generation_key, first + lane)
            if epoch.generation:
                _build_trial(arena, epoch, key, first + lane, percent)
            else:
                _place_at_random(arena, epoch, key, first + lane)
            start = _row(arena.homes[_U(first + lane)], TRIAL) * len(arena.lower)
            calls.words[_U(thread), lane] = simd.address_of(arena.rows, start)
        batch_kernel.evaluate(calls, thread, count)
        for lane in range(count):
            arena.trial_costs[_U(first + lane)] = calls.costs[_U(thread), lane]


@jit.inlined
def _gain(arena: Arena, rank: int) -> Any:
    gain = np.float64(arena.costs[_U(rank)]) - np.float64(arena.trial_costs[_U(rank)])
    return rules.LARGEST_GAIN if gain > rules.LARGEST_GAIN else gain


@jit.internal
def _learn(arena: Arena, epoch: Any) -> None:
    ranks, count, most = arena.risen_homes, 0, 0.0  # which are not in use yet
    for rank in range(epoch.size - _recentres(arena, epoch)):
        ranks[_U(count)] = rank
        count += arena.trial_costs[rank] < arena.costs[rank]
    if not count:
        return
    for place in range(count):
        gain = _gain(arena, ranks[place])
        most = gain if gain > most else most
    scales = scale_squares = rates = rate_squares = 0
    for place in range(count):
        weight = int(_gain(arena, ranks[place]) / most * rules.WEIGHT_STEPS) + 1
        scale, rate = arena.controls[_U(ranks[place]), 0], arena.controls[_U(ranks[place]), 1]
        scales, scale_squares = scales + weight * scale, scale_squares + weight * scale * scale
        rates, rate_squares = rates + weight * rate, rate_squares + weight * rate * rate
    scale, rate = scale_squares // max(scales, 1), rate_squares // max(rates, 1)
    if arena.is_jso:
        scale = (epoch.scales[epoch.memory] + scale) // 2
        rate = (epoch.rates[epoch.memory] + rate) // 2
    epoch.scales[epoch.memory], epoch.rates[epoch.memory] = scale, rate
    epoch.memory = (epoch.memory + 1) % (arena.memories - arena.is_jso)


@jit.inlined
def _replace(arena: Arena, epoch: Any) -> int:
    """Takes out the members that gained, and counts them. The rest close up, still in order."""
    risen, is_start = 0, epoch.generation == 0
    for rank in range(epoch.size):
        home, cost, trial_cost = arena.homes[rank], arena.costs[rank], arena.trial_costs[rank]
        point, archived, trial = home & 3, home >> 2 & 3, home >> 4 & 3
        rows = home >> _ROLE_BITS << _ROLE_BITS
        after_tie = rows | trial | archived << 2 | point << 4
        arena.homes[_U(rank - risen)] = simd.choose(trial_cost == cost, after_tie, home)
        arena.costs[_U(rank - risen)] = simd.choose(trial_cost == cost, trial_cost, cost)
        arena.risen_homes[_U(risen)] = rows | trial | point << 2 | archived << 4
        arena.risen_costs[_U(risen)] = trial_cost
        risen += (trial_cost < cost) | is_start
    return risen


@jit.inlined
def _sort_runs(arena: Arena, count: int) -> None:
    """Into the second half, by counting those ahead of each, which takes no branch."""
    costs, homes, aside = arena.risen_costs, arena.risen_homes, len(arena.risen_costs) // 2
    for place in range(RUN):
        costs[_U(count + place)] = np.inf
    for own in range(count):
        start, cost, ahead = own & -RUN, costs[own], 0
        for other in range(RUN):
            rival = costs[_U(start + other)]
            ahead += (rival < cost) | ((rival == cost) & (other < own - start))
        costs[_U(aside + start + ahead)], homes[_U(aside + start + ahead)] = cost, homes[own]


@jit.inlined
def _sort_risen(arena: Arena, count: int) -> int:
    """A stable merge sort, to and fro between the halves. Gives the start of the sorted one."""
    costs, homes = arena.risen_costs, arena.risen_homes
    source, target, width = len(costs) // 2, 0, RUN
    _sort_runs(arena, count)
    while width < count:
        start = 0
        while start < count:
            middle, end = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for place in range(start, end):
                is_ahead = costs[_U(source + right)] < costs[_U(source + left)]
                takes_right = (left == middle) | ((right < end) & is_ahead)
                taken = _U(source + simd.choose(takes_right, right, left))
                costs[_U(target + place)], homes[_U(target + place)] = costs[taken], homes[taken]
                left, right = left + 1 - takes_right, right + takes_right
            start = end
        source, target, width = target, source, 2 * width
    return source


@jit.internal
def _rank(arena: Arena, epoch: Any) -> None:
    """One that rose to another's cost was behind it, so stays behind."""
    risen = _replace(arena, epoch)
    start, stayed = _sort_risen(arena, risen), epoch.size - risen
    while risen:
        ours, theirs, place = _U(start + risen - 1), _U(max(stayed - 1, 0)), _U(stayed + risen - 1)
        cost, other = arena.risen_costs[ours], arena.costs[theirs]
        is_behind = (cost >= other) | (stayed == 0)
        arena.homes[place] = simd.choose(is_behind, arena.risen_homes[ours], arena.homes[theirs])
        arena.costs[place] = simd.choose(is_behind, cost, other)
        risen, stayed = risen - is_behind, stayed - 1 + is_behind


@jit.inlined
def _has_gathered(arena: Arena, size: int) -> bool:
    for gene in range(arena.dim):
        best = np.float64(arena.rows[_row(arena.homes[0], POINT), gene]) / 2
        width = np.float64(arena.upper[gene]) / 2 - np.float64(arena.lower[gene]) / 2
        reach = 4 * arena.epsilon * max(abs(best), min(width, 1.0))
        for rank in range(size):
            if abs(np.float64(arena.rows[_row(arena.homes[rank], POINT), gene]) / 2 - best) > reach:
                return False
    return True


@jit.inlined
def _in_centre(epoch: Any) -> int:
    return int(min(epoch.size // 2, rules.MOST_IN_CENTRE))


@team_kernel.shared
def _find_centre(generation: _Generation, begin: int, end: int, thread: int) -> None:
    """From `begin` to `end` are strips of genes. The last may run on into the next rows."""
    rows, homes, pitch = generation.arena.rows, generation.arena.homes, len(generation.arena.lower)
    count = _in_centre(generation.epochs[generation.place])
    share = rows.dtype.type(1 / count)
    for strip in range(begin, end):
        at = _row(homes[0], POINT) * pitch + strip * GENES_IN_STRIP
        a, b = share * simd.load(rows, at), share * simd.load(rows, at + QUAD)
        c, d = share * simd.load(rows, at + 2 * QUAD), share * simd.load(rows, at + 3 * QUAD)
        for rank in range(1, count):
            at = _row(homes[rank], POINT) * pitch + strip * GENES_IN_STRIP
            a, b = a + share * simd.load(rows, at), b + share * simd.load(rows, at + QUAD)
            c = c + share * simd.load(rows, at + 2 * QUAD)
            d = d + share * simd.load(rows, at + 3 * QUAD)
        at = generation.arena.centre * pitch + strip * GENES_IN_STRIP
        simd.store(rows, at, a)
        simd.store(rows, at + QUAD, b)
        simd.store(rows, at + 2 * QUAD, c)
        simd.store(rows, at + 3 * QUAD, d)


@jit.internal
def _close(arena: Arena, epoch: Any) -> None:
    spent, allowance = epoch.evaluations + epoch.size, epoch.allowance
    dropped = ((epoch.first_size - FEWEST_MEMBERS) * spent + allowance // 2) // allowance
    size = epoch.first_size - dropped
    best, worst = np.float64(arena.costs[0]), np.float64(arena.costs[size - 1])
    if not epoch.generation:
        epoch.first_best, epoch.first_worst = best, worst
    epoch.evaluations, epoch.size, epoch.best = spent, size, best
    epoch.generation += 1

    costs_agree = worst - best <= 8 * arena.epsilon * abs(best) and worst < epoch.first_worst
    is_due = epoch.generation % rules.GATHERING_PERIOD == 0
    if best <= arena.target:
        epoch.ending = rules.ON_TARGET
    elif costs_agree or (is_due and _has_gathered(arena, size)):
        epoch.ending = rules.CONVERGED
    elif spent + size > allowance or (best == np.inf and spent >= arena.most_not_finite):
        epoch.ending = rules.SPENT


def _evolve(
    calls: Calls,
    team: int,
    arena: Arena,
    epochs: Any,
    data: Any,
    boxes: Any,
    reals: Any,
    bests: Any,
    generations: int,
) -> int:
    """Each epoch in turn, with its data at the start of `reals`. Gives how many have ended.

    `boxes` are as `Problems.boxes`, or none.
    It stops after that many generations in all, or when its time is up.
    """
    strips = (arena.dim - 1) // GENES_IN_STRIP + 1
    for place in range(len(epochs)):
        epoch, generation = epochs[place], _Generation(arena, calls, epochs, place)
        for datum in range(data.shape[1]):
            reals[datum] = data[place, datum]
        for gene in range(arena.dim if len(boxes) else 0):
            arena.lower[gene], arena.upper[gene] = boxes[place, 0, gene], boxes[place, 1, gene]
            for row in range(len(arena.x0)):
                arena.x0[row, gene] = boxes[place, 2 + row, gene]
        while epoch.ending == rules.RUNNING and generations and batch_kernel.has_time(calls):
            groups = batch_kernel.groups_in(calls, epoch.size)
            batch_kernel.engage(calls, team, epoch.size)
            if epoch.generation and _recentres(arena, epoch):
                _find_centre(team, generation, strips, 8 * _in_centre(epoch))
            _try(team, generation, groups, calls.pace[NANOSECONDS])
            if epoch.generation:
                _learn(arena, epoch)
            _rank(arena, epoch)
            _close(arena, epoch)
            generations -= 1
        for gene in range(arena.dim):
            bests[place, gene] = arena.rows[_row(arena.homes[0], POINT), gene]
        if epoch.ending == rules.RUNNING:
            return place
    return len(epochs)


evolve = jit.cached(_evolve, uses=(simd, choices, rules, ir, batch_kernel, team_kernel, closures))
jit.announce("adaptive differential evolution", evolve)
