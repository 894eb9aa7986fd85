"""The Matérn 5/2 covariance and its derivatives, on the CPU.

`known` holds one axis to a row, so that every inner loop runs along the trials. `caps` is 1 for a
categorical axis and infinity for the rest: capping a squared difference gives Hamming's distance.
"""

import math
from typing import Any

import numpy as np

from optidyno.bayes.backends.numba.kernels import inlined, kernel

_ROWS_AT_ONCE = 4
_LN2 = math.log(2)
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_NEGLIGIBLE = 60.0  # keeps products of covariances clear of subnormals, which are slow


@inlined
def _decay(x: float) -> Any:
    """exp(−x), in a form that vectorises."""
    halvings = np.rint(x * (1 / _LN2))
    rest, total = halvings * _LN2 - x, 0.0
    for coefficient in _TAYLOR:
        total = total * rest + coefficient
    return total * np.int64(np.int64(1023 - np.int32(halvings)) << 52).view(np.float64)


@inlined
def _apart(a: float, b: float, cap: float) -> float:
    square = (a - b) * (a - b)
    return square if square < cap else cap


@kernel
def covariances(
    points: Any,
    known: Any,
    weights: Any,
    caps: Any,
    scale: float,
    lower: bool,
    out: Any,
    slopes: Any,
) -> None:
    """Of each point with the first known ones, or if `lower`, with those up to its own place.

    `slopes` gets the derivatives by r². If it has one row, that is only scratch space.
    """
    dim = len(weights)
    for i in range(len(points)):
        count = i + 1 if lower else out.shape[1]
        point, row, slope = points[i], out[i], slopes[i % len(slopes)]
        for j in range(count):
            row[j] = 0.0
        for pair in range(dim // 2):  # two axes at a time halve the loads and stores
            a, b = 2 * pair, 2 * pair + 1
            first, second = known[a], known[b]
            xa, wa, cap_a = point[a], weights[a], caps[a]
            xb, wb, cap_b = point[b], weights[b], caps[b]
            for j in range(count):
                row[j] += wa * _apart(xa, first[j], cap_a) + wb * _apart(xb, second[j], cap_b)
        last = known[dim - 1]
        x, weight, cap = point[dim - 1], weights[dim - 1] * (dim % 2), caps[dim - 1]
        for j in range(count):
            r = math.sqrt(5 * (row[j] + weight * _apart(x, last[j], cap)))
            r = r if r < _NEGLIGIBLE else _NEGLIGIBLE
            decay = scale * _decay(r)
            row[j] = (1 + r + r * r * (1 / 3)) * decay
            slope[j] = (-5 / 6) * (1 + r) * decay


@kernel
def sum_by_axis(
    known: Any, caps: Any, slopes: Any, precision: Any, alpha: Any, traces: Any, pushes: Any
) -> None:
    """With S = dK/dw for each axis, adds tr(K⁻¹S) to `traces` and Sα to `pushes`.

    Only the lower triangles of `slopes` and `precision` are read.
    """
    for i in range(len(alpha)):
        slope, inverse, own = slopes[i], precision[i], alpha[i]
        for axis in range(len(caps)):
            others, push = known[axis], pushes[axis]
            x, cap, trace, pushed = others[i], caps[axis], 0.0, 0.0
            for j in range(i):
                change = slope[j] * _apart(x, others[j], cap)
                trace += change * inverse[j]
                pushed += change * alpha[j]
                push[j] += change * own
            traces[axis] += 2 * trace
            push[i] += pushed


@kernel
def explain(whitener: Any, covariance: Any, solved: Any, variances: Any) -> None:
    """For each row k of `covariance`, takes |Wk|² off its variance and sets `solved` to WᵀWk.

    W is read once for all the rows and both products, and a library's matrix product would spend
    longer packing it. W has rows of zeros up to a multiple of _ROWS_AT_ONCE.
    """
    size = covariance.shape[1]
    for point in range(len(covariance)):
        for j in range(size):
            solved[point, j] = 0.0
    for i in range(0, size, _ROWS_AT_ONCE):
        w0, w1, w2, w3 = whitener[i], whitener[i + 1], whitener[i + 2], whitener[i + 3]
        count = min((i + 16) // 16 * 16, size)  # whole vectors, since W is zero above its diagonal
        for point in range(len(covariance)):
            k, total = covariance[point], solved[point]
            v0 = v1 = v2 = v3 = 0.0
            for j in range(count):
                v0 += w0[j] * k[j]
                v1 += w1[j] * k[j]
                v2 += w2[j] * k[j]
                v3 += w3[j] * k[j]
            variances[point] -= v0 * v0 + v1 * v1 + v2 * v2 + v3 * v3
            for j in range(count):
                total[j] += v0 * w0[j] + v1 * w1[j] + v2 * w2[j] + v3 * w3[j]


@kernel
def differentiate(
    points: Any, known: Any, weights: Any, alpha: Any, work: Any, moments: Any
) -> None:
    """Fills in the means, and the gradients of the means and variances.

    `work` holds the covariances, their slopes, and what `explain` solved.
    """
    dim = len(weights)
    for i in range(len(points)):
        k, slope, solved, mean = work[0, i], work[1, i], work[2, i], 0.0
        for j in range(len(alpha)):
            mean += k[j] * alpha[j]
        moments[0, i, dim] = mean
        for axis in range(dim):
            x, others, of_mean, of_variance = points[i, axis], known[axis], 0.0, 0.0
            for j in range(len(alpha)):
                change = slope[j] * (x - others[j])
                of_mean += change * alpha[j]
                of_variance += change * solved[j]
            moments[0, i, axis] = 2 * weights[axis] * of_mean
            moments[1, i, axis] = -4 * weights[axis] * of_variance
