"""The acquisition function of the models' means and variances, with its derivatives by them.

With ψ(t) = E[max(t − y, 0)], the expected volume that independent objectives gain in a box is
Π(ψ(upper) − ψ(lower)). One objective has one box, which gives the expected improvement. All is in
logarithms, which keep a slope where the improvement underflows (Ament et al., 2023).
Each constraint multiplies it by the chance of being met (Schonlau, Welch and Jones, 1998).
"""

import math
from typing import Any

from optidyno.bayes.acquisition.function import LEAST_SHARE, LEAST_VARIANCE
from optidyno.bayes.backends.numba.kernels import inlined, kernel

LOG_ROOT_TAU = math.log(math.tau) / 2
FAR_BELOW, FAR_ABOVE = -20.0, 8.0
_NEGLIGIBLE_NATS = 20.0


@inlined
def _normal(z: float) -> tuple[float, float, float, float]:
    """A shift s, and then Φ(z), φ(z) and zΦ(z) + φ(z), each divided by exp(s)."""
    if z > FAR_ABOVE:
        return 0.0, 1.0, 0.0, z
    log_density = -z * z / 2 - LOG_ROOT_TAU
    if z > FAR_BELOW:
        below, density = math.erfc(-z * math.sqrt(0.5)) / 2, math.exp(log_density)
        return 0.0, below, density, z * below + density
    u = 1 / (z * z)
    gain = u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u * (1 - 9 * u))))  # Mills's ratio, as a series
    return log_density, (gain - 1) / z, 1.0, gain


@kernel
def acquire(
    means: Any,
    variances: Any,
    edges: Any,
    lower: Any,
    upper: Any,
    limits: Any,
    table: Any,
    values: Any,
    partials: Any,
) -> None:
    """`partials` is (2, models, points): by the means, and by the variances.

    `table` is scratch space for log ψ at each edge, and for its two partial derivatives. Its last
    column, which is minus infinity's, holds (−∞, 0, 0).
    """
    objectives = len(edges)
    for point in range(len(values)):
        value = 0.0
        for model in range(len(means)):
            mean, variance = means[model, point], max(variances[model, point], LEAST_VARIANCE)
            per_sigma = 1 / math.sqrt(variance)
            partials[0, model, point] = partials[1, model, point] = 0.0
            is_objective = model < objectives
            for place in range(edges.shape[1] if is_objective else 1):
                edge = edges[model, place] if is_objective else limits[model - objectives]
                z = (edge - mean) * per_sigma
                shift, below, density, gain = _normal(z)
                if is_objective:
                    table[0, model, place] = shift + math.log(gain / per_sigma)
                    table[1, model, place] = -below * per_sigma / gain
                    table[2, model, place] = density / (2 * variance * gain)
                else:
                    value += shift + math.log(below)
                    partials[0, model, point] = -density * per_sigma / below
                    partials[1, model, point] = -density * z / (2 * variance * below)

        if objectives == 1 and len(upper) == 1 and lower[0, 0] < 0:  # what follows, made short
            place = upper[0, 0]
            values[point] = value + table[0, 0, place]
            partials[0, 0, point], partials[1, 0, point] = table[1, 0, place], table[2, 0, place]
            continue
        peak = -math.inf
        for box in range(len(upper)):
            peak = max(peak, _ceiling(table, upper, box))
        total = 0.0
        for box in range(len(upper)):
            ceiling = _ceiling(table, upper, box) - peak
            if ceiling < -_NEGLIGIBLE_NATS:
                continue
            volume = math.exp(ceiling)
            for model in range(objectives):
                low, high = lower[box, model], upper[box, model]
                share = max(1 - math.exp(table[0, model, low] - table[0, model, high]), LEAST_SHARE)
                table[3, model, 0] = share
                volume *= share
            total += volume
            for model in range(objectives):
                low, high, share = lower[box, model], upper[box, model], table[3, model, 0]
                for by in range(2):
                    at_low, at_high = table[by + 1, model, low], table[by + 1, model, high]
                    partials[by, model, point] += volume * (at_low + (at_high - at_low) / share)
        for model in range(objectives):
            partials[0, model, point] /= total
            partials[1, model, point] /= total
        values[point] = value + peak + math.log(total)


@inlined
def _ceiling(table: Any, upper: Any, box: int) -> float:
    """The log of a box's expected gain, had it no lower edges."""
    total = 0.0
    for model in range(upper.shape[1]):
        total += table[0, model, upper[box, model]]
    return total
