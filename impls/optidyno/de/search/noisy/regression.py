"""Fits a quadratic to the points around the answer, which pools the noise of them all."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.de.job import Task
from optidyno.de.search.noisy.cube import Cube
from optidyno.de.search.noisy.distribution import Distribution, Floats, usual_size
from optidyno.de.search.noisy.run import Run

_MOST_TERMS, _POINTS_PER_TERM, _MOST_ENTRIES = 500, 3, 2**22
_REWEIGHTINGS = 4
_LEAST_NOISE = 0.8  # of what repeats have shown; a fit to few points may understate it
_OUTLIER = 2.4  # standard deviations: Cauchy's weights then lose 5% on normal noise


class _Fit(NamedTuple):
    terms: Floats
    noise: float
    size: int
    """It is of so many of the nearest points."""


def improved(
    job: Task, cube: Cube, run: Run, points: NDArray[Any], costs: Floats
) -> NDArray[Any] | None:
    """The least point of the widest quadratic that fits, or None if there are too few points."""
    around = run.distribution
    moves, dim = around.whitened(cube.places(points)), job.dim
    is_full = (dim + 1) * (dim + 2) // 2 <= min(_MOST_TERMS, len(costs) / _POINTS_PER_TERM / 2)
    pairs = np.triu_indices(dim) if is_full else (np.arange(dim),) * 2
    terms = 1 + dim + len(pairs[0])
    if terms > min(_MOST_TERMS, len(costs) / _POINTS_PER_TERM):
        return None
    nearest = np.argsort((moves * moves).sum(axis=1), kind="stable")[: _MOST_ENTRIES // terms]
    moves, costs = moves[nearest], costs[nearest] - np.median(costs[nearest[:terms]])
    design = np.column_stack([np.ones(len(moves)), moves, moves[:, pairs[0]] * moves[:, pairs[1]]])
    with np.errstate(all="ignore"):
        fit = _widest_fit(design, costs, _LEAST_NOISE * run.noise)
        if fit is None or not moves[: fit.size].any():
            return None
        hessian = np.zeros((dim, dim))
        hessian[pairs] = fit.terms[1 + dim :]
        model = _convex(fit, fit.terms[1 : 1 + dim], hessian + hessian.T, moves[: fit.size])
        return _least(job, cube, around, model)


def _widest_fit(design: Floats, costs: Floats, least_noise: float) -> _Fit | None:
    """The one to the most points that is about as good on fewer as their own (Lepski, 1991)."""
    terms, fits, widest = design.shape[1], list[_Fit](), None
    doublings = int(math.log2(len(costs) / (_POINTS_PER_TERM * terms)))
    for count in (len(costs) >> n for n in range(doublings, -1, -1)):
        if fit := _fit(design[:count], costs[:count], least_noise):
            # Chance alone gives a chi-squared. Few points get more room: they have less to show.
            if all(
                _misfit(design, costs, each, fit.terms) - _misfit(design, costs, each, each.terms)
                <= terms + (2.5 + math.log2(count / each.size) / 2) * math.sqrt(2 * terms)
                for each in fits
            ):
                widest = fit
            fits.append(fit)
    return widest


def _misfit(design: Floats, costs: Floats, fit: _Fit, terms: Floats) -> float:
    """On the points of that fit. For small errors it is their sum of squares, over the noise's."""
    errors = (costs[: fit.size] - design[: fit.size] @ terms) / (_OUTLIER * fit.noise)
    return float(_OUTLIER**2 * np.log1p(errors**2).sum())


def _fit(design: Floats, costs: Floats, least_noise: float) -> _Fit | None:
    """By reweighted least squares, so that heavy tails do no harm."""
    errors, (count, width) = costs - np.median(costs), design.shape
    for _ in range(_REWEIGHTINGS):
        usual = float(np.quantile(np.abs(errors), 0.8)) / 1.28  # a normal's deviation
        noise = max(usual * math.sqrt(count / (count - width)), least_noise)
        weighted = design.T / (1 + (errors / (_OUTLIER * noise)) ** 2)
        normal = weighted @ design
        if not (0 < noise < math.inf and np.isfinite(normal).all()):
            return None
        # Integers and equalities leave some terms with no data.
        normal += np.diag(1e-9 * normal.diagonal() + 1e-12)
        terms = np.linalg.solve(normal, weighted @ costs)
        errors = costs - design @ terms
    return _Fit(terms.astype(float), noise, count)


def _convex(
    fit: _Fit, slopes: Floats, hessian: Floats, moves: Floats
) -> Callable[[Floats], Floats]:
    """The quadratic, made to curve up by at least its error, and to rise beyond its points."""
    variance, dim = float(np.mean(moves * moves)), len(slopes)
    error = fit.noise * math.sqrt(2 * dim / fit.size) / variance
    curvatures, axes = np.linalg.eigh(hessian)
    curvatures = np.hypot(np.maximum(curvatures, 0), error)

    def model(moves: Floats) -> Floats:
        beyond = np.maximum((moves * moves).sum(axis=1) / (variance * dim) - 1, 0)
        inside = moves / np.sqrt(1 + beyond)[:, None]
        return np.asarray(
            inside @ slopes + (inside @ axes) ** 2 @ curvatures / 2 + beyond * fit.noise
        )

    return model


def _least(
    job: Task, cube: Cube, around: Distribution, model: Callable[[Floats], Floats]
) -> NDArray[Any] | None:
    """By the same strategy, which already heeds bounds, constraints and integers."""
    search, best, least = around, None, math.inf
    for generation in range(40 + 4 * job.dim):
        draws = search.draws(rng.draw(1, np.array([generation])), 2 * usual_size(job.dim))
        points = cube.points(search.places(draws))
        values = model(around.whitened(cube.places(points)))
        # Only their order matters, and that survives a float32.
        ranks = job.problem.ranks(points, values.argsort().argsort().astype(float)).astype(float)
        if job.problem.is_feasible(ranks[row := ranks.argmin()]) and values[row] < least:
            best, least = points[row], values[row]
        search = cube.kept_in_reach(search.updated(draws, ranks))
    return best
