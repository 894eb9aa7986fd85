"""The compiled step of wave.py, which it follows bit for bit."""

import math
from typing import Any

import numpy as np

from optidyno.compiler import ir
from optidyno.compiler.ir import QUAD
from optidyno.de.backends.numba import intrinsics as simd
from optidyno.de.backends.numba import team_kernel
from optidyno.de.search.cma import parameters, products, space, wave
from optidyno.de.search.cma.parameters import QUANTILES
from optidyno.de.search.cma.space import MARGIN
from optidyno.de.search.cma.wave import BEST, DRAW_PATH, MEAN, MOVE_PATH, STEP_PATH, State
from optidyno.devices.cpu import closures, jit

_DRAW, _MOVE, _VALUES, _SPREADS, _CHANGES = range(5)  # a run's spare rows; the last has several

_U = np.uint64  # an unsigned index spares Numba's handling of negative ones


@jit.internal
def _write_points(state: State, run: int, first: int) -> None:
    """`Space.to_box`, for four axes at a time."""
    box, moves, step, points = state.space, state.moves[run], state.runs[run].step, state.points
    values, width, size = state.spare[run, _VALUES], moves.shape[1], state.weights.shape[1]
    for quad in range(points.shape[1] // QUAD):
        axis = QUAD * quad
        mean, unit = simd.load(state.vectors[run, MEAN], axis), simd.load(box.unit, axis)
        low, high = simd.load(box.low, axis), simd.load(box.high, axis)
        lower, upper = simd.load(box.lower, axis), simd.load(box.upper, axis)
        start, end, has_roots = -MARGIN + low, MARGIN + high, state.has_roots
        for member in range(size):
            signed = -step if member & 1 else step
            given = mean + signed * simd.load(moves, (member >> 1) * width + axis)
            inside = simd.clip(given, start, end)
            inside = simd.clip(inside + (inside - given), start, end)
            depth = simd.clip(inside, MARGIN + low, -MARGIN + high) - inside
            depths = simd.clip(depth, -1.0 * depth, end - start)  # its absolute value
            found = (inside + (0.25 / MARGIN) * depth * depths) * unit
            if has_roots:
                simd.store(values, 0, found)
                for lane in range(QUAD):
                    root, square = values[lane], values[lane] * values[lane]
                    if box.is_root[_U(axis + lane)]:
                        values[lane] = square * square * square * abs(root) * root
                found = simd.load(values, 0)
            place = (first + member) * points.shape[1] + axis
            products.store_rounded(points, place, simd.clip(found, lower, upper))


@team_kernel.shared
def _sample(state: State, begin: int, end: int, thread: int) -> None:
    size, dim, normals = state.weights.shape[1], state.dim, state.normals
    pairs, quads = size // 2, (dim + QUAD - 1) // QUAD
    for place in range(begin, end):
        run = state.live[place]
        draws, moves, factor = state.draws[run], state.moves[run], state.factors[run]
        key = jit.draw(state.runs[run].key, state.runs[run].generation)
        for pair in range(pairs):
            row = draws[pair]
            for quad in range(quads):
                word = jit.draw(key, pair * quads + quad)
                for lane in range(QUAD):
                    row[_U(QUAD * quad + lane)] = normals[(word >> _U(16 * lane)) % _U(QUANTILES)]
            for axis in range(dim, QUAD * quads):
                row[_U(axis)] = 0
            for axis in range(dim * (len(factor) == 1)):
                moves[pair, axis] = row[axis] * factor[0, axis]
        if len(factor) > 1:
            products.multiply(moves, draws, (draws.shape[1], 1), factor, pairs, dim)
        _write_points(state, run, place * size)


@jit.internal
def _rank(state: State, run: int, first: int) -> tuple[float, float, float]:
    """Gives each point its weights, and keeps the best. Gives the least, middle and worst cost."""
    size, shares, costs = state.weights.shape[1], state.shares[run], state.costs[first:]
    winner, middle, worst = 0, 0.0, 0.0
    for member in range(size):
        cost, rank = costs[member], 0
        for other in range(size):  # more comparisons than a sort's, but with no branches
            rank += (costs[other] < cost) | ((costs[other] == cost) & (other < member))
        shares[0, member] = state.weights[0, _U(rank)]
        shares[1, member] = state.weights[1, _U(rank)]
        winner = simd.choose(rank == 0, member, winner)
        middle = simd.choose(rank == size // 2, cost, middle)
        worst = max(worst, cost) if member else cost
    if costs[winner] < state.runs[run].best or not state.runs[run].generation:
        for axis in range(state.dim):
            state.vectors[run, BEST, axis] = state.points[_U(first + winner), axis]
    return costs[winner], middle, worst


@jit.inlined
def _squares(row: Any, count: int) -> float:
    total = 0.0
    for axis in range(count):
        total += row[axis] * row[axis]
    return total


@jit.internal
def _move_mean(state: State, run: int) -> None:
    """And the paths, and the step."""
    rates, pairs, box = state.rates, state.weights.shape[1] // 2, state.space
    draws, moves, pulls = state.draws[run], state.moves[run], state.shares[run, 0]
    vectors, spare, width = state.vectors[run], state.spare[run], moves.shape[1]
    for pair in range(pairs):
        pulls[pair] = pulls[2 * pair] - pulls[2 * pair + 1]
    step = state.runs[run].step
    for quad in range(width // QUAD):
        axis = QUAD * quad
        draw, move = pulls[0] * simd.load(draws, axis), pulls[0] * simd.load(moves, axis)
        for pair in range(1, pairs):
            draw = draw + pulls[_U(pair)] * simd.load(draws, pair * width + axis)
            move = move + pulls[_U(pair)] * simd.load(moves, pair * width + axis)
        simd.store(spare[_DRAW], axis, draw)
        simd.store(spare[_MOVE], axis, move)
        first, last = -MARGIN + simd.load(box.low, axis), MARGIN + simd.load(box.high, axis)
        mean = simd.load(vectors[MEAN], axis) + step * move
        simd.store(vectors[MEAN], axis, simd.clip(mean, first, last))
        path = (1 - rates.step_path) * simd.load(vectors[STEP_PATH], axis)
        simd.store(vectors[STEP_PATH], axis, path + rates.step_gain * draw)

    length = _squares(vectors[STEP_PATH], state.dim) / state.dim
    change = min(rates.damping * (length - 1), wave.MOST_CHANGE)
    state.runs[run].step = step * ((1 + change) / (1 - change))
    gain = rates.shape_gain * (length < rates.longest_path)
    for path_row, rows, new in ((DRAW_PATH, draws, _DRAW), (MOVE_PATH, moves, _MOVE)):
        for quad in range(width // QUAD):
            axis = QUAD * quad
            path = (1 - rates.shape_path) * simd.load(vectors, path_row * width + axis)
            path = path + gain * simd.load(spare, new * width + axis)
            simd.store(vectors, path_row * width + axis, path)
            simd.store(rows, pairs * width + axis, path)


@jit.internal
def _adapt_factor(state: State, run: int) -> None:
    pairs, dim, shares = state.weights.shape[1] // 2, state.dim, state.shares[run, 1]
    draws, moves, factor = state.draws[run], state.moves[run], state.factors[run]
    changes, width = state.spare[run, _CHANGES:], moves.shape[1]
    for pair in range(pairs + 1):
        share = state.rates.rank_one
        if pair < pairs:
            shrinking, a, b = (
                dim / _squares(draws[pair], dim),
                shares[2 * pair],
                shares[2 * pair + 1],
            )
            share = a * simd.choose(a < 0, shrinking, 1.0) + b * simd.choose(b < 0, shrinking, 1.0)
        for quad in range(width // QUAD):
            place = pair * width + QUAD * quad
            simd.store(moves, place, share * simd.load(moves, place))
    if len(factor) > 1:
        products.multiply(changes, draws, (1, width), moves, dim, pairs + 1)
    else:
        for pair in range(pairs + 1):
            for axis in range(dim):
                so_far = changes[0, axis] if pair else 0.0
                changes[0, axis] = so_far + draws[pair, axis] * moves[pair, axis]
    kept = state.rates.kept
    for quad in range(factor.size // QUAD):
        place = QUAD * quad
        simd.store(factor, place, kept * simd.load(factor, place) + simd.load(changes, place))


@jit.internal
def _limit_spreads(state: State, run: int) -> bool:
    """Gives whether the run has become one point."""
    factor, spreads, step = state.factors[run], state.spare[run, _SPREADS], state.runs[run].step
    width, has_gathered = len(spreads), True
    for quad in range(width // QUAD):
        axis = QUAD * quad
        total = simd.load(factor, axis) * simd.load(factor, axis)
        for row in range(1, len(factor)):
            entries = simd.load(factor, row * width + axis)
            total = total + entries * entries
        simd.store(spreads, axis, total)
    for axis in range(state.dim):
        spread, least = step * math.sqrt(spreads[axis]), state.space.least_spread[axis]
        allowed = min(max(spread, least), wave.MOST_SPREAD)
        if allowed != spread and spread > 0:
            for row in range(len(factor)):
                factor[row, axis] *= allowed / spread
        size = max(abs(state.vectors[run, MEAN, axis]), wave.LEAST_SIZE)
        has_gathered &= spread <= state.epsilon * size + 2 * least
    return has_gathered


@team_kernel.shared
def _update(state: State, begin: int, end: int, thread: int) -> None:
    endings, bar = state.endings, state.least[0]
    for place in range(begin, end):
        index = state.live[place]
        run = state.runs[index]
        least, middle, worst = _rank(state, index, place * state.weights.shape[1])
        rounding = 4 * state.epsilon * abs(least)
        is_flat = not middle - least > rounding and (middle < np.inf or least == np.inf)
        mark = middle if middle < np.inf else least
        run.flats = run.flats * (not least < run.best - rounding) + is_flat
        run.idle += 1
        if mark < run.mark - wave.HEADWAY * (mark - least):
            run.mark, run.idle = mark, 0
        if not run.generation:
            run.first_worst = worst
        run.best = min(run.best, least)
        run.generation += 1

        _move_mean(state, index)
        _adapt_factor(state, index)
        run.step *= wave.FLAT_GROWTH if is_flat else 1.0
        has_gathered = _limit_spreads(state, index)

        is_near = run.best >= endings.record
        for axis in range(state.dim):
            gap = state.vectors[index, BEST, axis] - endings.point[axis]
            is_near &= abs(gap) < endings.reach[axis]
        is_level = middle - endings.record <= endings.tolerance
        lifetime = endings.lifetime if run.best > bar else endings.leaders_lifetime
        if is_near or (is_level and endings.record - run.best <= endings.tolerance):
            run.ending = wave.LEVEL
        elif has_gathered or run.flats >= wave.MOST_FLATS:
            run.ending = wave.CONVERGED
        elif not is_flat and endings.hope * (worst - least) < run.best - bar:
            run.ending = wave.BEHIND
        elif run.idle > endings.patience or run.generation > lifetime:
            run.ending = wave.STALLED


@jit.internal
def _list_live(state: State) -> int:
    """And finds the best cost known."""
    count, state.least[0] = 0, state.endings.best
    for run in range(len(state.runs)):
        state.live[count] = run
        count += state.runs[run].ending == wave.RUNNING
        state.least[0] = min(state.least[0], state.runs[run].best)
    return count


def _step(state: State, team: int) -> int:
    size, (_, rows, width) = state.weights.shape[1], state.factors.shape
    nanoseconds = 100 + size * width * (32 + rows) // 64
    if state.has_sampled[0]:
        _update(team, state, _list_live(state), nanoseconds)
    state.has_sampled[0] = True
    count = _list_live(state)
    _sample(team, state, count, nanoseconds)
    return int(count * size)


step = closures.cached(
    _step, uses=(wave, parameters, products, space, simd, team_kernel, ir), what="CMA-ES"
)
