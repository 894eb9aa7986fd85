"""The compiled step of bfgs.py, which it follows bit for bit."""

from typing import Any

import numpy as np

from optidyno.compiler import ir
from optidyno.compiler.ir import QUAD
from optidyno.de.backends.numba import batch_kernel, team_kernel
from optidyno.de.backends.numba import intrinsics as simd
from optidyno.de.search.local import bfgs
from optidyno.de.search.local.bfgs import (
    HITS,
    LAST_START,
    LIVE,
    PHASE,
    SPENT,
    STARTS,
    State,
)
from optidyno.devices.cpu import closures, jit

_CHANGE, _FREE_GRADIENT, _HALF, _CURVATURE = range(4)  # a slot's spare rows

_U = np.uint64  # an unsigned index spares Numba's handling of negative ones


@jit.inlined
def _clip(value: float, least: float, most: float) -> float:
    """NaN gives the least."""
    value = value if value > least else least
    return value if value < most else most


@jit.inlined
def _finite(value: float) -> float:
    return value if abs(value) < np.inf else 0.0


@jit.inlined
def _dot(a: Any, b: Any, count: int) -> float:
    total = 0.0
    for axis in range(count):
        total += a[axis] * b[axis]
    return total


@jit.inlined
def _copy_row(source: Any, row: int, target: Any, place: int) -> None:
    pitch = source.shape[1]
    for quad in range(pitch // QUAD):
        at = QUAD * quad
        simd.store(target, place * pitch + at, simd.load(source, row * pitch + at))


@jit.internal
def _multiply(matrix: Any, vector: Any, product: Any) -> None:
    """Four rows at a time, since each pass loads and stores the product."""
    pitch = len(product)
    for axis in range(pitch):
        product[axis] = 0
    for rows in range(pitch // 4):
        row = _U(4 * rows)
        a, b, c, d = vector[row], vector[row + _U(1)], vector[row + _U(2)], vector[row + _U(3)]
        for quad in range(pitch // QUAD):
            at = 4 * rows * pitch + QUAD * quad
            total = simd.load(product, QUAD * quad) + a * simd.load(matrix, at)
            total = total + b * simd.load(matrix, at + pitch)
            total = total + c * simd.load(matrix, at + 2 * pitch)
            simd.store(product, QUAD * quad, total + d * simd.load(matrix, at + 3 * pitch))


@jit.internal
def _renew(state: State) -> bool:
    counts, ended, kept = state.counts, 0, 0
    for place in range(counts[LIVE]):
        ended += state.has_ended[_U(state.live[place])]
    is_timely = counts[SPENT] < counts[LAST_START]
    if is_timely and counts[STARTS] < ended and not counts[bfgs.HAS_ALL_STARTS]:
        return False
    for place in range(counts[LIVE]):
        slot = _U(state.live[place])
        if state.has_ended[slot] and is_timely and counts[STARTS]:
            counts[STARTS] -= 1
            _copy_row(state.starts, counts[STARTS], state.iterates, np.int64(slot))
            state.values[slot], state.lengths[slot], state.has_ended[slot] = np.inf, 1, False
            state.misses[slot] = state.doubts[slot] = state.steps[slot] = 0
            for axis in range(len(state.axes)):
                state.directions[slot, axis] = 0
        state.live[_U(kept)] = slot
        kept += not state.has_ended[slot]
    counts[LIVE] = kept
    return True


@jit.internal
def _write_trials(state: State) -> None:
    for place in range(state.counts[LIVE]):
        slot = _U(state.live[place])
        _copy_row(state.iterates, np.int64(slot), state.points, place)
        for axis in range(len(state.axes)):
            gene, move = _U(state.axes[axis]), state.lengths[slot] * state.directions[slot, axis]
            value = state.iterates[slot, gene] + move * state.radius[axis]
            state.points[place, gene] = _clip(value, state.lower[axis], state.upper[axis]) + 0.0


@jit.internal
def _judge(state: State) -> None:
    hits = 0
    for place in range(state.counts[LIVE]):
        slot, cost, has_moved = _U(state.live[place]), state.costs[place], False
        for axis in range(len(state.axes)):
            gene = _U(state.axes[axis])
            distance = np.float64(state.points[place, gene]) - state.iterates[slot, gene]
            state.moves[slot, axis] = move = distance / state.radius[axis]
            has_moved |= move != 0
        state.gains[slot] = gain = state.values[slot] - cost
        if gain > 0 and abs(cost) < np.inf:
            _copy_row(state.points, place, state.iterates, np.int64(slot))
            state.values[slot], state.hits[_U(hits)] = cost, slot
            state.best[0] = cost if cost < state.best[0] else state.best[0]
            hits += 1
        else:
            expected = -_dot(state.gradients[slot], state.moves[slot], len(state.axes))
            state.lengths[slot] *= _clip(expected / (expected - gain) / 2, 0.1, 0.5)
            state.misses[slot] += 1
            state.has_ended[slot] = (state.misses[slot] > bfgs.MOST_MISSES) | (not has_moved)
    state.counts[HITS] = hits


@team_kernel.shared
def _write_probes(state: State, begin: int, end: int, thread: int) -> None:
    _, sides, axes = state.sides.shape
    hit, side, axis = begin // (sides * axes), begin // axes % sides, begin % axes
    for place in range(begin, end):
        slot, gene, at = _U(state.hits[_U(hit)]), _U(state.axes[_U(axis)]), _U(axis)
        here, least = np.float64(state.iterates[slot, gene]), state.least[at]
        lower, upper = state.lower[at], state.upper[at]
        step = _clip(state.probe_share * _clip(abs(here), least, np.inf), 0.0, least)
        is_up = side == 1 if state.is_precise else here - lower < upper - here
        _copy_row(state.iterates, np.int64(slot), state.points, place)
        value = _clip(here + simd.choose(is_up, step, -step), lower, upper) + 0.0
        state.points[_U(place), gene] = value
        state.sides[slot, _U(side), at] = state.points[_U(place), gene]
        axis += 1
        if axis == axes:
            hit, side, axis = hit + (side + 1) // sides, (side + 1) % sides, 0


@jit.inlined
def _span_and_rise(state: State, hit: int, side: int, axis: int) -> tuple[float, float]:
    (_, sides, axes), slot = state.sides.shape, _U(state.hits[_U(hit)])
    found = state.costs[_U((hit * sides + side) * axes + axis)]
    here = state.iterates[slot, _U(state.axes[axis])]
    span = (state.sides[slot, side, axis] - here) / state.radius[axis]
    is_known = (abs(found) < np.inf) & (span != 0)
    return (span, found - state.values[slot]) if is_known else (0.0, 0.0)


@jit.inlined
def _is_free(state: State, slot: Any, axis: int) -> Any:
    here = state.iterates[slot, _U(state.axes[axis])]
    is_falling = state.gradients[slot, axis] > 0
    return simd.choose(is_falling, here > state.lower[axis], here < state.upper[axis])


@jit.internal
def _find_slopes(state: State, hit: int) -> float:
    """Gives the steepest."""
    slot, steepest = _U(state.hits[_U(hit)]), 0.0
    for axis in range(len(state.axes)):
        span, rise = _span_and_rise(state, hit, np.int64(0), axis)
        curvature = 0.0
        if state.is_precise:
            far_span, far_rise = _span_and_rise(state, hit, np.int64(1), axis)
            curvature = _finite(2 * (far_rise / far_span - rise / span) / (far_span - span))
            span, rise = far_span - span, far_rise - rise
        gradient = _finite(rise / span)
        if state.counts[bfgs.IS_EXACT]:
            gradient = _finite(state.costs[axis] * state.radius[axis])
        change = gradient - state.gradients[slot, axis] if state.moves[slot, axis] else 0.0
        state.gradients[slot, axis] = gradient
        state.spare[slot, _CHANGE, axis], state.spare[slot, _CURVATURE, axis] = change, curvature
        state.spare[slot, _FREE_GRADIENT, axis] = gradient if _is_free(state, slot, axis) else 0.0
        steepest = _clip(abs(gradient), steepest, np.inf)
    return steepest


@jit.internal
def _update(state: State, slot: Any) -> None:
    inverse, s, axes = state.inverses[slot], state.moves[slot], len(state.axes)
    y, half, pitch = state.spare[slot, _CHANGE], state.spare[slot, _HALF], len(s)
    _multiply(inverse, y, half)
    bend = _dot(s, y, axes)
    ratio, stretch = _dot(half, y, axes) / bend, 3.0
    is_convex = (bend > 0) & (ratio > 0) & (ratio < np.inf)
    if is_convex:
        is_unscaled = (state.steps[slot] == 1) & (not state.is_precise)
        stretch = 1 / ratio if is_unscaled else _clip(1 / ratio, 1.0, 4.0)
    for axis in range(axes):
        value = ((1 + ratio * stretch) * s[axis] / 2 - half[axis] * stretch) / bend
        half[axis] = value if is_convex else 0.0
    for rows in range(pitch // 2):
        row = _U(2 * rows)
        own_half, own_s, next_half, next_s = half[row], s[row], half[row + _U(1)], s[row + _U(1)]
        for quad in range(pitch // QUAD):
            some_s, some_half = simd.load(s, QUAD * quad), simd.load(half, QUAD * quad)
            at, change = 2 * rows * pitch + QUAD * quad, own_half * some_s + own_s * some_half
            simd.store(inverse, at, stretch * simd.load(inverse, at) + change)
            at, change = at + pitch, next_half * some_s + next_s * some_half
            simd.store(inverse, at, stretch * simd.load(inverse, at) + change)


@jit.internal
def _aim(state: State, slot: Any) -> None:
    direction, axes, reach, is_finite = state.directions[slot], len(state.axes), 0.0, True
    _multiply(state.inverses[slot], state.spare[slot, _FREE_GRADIENT], direction)
    for axis in range(axes):
        direction[axis] = value = -direction[axis] if _is_free(state, slot, axis) else 0.0
        reach, is_finite = _clip(abs(value), reach, np.inf), is_finite & (abs(value) < np.inf)
    if not is_finite:
        for axis in range(axes):
            direction[axis] = reach = 0.0
    cost = state.values[slot]
    promise = state.gains[slot] - _dot(direction, state.gradients[slot], axes)
    is_hopeless = (bfgs.HOPE * promise < cost - state.best[0]) & (not state.is_precise)
    is_doubtful = (promise <= 8 * state.epsilon * abs(cost)) | is_hopeless
    state.doubts[slot] = doubts = (state.doubts[slot] + 1) * is_doubtful
    state.lengths[slot] = _clip(bfgs.LONGEST_MOVE / reach, 0.0, 1.0)
    state.has_ended[slot], state.misses[slot] = (reach == 0) | (doubts >= bfgs.MOST_DOUBTS), 0
    state.steps[slot] += 1


@team_kernel.shared
def _turn(state: State, begin: int, end: int, thread: int) -> None:
    for hit in range(begin, end):
        slot, steep = _U(state.hits[_U(hit)]), _find_slopes(state, hit) / bfgs.FIRST_MOVE
        if state.steps[slot]:
            _update(state, slot)
        else:
            for row in range(state.inverses.shape[1]):
                for axis in range(state.inverses.shape[2]):
                    state.inverses[slot, row, axis] = 0
            for row in range(len(state.axes)):
                known = state.spare[slot, _CURVATURE, row]
                state.inverses[slot, row, row] = 1 / (known if known > 0 else steep)
        _aim(state, slot)


@jit.internal
def _derive(state: State, team: int) -> None:
    for row in range(len(state.rows)):
        for gene in range(state.dim):
            state.rows[row, gene] = state.iterates[0, gene]
    if team and simd.words_at(team)[team_kernel.THREADS] > len(state.words):
        team = 0  # the process has lost cores since Numba counted them
    address, reals, ints = state.derivative
    calls = batch_kernel.Calls(address, reals, ints, state.words, state.lanes, state.pace)
    batch_kernel.evaluate_rows(calls, team, state.rows, state.costs, len(state.rows))


@jit.inlined
def _are_finite(values: Any, count: int) -> bool:
    is_finite = True
    for place in range(count):
        is_finite &= abs(values[place]) < np.inf
    return is_finite


def _step(state: State, team: int) -> int:
    counts, (_, sides, axes) = state.counts, state.sides.shape
    count, phase, state.is_derived[0] = 0, bfgs.RENEWING, False
    if counts[PHASE] == bfgs.TRYING:
        _judge(state)
        count = counts[HITS] * sides * axes
        if count and counts[bfgs.IS_EXACT]:
            _derive(state, team)
            state.is_derived[0], counts[PHASE] = True, bfgs.DERIVING
            return int(axes)
    elif counts[PHASE] == bfgs.DERIVING and not _are_finite(state.costs, axes):
        count, counts[bfgs.IS_EXACT] = sides * axes, 0
    elif counts[PHASE] == bfgs.PROBING or counts[PHASE] == bfgs.DERIVING:
        _turn(team, state, counts[HITS], 50 + axes * axes // 2)
        pause_at = counts[bfgs.PAUSE_AT]
        if pause_at and state.steps[0] == pause_at and not state.has_ended[0]:
            counts[PHASE] = bfgs.PAUSED
            return 0
    if count:
        _write_probes(team, state, count, 5 + state.points.shape[1] // 2)
        phase = bfgs.PROBING
    elif _renew(state):
        _write_trials(state)
        count, phase = counts[LIVE], bfgs.TRYING
    counts[PHASE] = phase
    counts[SPENT] += count
    return count


step = closures.cached(
    _step, uses=(bfgs, simd, batch_kernel, team_kernel, ir), what="the local search"
)
