"""Projected L-BFGS for many starts at once, which hands back the points it wants evaluated.

Each start keeps its own curvature and line search, so none waits for another. The search works
in units of the length scales. An axis that presses on its bound is left out of the direction.

A start's pace is its largest gain in an iteration, halved for each iteration since. In a race it
stops once RACE_REACH times its pace would not bring it level with the leader.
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
VALUE, ITERATIONS, _STEP, _SMALL_GAINS, _PACE, _CURVATURES = range(6)
_SHARES = _CURVATURES + MEMORY
NUMBERS = _SHARES + MEMORY

FIRST_MOVE, LONGEST_MOVE, SHORTEST_STEP = 0.1, 1.0, 1e-7
SUFFICIENT_SHARE = 1e-4
SMALL_GAIN, PATIENCE = 1e-3, 3
RACE_SMALL_GAIN, RACE_REACH = 1e-2, 5.0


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
    pairs = int(numbers[ITERATIONS])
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
        stretch = FIRST_MOVE * (1 + numbers[ITERATIONS]) / length
    for axis in range(vectors.shape[1]):
        vectors[_DIRECTION, axis] *= stretch
    for pair in range(oldest, pairs):
        slot = pair % MEMORY
        back = _dot(vectors, _CHANGES + slot, _DIRECTION) / numbers[_CURVATURES + slot]
        _add_to_direction(vectors, _MOVES + slot, numbers[_SHARES + slot] - back)
    numbers[_STEP] = min(1.0, LONGEST_MOVE / math.sqrt(_dot(vectors, _DIRECTION, _DIRECTION)))


@inlined
def _accept(vectors: Any, numbers: Any, trial: Any, gradient: Any, lengths: Any) -> float:
    """Moves to the trial point. Returns the steepest slope that it is free to follow."""
    slot, steepest = int(numbers[ITERATIONS]) % MEMORY, 0.0
    for axis in range(len(trial)):
        x, slope = trial[axis], gradient[axis] * lengths[axis]
        vectors[_MOVES + slot, axis] = (x - vectors[POINT, axis]) / lengths[axis]
        vectors[_CHANGES + slot, axis] = vectors[_GRADIENT, axis] - slope
        free = x < vectors[UPPER, axis] if slope > 0 else x > vectors[LOWER, axis]
        vectors[POINT, axis], vectors[_GRADIENT, axis], vectors[_FREE, axis] = x, slope, free
        vectors[_DIRECTION, axis] = slope * free
        steepest = max(steepest, abs(slope) * free)
    return steepest


@inlined
def _goes_on(numbers: Any, value: float, leader: float, race: bool) -> bool:
    """Records the value that it has moved to."""
    gain = value - numbers[VALUE]
    if numbers[VALUE] > -math.inf:
        numbers[ITERATIONS] += 1
        numbers[_PACE] = max(gain, numbers[_PACE] / 2)
    is_small = gain < (RACE_SMALL_GAIN if race else SMALL_GAIN)
    numbers[_SMALL_GAINS], numbers[VALUE] = (numbers[_SMALL_GAINS] + 1) * is_small, value
    is_behind = (numbers[ITERATIONS] >= PATIENCE) & (value + RACE_REACH * numbers[_PACE] < leader)
    return bool(
        (numbers[_SMALL_GAINS] < PATIENCE)
        & (numbers[ITERATIONS] < MOST_ITERATIONS)
        & (not (race & is_behind))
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
    race: bool,
) -> int:
    """Takes the values at `trials`, and returns how many new ones it has put at their front.

    `owners` names each trial's start. A start begins with a VALUE of minus infinity.
    """
    running, leader = 0, -math.inf
    for owner in range(len(all_numbers)):
        leader = max(leader, all_numbers[owner, VALUE])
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
        if gained > SUFFICIENT_SHARE * max(promised, 0.0):
            steepest = _accept(vectors, numbers, trial, gradient, lengths)
            if not (_goes_on(numbers, value, leader, race) & (steepest > GRADIENT_TOLERANCE)):
                continue
            _aim(vectors, numbers)
        else:  # go back to the top of the parabola through what is known
            share = promised / (2 * (promised - gained))
            numbers[_STEP] *= min(share, 0.5) if share > 0.1 else 0.1
        if not numbers[_STEP] > SHORTEST_STEP:
            continue
        for axis in range(len(trial)):
            x = vectors[POINT, axis] + numbers[_STEP] * vectors[_DIRECTION, axis] * lengths[axis]
            trials[running, axis] = min(max(x, vectors[LOWER, axis]), vectors[UPPER, axis])
        owners[running] = owner
        running += 1
    return running
