"""Stages the model alone. This is done at every call, since its globals may have changed."""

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
from optidyno.de.fitting.job import Job

MOST_COMPILED = 32
"""Parameters. The code grows as their square."""


def staged(job: Job) -> Program:
    """It has a `SAMPLE` for each real number that is fitted. Raises `Unsupported`.

    Its one varying table is a row of a piece. Its result is 0, or NaN where Python's model is.
    """
    if job.dim > MOST_COMPILED:
        raise Unsupported(f"has more than {MOST_COMPILED} free parameters")
    row = np.zeros(job.observations.width)
    program = stage(partial(_sample, job), (row,), *job.widest[:2], varying=1, is_rule=True)
    if program.device_tables:
        raise Unsupported("reads data on a GPU")
    return program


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


def _sample(job: Job, genes: Any, row: Any) -> float:
    seen, curve, data = job.observations, _curve(job, genes), read(row)
    parts = seen.layout[-1]
    shared = None if seen.weights is None else elements.from_data(seen.weights.ravel())

    def at(index: Index) -> None:
        if len(index) < len(seen.shape):
            scalars.repeat(seen.shape[len(index)], lambda place: at((*index, place)))
            return
        first = scalars.mul(elements.flat_index(index, seen.shape), parts)
        entry = entries.cast(curve.at(*index), COMPLEX if seen.is_complex else REAL)
        for part, value in enumerate(entries.parts(entry)):
            reals = [value, data.at(place := scalars.add(first, part))]
            if seen.sigma is not None:
                reals.append(data.at(scalars.add(place, curve.size * parts)))
            elif shared:
                reals.append(shared.at(place))
            lifted = (scalars.lift(each, Kind.REAL) for each in reals)
            builder().emit(Op.SAMPLE, Kind.BOOL, scalars.lift(place, Kind.INT), *lifted)

    at(())
    return 0.0
