"""Finds the most probable hyperparameters by Newton's method.

The curvature is the average information (Gilmour, Thompson and Cullis, 1995): ½(Sᵢα)ᵀK⁻¹(Sⱼα), with
Sᵢ the derivative of K by hyperparameter i. It is never negative and costs far less than the
gradient, so a warm fit takes two or three factorisations.
"""

from typing import NamedTuple

import numpy as np

from optidyno.bayes.arrays import Floats, OnDevice
from optidyno.bayes.backends.tuned.algebra import Algebra, Kernel
from optidyno.bayes.model import prior

_NEGLIGIBLE_NATS = 0.05
_LONGEST_STEP = 2.0
_MOST_EVALUATIONS = 60
_LEAST_CURVATURE = 0.05
_LEAST_STARTING_LOG_NOISE = -16  # further below the floor, it has no slope to climb back by


class Data(NamedTuple):
    """What is fitted."""

    points: OnDevice
    values: OnDevice
    noises: OnDevice
    """The known part of each value's variance."""
    lengths: tuple[float, float] = prior.OPTUNAS


class Fit(NamedTuple):
    """The loss at one set of hyperparameters, and its derivatives by their logs."""

    loss: float
    """Minus the log of the posterior density, up to a constant."""
    gradient: Floats
    curvature: Floats
    whitener: OnDevice


def evaluate(algebra: Algebra, data: Data, logs: Floats, is_noisy: bool) -> Fit | None:
    """None where rounding leaves the covariance without a factor."""
    weights, scale, noise = prior.unpack(logs, is_noisy)
    points, values, noises = data.points, data.values, data.noises + float(noise)
    covariance, slopes = algebra.gram(Kernel(algebra.put(weights), float(scale)), points)
    whitener = algebra.whitener(covariance, noises)
    del covariance
    if whitener is None:
        return None
    alpha = (whitener @ values) @ whitener
    traces, by_axis, precisions = algebra.terms(points, slopes, whitener, alpha)
    pushes = algebra.zeros(len(logs), len(values))
    pushes[:-2], pushes[-2], pushes[-1] = by_axis, values - noises * alpha, alpha
    factors = np.append(weights, (1.0, noise))  # to derivatives by the logs
    of_scale, of_noise = len(values) - float(noises @ precisions), float(precisions.sum())
    traces = np.append(algebra.get(traces), (of_scale, of_noise))
    # Rasmussen and Williams (2006), eq. 5.9, negated: ½(tr(K⁻¹S) − αᵀSα)
    gradient = factors * (traces - algebra.get(pushes @ alpha)) / 2
    whitened = algebra.times_lower(pushes, whitener)
    curvature = algebra.get(whitened @ whitened.T) * np.outer(factors, factors / 2)

    prior_gradient, prior_curvature = prior.penalty_derivatives(data.lengths, weights, scale, noise)
    gradient += prior_gradient
    curvature.flat[:: len(logs) + 1] += prior_curvature
    excess = 1 - prior.LEAST_NOISE / noise  # the last log is of the noise above its floor
    gradient[-1] *= excess
    curvature[-1] *= excess
    curvature[:, -1] *= excess
    curvature[-1, -1] += abs(gradient[-1]) * (1 - excess) + 1e-9
    log_determinant = -2 * np.log(algebra.get(whitener.diagonal())).sum()
    # Their eq. 5.8, negated, and the prior
    loss = (float(values @ alpha) + log_determinant) / 2
    loss += prior.penalty(data.lengths, weights, scale, noise)
    return Fit(loss, gradient, curvature, whitener) if np.isfinite(loss + curvature.sum()) else None


def most_probable(
    algebra: Algebra, data: Data, logs: Floats, is_noisy: bool
) -> tuple[Floats, OnDevice | None]:
    """The hyperparameters, from a start at `logs`, and W for them."""
    logs = logs.copy()
    logs[-1] = max(logs[-1], _LEAST_STARTING_LOG_NOISE)
    here = evaluate(algebra, data, logs, is_noisy)
    if here is None:
        logs = prior.first_guess(len(logs) - 2)
        if (here := evaluate(algebra, data, logs, is_noisy)) is None:
            return logs, None
    damping = 0.0
    for _ in range(_MOST_EVALUATIONS):
        step = -np.linalg.solve(
            here.curvature + (damping + _LEAST_CURVATURE) * np.eye(len(logs)), here.gradient
        )
        if -(step @ here.gradient) / 2 < _NEGLIGIBLE_NATS:
            break
        step *= min(1, _LONGEST_STEP / np.abs(step).max())
        moved = (logs + step).clip(prior.LOWEST_LOG, prior.HIGHEST_LOG)
        there = evaluate(algebra, data, moved, is_noisy)
        if there is not None and there.loss < here.loss:
            logs, here, damping = moved, there, damping / 4
        else:  # Levenberg's remedy for a step that went too far
            damping = max(4 * damping, 0.5)
    return logs, here.whitener
