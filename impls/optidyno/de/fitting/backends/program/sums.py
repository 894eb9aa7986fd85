"""Replaces a staged model's `SAMPLE`s with the sums of `job`, by staging the loss at each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from optidyno.compiler.frontend import calls
from optidyno.compiler.frontend.staging import USUAL_STEPS
from optidyno.compiler.ir import Block, Carried, Kind, Loop, Op, Program, Value
from optidyno.compiler.passes.dependence import accesses
from optidyno.compiler.passes.derivatives import Differentiated, with_tangents
from optidyno.compiler.values.array import elements
from optidyno.compiler.values.builder import ACTIVE, Builder, Scope, builder
from optidyno.compiler.values.conversion import read
from optidyno.compiler.values.scalar import numbers, scalars
from optidyno.compiler.values.scalar.entries import REAL
from optidyno.compiler.values.scalar.scalars import Scalar
from optidyno.de.fitting.job import triangle
from optidyno.de.fitting.losses import Loss

_LAGS = 1, 2


class Options(NamedTuple):
    """All that the sums depend on, beside the staged model."""

    loss: Loss
    size: int
    """The real numbers that are fitted."""
    parts: int
    """Of a point: 2 if it is complex."""
    may_omit: bool
    is_split: bool
    """The points may be taken in any order."""


@np.errstate(all="ignore")
def differentiated(model: Program, options: Options) -> Differentiated:
    """The model's own program is left as it was."""
    token = ACTIVE.set(state := Builder(calls.call, USUAL_STEPS))
    try:
        cost, *outputs = (_real(each) for each in _Sums(model.dim, options).of(model.body))
        cost = state.emit(Op.ADD, Kind.REAL, cost, model.result)
    finally:
        ACTIVE.reset(token)
    whole = replace(model, body=state.scopes[0].body, result=cost, outputs=tuple(outputs))
    return with_tangents(whole, model.dim)


def _real(scalar: Scalar) -> Value:
    return scalars.lift(scalar, Kind.REAL)


def _staged(function: Any, *args: Any) -> list[Scalar]:
    """A function of NumPy's floats, which returns several."""
    given = [numbers.number(n, REAL) if scalars.varies(n) else n for n in args]
    return [read(each).at() for each in builder().call(function, *given)]


def _fma(a: Scalar, b: Scalar, total: Scalar) -> Scalar:
    return builder().emit(Op.FMA, Kind.REAL, _real(a), _real(b), _real(total))


class _Sums:
    """Its totals are the points, the lagged products, the loss's own, the gradient and JᵀWJ.

    Where the points are taken in order, the latest residuals follow those.
    """

    def __init__(self, dim: int, options: Options) -> None:
        self._dim, self._options = dim, options
        self._terms, self._extra = options.loss.terms()
        self._gradient = len(self._terms(1.0, 1.0, 1.0, *self._extra))
        self._count = self._gradient + dim + triangle(dim)
        self._residuals = elements.new_buffer((options.size,), REAL)

    def of(self, body: Block) -> list[Scalar]:
        loss, size, parts, may_omit, is_split = self._options
        start = [0.0] * (self._count + len(_LAGS) * parts * (not is_split))
        points, *totals = self._through(body, start)[: self._count]
        lagged: Any = totals[:2]
        if is_split:
            lagged = scalars.fold(max(size - 2 * parts, 0), [0.0] * 2, self._add_lags, True)
        serial = scalars.call("sqrt", _fma(lagged[0], lagged[0], scalars.mul(lagged[1], lagged[1])))
        own = points if may_omit else size, serial, *totals[2 : self._gradient - 1]
        return _staged(loss.summary(), loss, *map(_real, own)) + totals[self._gradient - 1 :]

    def _through(self, block: Block, totals: list[Scalar]) -> list[Scalar]:
        scopes = builder().scopes
        for step in block:
            if isinstance(step, Value) and step.op is Op.SAMPLE:
                totals = self._add_point(list(totals), *step.args)
            elif isinstance(step, Loop) and accesses(step.body, Op.SAMPLE):
                initials = [_real(each) for each in totals]
                totals = [Value(Op.CARRIED, Kind.REAL) for _ in totals]
                loop = Loop(step.counter, step.count, is_numpy_sum=self._options.is_split)
                scopes.append(Scope(loop.body, loop))
                followings = [_real(each) for each in self._through(step.body, totals)]
                scopes.pop()
                loop.carried = list(map(Carried, totals, initials, followings))
                scopes[-1].body.append(loop)
            else:
                scopes[-1].body.append(step)
        return totals

    def _add_point(self, totals: list[Scalar], place: Value, *given: Value) -> list[Scalar]:
        # Without their bounds, which come from this call's data, though the code serves others.
        value, y, weight, *_ = *(builder().emit(Op.CONVERT, Kind.REAL, n) for n in given), 1.0
        found, parts = _staged(self._terms, value, y, weight, *self._extra), self._options.parts
        if self._options.may_omit:
            is_used = scalars.not_(scalars.either(scalars.isnan(y), scalars.isnan(weight)))
            found = [scalars.select(is_used, each, 0.0) for each in found]
            totals[0] = scalars.add(totals[0], is_used)
        score, curvature, residual, *rest = found
        for at, each in enumerate(rest, 1 + len(_LAGS)):
            totals[at] = scalars.add(totals[at], each)
        if self._options.is_split:
            elements.store(self._residuals, place, residual)
        else:
            for lag in _LAGS:
                totals[lag] = _fma(residual, totals[-lag * parts], totals[lag])
            totals[self._count :] = [*totals[self._count + 1 :], residual]
        # A slope is 0 where the chain rule meets 0 times infinity, as after an underflow.
        slopes = [builder().emit(Op.TANGENT, Kind.REAL, value, detail=n) for n in range(self._dim)]
        slopes = [scalars.select(scalars.isfinite(each), each, 0.0) for each in slopes]
        at = self._gradient + self._dim
        for n, slope in enumerate(slopes):
            totals[self._gradient + n] = _fma(score, slope, totals[self._gradient + n])
            for other in slopes[: n + 1]:
                totals[at] = _fma(scalars.mul(curvature, slope), other, totals[at])
                at += 1
        return totals

    def _add_lags(self, totals: Sequence[Scalar], place: Scalar) -> list[Scalar]:
        places = (scalars.add(place, n * self._options.parts) for n in (0, *_LAGS))
        own, *later = (elements.load(self._residuals, REAL, each) for each in places)
        return [_fma(own, each, total) for each, total in zip(later, totals, strict=True)]
