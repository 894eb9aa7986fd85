"""Stages a model with its loss, as a program from the parameters to the sums of `job`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from optidyno.compiler.frontend.staging import stage
from optidyno.compiler.ir import Kind, Op, Program
from optidyno.compiler.refusal import NeedsPython, Unsupported
from optidyno.compiler.values.array import elements
from optidyno.compiler.values.array.elements import Elements, Index
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.conversion import as_array, read
from optidyno.compiler.values.scalar import entries, numbers, scalars
from optidyno.compiler.values.scalar.entries import COMPLEX, REAL
from optidyno.compiler.values.scalar.scalars import Scalar
from optidyno.de.fitting.job import Job, triangle

MOST_COMPILED = 32
"""Parameters. The code grows as their square."""


def staged(job: Job, is_split: bool) -> Program:
    """It has `TANGENT`s, and one varying table: a row of a piece. Raises `Unsupported`.

    If it `is_split`, the points may be taken in any order.
    """
    if job.dim > MOST_COMPILED:
        raise Unsupported(f"has more than {MOST_COMPILED} free parameters")
    row = np.zeros(job.observations.width)
    return stage(partial(_sums, job, is_split), (row,), *job.widest[:2], varying=1, is_rule=True)


def _whitened(curve: Any, whitening: Any) -> Any:
    return whitening @ curve


def _spread(curve: Any, places: Any) -> Any:
    return curve[places]


def _curve(job: Job, genes: Any) -> Elements:
    model, call, seen = job.model, builder().call, job.observations
    point = read(genes)
    free = [numbers.number(point.at(n), REAL) for n in range(job.dim)]
    curve = merging.distribute(as_array, model.call(free, call))
    if curve.ndim and model.spread is not None:
        curve = call(_spread, curve, model.spread)
    if curve.ndim and curve.shape != seen.shape:
        raise NeedsPython(f"returns an array of shape {curve.shape}")
    if curve.dtype.kind == "c" and not seen.is_complex:
        raise NeedsPython("returns complex numbers")
    if seen.whitening is not None:
        curve = call(_whitened, call(np.broadcast_to, curve, seen.shape), seen.whitening)
    return read(curve).broadcast(seen.shape)


def _scalars(function: Any, *args: Any) -> list[Scalar]:
    """Stages a function of NumPy's floats, which returns several."""
    given = [numbers.number(n, REAL) if scalars.varies(n) else n for n in args]
    return [read(each).at() for each in builder().call(function, *given)]


def _fma(a: Scalar, b: Scalar, total: Scalar) -> Scalar:
    if not scalars.varies(a, b):
        return scalars.add(total, a * b)
    return builder().emit(Op.FMA, Kind.REAL, *(scalars.lift(n, Kind.REAL) for n in (a, b, total)))


def _slopes(value: Scalar, dim: int) -> list[Scalar]:
    """0 where the chain rule meets 0 times infinity, as it does once a term has underflowed."""
    lifted = scalars.lift(value, Kind.REAL)
    found = (builder().emit(Op.TANGENT, Kind.REAL, lifted, detail=n) for n in range(dim))
    return [scalars.select(scalars.isfinite(each), each, 0.0) for each in found]


def _folded(shape: tuple[int, ...], start: Any, step: Any, is_sum: bool, outer: Index = ()) -> Any:
    if not shape:
        return step(start, outer)

    def inner(totals: Any, place: Scalar) -> Any:
        return _folded(shape[1:], totals, step, is_sum, (*outer, place))

    return scalars.fold(shape[0], start, inner, is_sum)


def _sums(job: Job, is_split: bool, genes: Any, row: Any) -> Sequence[Scalar]:
    seen, dim, curve, data = job.observations, job.dim, _curve(job, genes), read(row)
    terms, extra = job.loss.terms()
    parts, size = seen.layout[-1], curve.size * seen.layout[-1]
    shared = None if seen.weights is None else elements.from_data(seen.weights.ravel())
    stored = elements.new_buffer((size,), REAL)
    gradient = len(terms(1.0, 1.0, 1.0, *extra))
    count = gradient + dim + triangle(dim)

    def add_point(before: Sequence[Scalar], index: Index) -> list[Scalar]:
        """The points, two lagged sums, the loss's own totals, the gradient and JᵀWJ.

        After those come the latest residuals.
        """
        totals, first = list(before), scalars.mul(elements.flat_index(index, seen.shape), parts)
        entry = entries.cast(curve.at(*index), COMPLEX if seen.is_complex else REAL)
        for part, value in enumerate(entries.parts(entry)):
            y = data.at(place := scalars.add(first, part))
            weight = shared.at(place) if shared else 1.0
            weight = weight if seen.sigma is None else data.at(scalars.add(place, size))
            found = _scalars(terms, scalars.lift(value, Kind.REAL), y, weight, *extra)
            if seen.may_omit:
                is_used = scalars.not_(scalars.either(scalars.isnan(y), scalars.isnan(weight)))
                found = [scalars.select(is_used, each, 0.0) for each in found]
                totals[0] = scalars.add(totals[0], is_used)
            score, curvature, influence, *rest = found
            for at, each in enumerate(rest, 3):
                totals[at] = scalars.add(totals[at], each)
            if is_split:
                elements.store(stored, place, influence)
            else:
                for lag in (1, 2):
                    totals[lag] = _fma(influence, totals[-lag * parts], totals[lag])
                totals[count:] = [*totals[count + 1 :], influence]
            slopes, at = _slopes(value, dim), gradient + dim
            for n, slope in enumerate(slopes):
                totals[gradient + n] = _fma(score, slope, totals[gradient + n])
                for other in slopes[: n + 1]:
                    totals[at] = _fma(scalars.mul(curvature, slope), other, totals[at])
                    at += 1
        return totals

    def add_lags(totals: Sequence[Scalar], place: Scalar) -> list[Scalar]:
        own, *later = (elements.load(stored, REAL, scalars.add(place, n * parts)) for n in range(3))
        return [_fma(own, each, total) for each, total in zip(later, totals, strict=True)]

    start = [0.0] * (count + 2 * parts * (not is_split))
    points, *totals = _folded(seen.shape, start, add_point, is_split)[:count]
    lagged = (
        scalars.fold(max(size - 2 * parts, 0), [0.0] * 2, add_lags, True)
        if is_split
        else totals[:2]
    )
    serial = scalars.call("sqrt", _fma(lagged[0], lagged[0], scalars.mul(lagged[1], lagged[1])))
    own = points if seen.may_omit else float(size), serial, *totals[2 : gradient - 1]
    lifted = (scalars.lift(each, Kind.REAL) for each in own)
    return *_scalars(job.loss.summary(), job.loss.is_absolute, *lifted), *totals[gradient - 1 :]
