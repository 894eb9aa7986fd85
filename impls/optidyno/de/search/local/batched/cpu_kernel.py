"""The CPU kernel of the descents, which follows plain.py. bfgs_kernel.py takes the steps."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler import ir
from optidyno.de.backends.numba import batch_kernel, team_kernel
from optidyno.de.backends.numba import intrinsics as simd
from optidyno.de.backends.numba.batch_kernel import Calls
from optidyno.de.methods import rules
from optidyno.de.search import scales
from optidyno.de.search.local import bfgs, differences
from optidyno.de.search.local.batched import plain
from optidyno.devices.cpu import closures, jit


class Worker(NamedTuple):
    """One thread's. From `points` on, the arrays are those of its `Bfgs`."""

    step: tuple[int, int]  # a closure
    samples: NDArray[Any]
    sample_costs: NDArray[np.float64]
    target: float  # NaN if there is none
    ceiling: float
    epsilon: float
    points: NDArray[Any]
    costs: NDArray[np.float64]
    counts: NDArray[np.int64]
    starts: NDArray[Any]
    has_ended: NDArray[np.bool_]
    axes: NDArray[np.intp]
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]
    radius: NDArray[np.float64]
    least: NDArray[np.float64]


@jit.inlined
def _draw_samples(worker: Worker, descent: Any, box: Any) -> None:
    for sample in range(len(worker.samples)):
        key = jit.draw(descent.key, descent.evaluations + sample)
        for gene in range(box.shape[1]):
            lower, upper, word = (
                np.float64(box[0, gene]),
                np.float64(box[1, gene]),
                jit.draw(key, gene),
            )
            share = np.float64(word >> np.uint64(11)) * 2.0**-53
            if sample % plain.SMALL_PERIOD == 0 and word & np.uint64(1):
                square = share * share
                small = (square * square) * (square * square)
                if abs(lower) < upper / scales.DECADES:
                    share = small
                elif abs(upper) < -lower / scales.DECADES:
                    share = 1 - small
            value = lower * (1 - share) + upper * share
            worker.samples[sample, gene] = min(max(value, lower), upper)


@jit.inlined
def _start_from(worker: Worker, point: Any, box: Any) -> None:
    for axis in range(len(worker.axes)):
        lower, upper = np.float64(box[0, worker.axes[axis]]), np.float64(box[1, worker.axes[axis]])
        worker.lower[axis], worker.upper[axis] = lower, upper
        worker.radius[axis] = radius = upper / 2 - lower / 2 if lower < upper else 1.0
        worker.least[axis] = differences.LEAST_SIZE * radius
    for gene in range(len(point)):
        worker.starts[0, gene] = point[gene]
    counts, worker.has_ended[0] = worker.counts, True
    counts[bfgs.PHASE], counts[bfgs.SPENT], counts[bfgs.LAST_START] = bfgs.RENEWING, 0, 1
    counts[bfgs.LIVE] = counts[bfgs.STARTS] = counts[bfgs.HAS_ALL_STARTS] = 1


@jit.inlined
def _take_in(worker: Worker, descent: Any, point: Any, rows: Any, costs: Any, count: int) -> None:
    before = descent.best
    for place in range(count):
        if costs[place] < descent.best or descent.evaluations + place == 0:
            descent.best = costs[place]
            for gene in range(len(point)):
                point[gene] = rows[place, gene]
        costs[place] = costs[place] if costs[place] <= worker.ceiling else np.inf
    if descent.evaluations < descent.samples or descent.first_best == np.inf:
        descent.first_best = descent.best
    is_tiny = abs(descent.best) < worker.epsilon * abs(descent.first_best)
    is_crawling = is_tiny and before - descent.best <= plain.LEAST_GAIN * abs(descent.best)
    descent.stalls = (descent.stalls + 1) * is_crawling
    descent.evaluations += count


def _descend(
    calls: Calls,
    team: int,
    worker: Worker,
    descents: Any,
    points: Any,
    data: Any,
    boxes: Any,
    reals: Any,
) -> int:
    """As `_evolve` in adaptive_kernel.py. There is a box for each problem, or one for all."""
    batch_kernel.engage(calls, team, max(len(worker.points), len(worker.samples)))
    for place in range(len(descents)):
        box = boxes[min(place, len(boxes) - 1)]
        for datum in range(data.shape[1]):
            reals[datum] = data[place, datum]
        for column in range(descents.shape[1]):
            descent, point = descents[place, column], points[place, column]
            while descent.ending == rules.RUNNING:
                if not batch_kernel.has_time(calls):
                    return place
                if descent.evaluations < descent.samples:
                    _draw_samples(worker, descent, box)
                    rows, costs, count = worker.samples, worker.sample_costs, len(worker.samples)
                else:
                    if descent.evaluations == descent.samples:
                        _start_from(worker, point, box)
                    rows, costs = worker.points, worker.costs
                    count = simd.call_address(worker.step[0], (worker.step[1], team))
                if not count or descent.evaluations + count > descent.allowance:
                    descent.ending = rules.SPENT if count else rules.CONVERGED
                    break
                batch_kernel.evaluate_rows(calls, team, rows, costs, count)
                _take_in(worker, descent, point, rows, costs, count)
                if descent.best <= worker.target:
                    descent.ending = rules.ON_TARGET
                elif descent.stalls == plain.MOST_STALLS:
                    descent.ending = rules.CONVERGED
    return len(descents)


descend = jit.cached(
    _descend,
    uses=(simd, rules, plain, scales, bfgs, differences, ir, batch_kernel, team_kernel, closures),
)
jit.announce("the local searches of many problems", descend)
