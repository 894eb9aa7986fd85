"""NumPy's matrix and outer products, and Horner's rule."""

from typing import Any

import numpy as np

from optidyno.compiler.library.numpy.core import indexing, kernels, reductions, shapes, ufuncs
from optidyno.compiler.library.numpy.core.ufuncs import apply
from optidyno.compiler.library.registry import rule
from optidyno.compiler.refusal import NeedsConstant, Unsupported
from optidyno.compiler.values.array.ragged import underlying
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound.objects import concrete, is_known
from optidyno.compiler.values.conversion import as_array, as_ragged, read
from optidyno.compiler.values.scalar import entries, numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import REAL, Entry
from optidyno.compiler.values.scalar.scalars import Scalar

_CALL_SECONDS, _BLOCK = 3e-6, 8
# Seconds for each product, of the 1.3 ns that a multiplication and a reduction are charged.
_SAVED_BY_BLAS, _SAVED_IN_BLOCKS = 1e-9, 1.25e-9


def outer(ufunc: Any, a: Any, b: Any) -> Any:
    return apply(ufunc, shapes.reshape(a, as_array(a).shape + (1,) * as_array(b).ndim), as_array(b))


@rule(np.outer)
def _outer_product(a: Any, b: Any) -> Any:
    return outer(np.multiply, shapes.ravel(a), shapes.ravel(b))


@rule(np.matmul)
def matmul(a: Any, b: Any) -> Any:
    if is_known(a) and is_known(b):
        return ufuncs.adopted(np.matmul(concrete(a), concrete(b)))
    left, right = as_ragged(a), as_ragged(b)
    left_shape, right_shape = shapes.shape_of(left), shapes.shape_of(right)
    if not left_shape or not right_shape:
        raise NeedsConstant("applies matmul to a number")
    inner = -min(len(right_shape), 2)
    differs = scalars.ne(*map(numbers.as_integer, (left_shape[-1], right_shape[inner])))
    raising.raise_if(differs, ValueError, "multiplied matrices whose shapes do not align")
    if inner == -2:
        if len(left_shape) > 1:
            right = indexing.getitem(right, (..., None, slice(None), slice(None)))
        left = indexing.getitem(left, (..., None))
    with builder().setting(is_in_library=True):
        products = apply(np.multiply, left, right)
        dtype = ufuncs.dtype_of(products)
        result = reductions.reduce(np.add, products, inner, None if dtype == REAL else dtype)
    whole = underlying(products)
    is_blocked = min(len(left_shape), len(right_shape)) > 1 and min(whole.shape[-3:]) >= _BLOCK
    saved = _SAVED_IN_BLOCKS if is_blocked else _SAVED_BY_BLAS
    builder().charge(_CALL_SECONDS / 2, -whole.size * saved)
    return result


@rule(np.dot)
def dot(a: Any, b: Any) -> Any:
    ndims = len(shapes.shape_of(a)), len(shapes.shape_of(b))
    if not min(ndims):
        return apply(np.multiply, as_ragged(a), as_ragged(b))
    if ndims[0] > 1 and ndims[1] > 2:
        raise Unsupported("takes np.dot of two stacks of matrices")
    return matmul(a, b)


@rule(np.inner)
def inner(a: Any, b: Any) -> Any:
    if len(shapes.shape_of(b)) > 2:
        raise Unsupported("takes np.inner with a stack of matrices")
    return dot(a, shapes.transpose(b) if shapes.shape_of(a) else b)


@rule(np.vdot)
def vdot(a: Any, b: Any) -> Any:
    a = shapes.ravel(a)
    return matmul(apply(np.conjugate, a) if ufuncs.dtype_of(a).kind == "c" else a, shapes.ravel(b))


@rule(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    coefficients, points = read(p), ufuncs.operand_of(as_ragged(x))
    (count,) = coefficients.shape
    dtype = entries.supported(np.result_type(coefficients.dtype, ufuncs.dtype_of(points)))
    coefficients.keep()
    add, times = (kernels.kernel_for(each, dtype) for each in (np.add, np.multiply))

    def horner(point: Entry) -> Entry:
        def step(total: Any, position: Scalar) -> Any:
            term = entries.cast(coefficients.at(position), dtype)
            return entries.parts(add(times(entries.joined(total), point), term))

        return entries.joined(scalars.fold(count, entries.parts(entries.cast(0, dtype)), step))

    builder().charge(count * _CALL_SECONDS)
    return ufuncs.combined(horner, [points], [dtype], dtype, 2 * count)
