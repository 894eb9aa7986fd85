"""Elementwise functions that are not ufuncs."""

import math
from functools import partial
from typing import Any

import numpy as np

from optidyno.compiler.library.numpy.core.ufuncs import (
    aligned,
    apply,
    combined,
    dtype_of,
    into,
    operand_of,
)
from optidyno.compiler.library.registry import rule
from optidyno.compiler.values.array import arrays, elements
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.elements import Index
from optidyno.compiler.values.array.ragged import underlying
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.conversion import as_array
from optidyno.compiler.values.scalar import numbers
from optidyno.compiler.values.scalar.entries import REAL
from optidyno.compiler.values.scalar.numbers import Number


@rule(np.clip)
def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    low, high = (a_min if min is None else min), (a_max if max is None else max)
    a = apply(np.positive, a) if low is None else apply(np.maximum, a, low)
    return into(out, a if high is None else apply(np.minimum, a, high))


def part(place: int, a: Any) -> Any:
    """The real or the imaginary part."""
    operand = operand_of(a)
    dtype = dtype_of(operand)
    if dtype.kind != "c" and not place:
        return a
    kernel = (lambda entry: entry[place]) if dtype.kind == "c" else (lambda entry: 0)
    result = combined(kernel, [operand], [dtype], REAL if dtype.kind == "c" else dtype, 0)
    if isinstance(operand, Number):
        found = numbers.as_number(result)
        return numbers.number(found.entry, found.dtype, operand.is_python)
    view, source = underlying(result).storage, underlying(operand).storage
    view.is_read_only = True
    arrays.link(view, {source, *source.aliases})
    return result


rule(np.real)(partial(part, 0))
rule(np.imag)(partial(part, 1))
rule(np.iscomplexobj)(lambda a: dtype_of(operand_of(a)).kind == "c")
rule(np.isrealobj)(lambda a: dtype_of(operand_of(a)).kind != "c")
rule(np.divmod)(lambda a, b: (apply(np.floor_divide, a, b), apply(np.remainder, a, b)))
rule(np.isposinf)(lambda a: apply(np.equal, a, math.inf))
rule(np.isneginf)(lambda a: apply(np.equal, a, -math.inf))


@rule(np.angle)
def angle(z: Any, deg: bool = False) -> Any:
    radians = apply(np.arctan2, part(1, z), part(0, z))
    return apply(np.degrees, radians) if deg else radians


def each_of(function: Any, *things: Any) -> Any:
    """A staged function of numbers, which may loop and branch, broadcast over arrays."""
    state, (plain, pattern) = builder(), aligned([operand_of(each) for each in things])
    shape = arrays.broadcast_shapes(*(each.shape for each in plain if isinstance(each, Array)))
    if not shape:
        return state.call(function, *plain)
    sources = [as_array(each).read().broadcast(shape) for each in plain]
    flat = [each.view((each.size,), partial(_unravel, shape)) for each in sources]
    results = as_array(state.call(_each, function, *map(arrays.new, flat))).read()
    result = arrays.new(results.view(shape, lambda index: (elements.flat_index(index, shape),)))
    return (
        pattern.like(result, len(shape) + pattern.axis - pattern.array.ndim) if pattern else result
    )


def _unravel(shape: tuple[int, ...], index: Index) -> Index:
    return elements.unravelled(index[0], shape)


def _each(function: Any, *columns: Any) -> Any:
    return [function(*row) for row in zip(*columns, strict=True)]
