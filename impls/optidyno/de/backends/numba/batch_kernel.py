"""Evaluates batches of points by address, on a team's threads, and takes a stepper's steps."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler import ir
from optidyno.compiler.ir import LANES
from optidyno.de.backends.numba import intrinsics as simd
from optidyno.de.backends.numba import team_kernel
from optidyno.de.backends.numba.team_kernel import LINE
from optidyno.devices.cpu import closures, jit

SCRATCH, GROUPS, WORDS_PER_THREAD = LANES, LANES + 1, 2 * LINE
"""In a thread's words, after its points' addresses: its scratch, and its count of groups."""
WIDTH, NANOSECONDS, MOST_GROUPS, PER_THREAD = range(4)
"""In `pace`: the points in a group, a group's time, how many the leader may take in a call, and the
time in a batch that is worth a thread."""


class Calls(NamedTuple):
    """What threads need to call the objective."""

    address: int
    reals: int
    ints: int
    words: NDArray[np.int64]  # a row for each thread
    costs: NDArray[Any]  # likewise
    pace: NDArray[np.int64]


class _Batch(NamedTuple):
    calls: Calls
    points: NDArray[Any]
    costs: NDArray[np.float64]
    size: int


@jit.internal
def evaluate(calls: Calls, thread: int, count: int) -> None:
    """The points whose addresses begin the thread's words. Its `costs` get their ranks."""
    words, costs = calls.words[thread], calls.costs[thread]
    for lane in range(count, LANES):  # spare lanes repeat the last point
        words[lane] = words[count - 1]
    rows, found = simd.address_of(words, 0), simd.address_of(costs, 0)
    simd.call_address(calls.address, (rows, count, found, calls.reals, calls.ints, words[SCRATCH]))
    for lane in range(LANES):
        costs[lane] = np.inf if costs[lane] != costs[lane] else costs[lane]
    words[GROUPS] += groups_in(calls, count)


@jit.inlined
def has_time(calls: Calls) -> bool:
    return bool(calls.words[0, GROUPS] < calls.pace[MOST_GROUPS])


@jit.inlined
def groups_in(calls: Calls, count: int) -> int:
    return int((count + calls.pace[WIDTH] - 1) // calls.pace[WIDTH])


@jit.inlined
def engage(calls: Calls, team: int, count: int) -> None:
    """As many threads as batches of `count` points are worth."""
    groups = groups_in(calls, count)
    team_kernel.engage(
        team, min(groups, groups * calls.pace[NANOSECONDS] // calls.pace[PER_THREAD])
    )


@team_kernel.shared
def _evaluate_groups(batch: _Batch, begin: int, end: int, thread: int) -> None:
    calls, pitch, width = batch.calls, batch.points.shape[1], batch.calls.pace[WIDTH]
    last = min(end * width, batch.size)
    for first in range(begin * width, last, LANES):
        count = min(LANES, last - first)
        for lane in range(count):
            calls.words[thread, lane] = simd.address_of(batch.points, (first + lane) * pitch)
        evaluate(calls, thread, count)
        for lane in range(count):
            batch.costs[np.uint64(first + lane)] = calls.costs[thread, lane]


@jit.inlined
def evaluate_rows(calls: Calls, team: int, points: Any, costs: Any, count: int) -> None:
    batch = _Batch(calls, points, costs, count)
    _evaluate_groups(team, batch, groups_in(calls, count), calls.pace[NANOSECONDS])


def _drive(
    calls: Calls,
    team: int,
    stepper: tuple[int, int],
    points: NDArray[Any],
    costs: NDArray[np.float64],
    is_derived: NDArray[np.bool_],
    count: int,
    most_batches: int,
    target: float,
    log: NDArray[np.float64],
    best: NDArray[Any],
) -> tuple[int, int, int, float]:
    """Gives the batches and evaluations done, the size of the next batch, and the best cost.

    `stepper` is a closure, or zeros for none. It stops before `log` would overflow with the costs.
    """
    batches, spent, least = 0, 0, np.inf
    engage(calls, team, len(points))
    while count and spent + count <= len(log):
        if is_derived[0]:  # the step took their time
            calls.words[0, GROUPS] += 2 * groups_in(calls, count)
        else:
            evaluate_rows(calls, team, points, costs, count)
        winner, lowest = 0, np.inf
        for place in range(count):
            log[np.uint64(spent + place)] = cost = costs[place]
            if cost < lowest and not is_derived[0]:
                winner, lowest = place, cost
        if lowest <= least:
            least = lowest
            for gene in range(len(best)):
                best[gene] = points[np.uint64(winner), gene]
        batches, spent = batches + 1, spent + count
        count = simd.call_address(stepper[0], (stepper[1], team)) if stepper[0] else 0
        if batches == most_batches or least <= target or not has_time(calls):
            break
    return batches, spent, count, least


drive = jit.cached(_drive, uses=(simd, team_kernel, closures, ir))
