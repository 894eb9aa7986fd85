"""Projected L-BFGS for many starts at once, which hands back the points it wants evaluated.

Each start keeps its own curvature and line search, so none waits for another. The search works
in units of the length scales. An axis that presses on its bound is left out of the direction.
"""

import math
from typing import Any

from optidyno.bayes.acquisition.function import GRADIENT_TOLERANCE, MOST_ITERATIONS
from optidyno.bayes.backends.numba.kernels import inlined, kernel

MEMORY = 12

# The rows of a start's vectors. The remembered moves follow, and then their changes of gradient.
POINT, LOWER, UPPER, _GRADIENT, _DIRECTION, _FREE, _MOVES = range(7)
_CHANGES = _MOVES + MEMORY
VECTORS = _CHANGES + MEMORY

# A start's numbers. Two for each remembered pair follow.
VALUE, ITERATIONS, _STEP, _PAIRS, _SMALL_GAINS, _CURVATURES = range(6)
_SHARES = _CURVATURES + MEMORY
NUMBERS = _SHARES + MEMORY

_FIRST_MOVE, _LONGEST_MOVE, _SHORTEST_STEP = 0.1, 1.0, 1e-7
_SUFFICIENT_SHARE = 1e-4
_SMALL_GAIN, _PATIENCE = 1e-3, 3


@inlined
def _dot(vectors: Any, a: int, b: int) -> float:
    """Over the free axes."""
    total = 0.0
    for axis in range(vectors.shape[1]):
        total += vectors[a, axis] * vectors[b, axis] * vectors[_FREE, axis]
    return total


@inlined
def _add_to_direction(vectors: Any, row: int, times: float) -> None:
    for axis in range(vectors.shape[1]):
        vectors[_DIRECTION, axis] += times * vectors[row, axis] * vectors[_FREE, axis]


@inlined
def _aim(vectors: Any, numbers: Any) -> None:
    """The two-loop recursion (Nocedal, 1980), over the pairs that curve downwards."""
    pairs = int(numbers[_PAIRS])
    oldest, stretch = max(pairs - MEMORY, 0), 0.0
    for pair in range(pairs - 1, oldest - 1, -1):
        slot = pair % MEMORY
        curvature = _dot(vectors, _MOVES + slot, _CHANGES + slot)
        if curvature <= 1e-30:
            curvature = math.inf
        elif stretch == 0:
            stretch = curvature / _dot(vectors, _CHANGES + slot, _CHANGES + slot)
        share = _dot(vectors, _MOVES + slot, _DIRECTION) / curvature
        numbers[_CURVATURES + slot], numbers[_SHARES + slot] = curvature, share
        _add_to_direction(vectors, _CHANGES + slot, -share)
    if stretch == 0:
        length = math.sqrt(_dot(vectors, _DIRECTION, _DIRECTION))
        stretch = _FIRST_MOVE * (1 + numbers[ITERATIONS]) / length
    for axis in range(vectors.shape[1]):
        vectors[_DIRECTION, axis] *= stretch
    for pair in range(oldest, pairs):
        slot = pair % MEMORY
        back = _dot(vectors, _CHANGES + slot, _DIRECTION) / numbers[_CURVATURES + slot]
        _add_to_direction(vectors, _MOVES + slot, numbers[_SHARES + slot] - back)
    numbers[_STEP] = min(1.0, _LONGEST_MOVE / math.sqrt(_dot(vectors, _DIRECTION, _DIRECTION)))


@inlined
def _accept(
    vectors: Any, numbers: Any, trial: Any, value: float, gradient: Any, lengths: Any
) -> bool:
    """Moves to the trial point. Returns whether to go on."""
    slot, steepest = int(numbers[_PAIRS]) % MEMORY, 0.0
    for axis in range(len(trial)):
        x, slope = trial[axis], gradient[axis] * lengths[axis]
        vectors[_MOVES + slot, axis] = (x - vectors[POINT, axis]) / lengths[axis]
        vectors[_CHANGES + slot, axis] = vectors[_GRADIENT, axis] - slope
        free = x < vectors[UPPER, axis] if slope > 0 else x > vectors[LOWER, axis]
        vectors[POINT, axis], vectors[_GRADIENT, axis], vectors[_FREE, axis] = x, slope, free
        vectors[_DIRECTION, axis] = slope * free
        steepest = max(steepest, abs(slope) * free)
    if numbers[VALUE] > -math.inf:
        numbers[_PAIRS] += 1
        numbers[ITERATIONS] += 1
    numbers[_SMALL_GAINS] = numbers[_SMALL_GAINS] + 1 if value - numbers[VALUE] < _SMALL_GAIN else 0
    numbers[VALUE] = value
    return bool(
        (steepest > GRADIENT_TOLERANCE)
        & (numbers[_SMALL_GAINS] < _PATIENCE)
        & (numbers[ITERATIONS] < MOST_ITERATIONS)
    )


@kernel
def advance(
    trials: Any,
    owners: Any,
    values: Any,
    partials: Any,
    moments: Any,
    lengths: Any,
    all_vectors: Any,
    all_numbers: Any,
    gradient: Any,
) -> int:
    """Takes the values at `trials`, and returns how many new ones it has put at their front.

    `owners` names each trial's start. A start begins with a VALUE of minus infinity.
    """
    running = 0
    for place in range(len(values)):
        owner, trial, value = owners[place], trials[place], values[place]
        vectors, numbers, promised = all_vectors[owner], all_numbers[owner], 0.0
        for axis in range(len(trial)):
            total = 0.0
            for model in range(len(moments)):
                total += partials[0, model, place] * moments[model, 0, place, axis]
                total += partials[1, model, place] * moments[model, 1, place, axis]
            gradient[axis] = total
            move = (trial[axis] - vectors[POINT, axis]) / lengths[axis]
            promised += vectors[_GRADIENT, axis] * move
        gained = value - numbers[VALUE]
        if gained > _SUFFICIENT_SHARE * max(promised, 0.0):
            if not _accept(vectors, numbers, trial, value, gradient, lengths):
                continue
            _aim(vectors, numbers)
        else:  # go back to the top of the parabola through what is known
            share = promised / (2 * (promised - gained))
            numbers[_STEP] *= min(share, 0.5) if share > 0.1 else 0.1
        if not numbers[_STEP] > _SHORTEST_STEP:
            continue
        for axis in range(len(trial)):
            x = vectors[POINT, axis] + numbers[_STEP] * vectors[_DIRECTION, axis] * lengths[axis]
            trials[running, axis] = min(max(x, vectors[LOWER, axis]), vectors[UPPER, axis])
        owners[running] = owner
        running += 1
    return running
