"""Subscripts of arrays, with NumPy's meaning. No subscript can reach outside its array."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from optidyno.compiler import arrays, scalars, shapes
from optidyno.compiler.arrays import Array, Index
from optidyno.compiler.builder import builder
from optidyno.compiler.program import Kind, Value
from optidyno.compiler.refusal import NeedsUnrolling, Unsupported
from optidyno.compiler.scalars import Scalar


def checked(position: Scalar, extent: int) -> Scalar:
    """A position inside the axis. Negative ones count from the end."""
    if scalars.kind_of(position) is not Kind.INT:
        raise NeedsUnrolling("indexes with something other than an integer")
    if not isinstance(position, Value):
        return range(extent)[position]
    if extent == 0:
        raise IndexError("the array is empty")
    provably_inside = -extent <= position.low and position.high < extent
    if position.low < 0:
        from_end = scalars.compare("lt", position, 0)
        position = scalars.select(from_end, scalars.add(position, extent), position)
    if provably_inside:
        return scalars.narrowed(position, 0, extent - 1)
    before, beyond = scalars.compare("lt", position, 0), scalars.compare("ge", position, extent)
    scalars.fail_if(scalars.bitwise("or", before, beyond), "indexed outside an array")
    return scalars.clamp(position, 0, extent - 1)


def getitem(source: Array, key: Any) -> Array | Scalar:
    parts = _parts(source, key)
    if any(map(_is_fancy, parts)):
        return shapes.array(_gathered(arrays.stable(source), parts))
    view = _sliced(source, parts)
    view.is_list = source.is_list and isinstance(key, slice)
    return view if view.shape else view.at()


def setitem(target: Array, key: Any, values: Any) -> None:
    if target.is_list:
        raise Unsupported("assigns to an item of a list that a loop filled")
    arrays.require_writable(target)
    source = arrays.stable(shapes.as_array(values))
    condition = scalars.every(builder().guard)
    parts = _parts(target, key)
    if isinstance(key, Array) and key.kind is Kind.BOOL and not source.shape:
        view, source = target, shapes.apply(scalars.select, key, source, target)
    else:
        view = _gathered(target, parts) if any(map(_is_fancy, parts)) else _sliced(target, parts)
    arrays.copy_into(view, arrays.broadcast(source, view.shape), condition)


def _is_fancy(part: object) -> bool:
    return isinstance(part, list | Array) or (isinstance(part, np.ndarray) and part.ndim > 0)


def _parts(source: Array, key: Any) -> list[Any]:
    """One part for each axis of the source, and None for each new axis."""
    parts = list(key) if isinstance(key, tuple) else [key]
    if not any(part is Ellipsis for part in parts):
        parts.append(Ellipsis)
    spare = source.ndim - sum(part is not None and part is not Ellipsis for part in parts)
    if spare < 0:
        raise IndexError("too many indices for the array")
    gap = next(place for place, part in enumerate(parts) if part is Ellipsis)
    return parts[:gap] + [slice(None)] * spare + parts[gap + 1 :]


def _sliced(source: Array, parts: list[Any]) -> Array:
    shape: list[int] = []
    axes: list[tuple[Scalar, int, int | None]] = []  # start, step, axis of the view
    for part in parts:
        if part is None:
            shape.append(1)
        elif isinstance(part, slice):
            start, step, count = _span(part, source.shape[len(axes)])
            axes.append((start, step, len(shape)))
            shape.append(count)
        else:
            axes.append((checked(part, source.shape[len(axes)]), 0, None))

    def place(index: Index) -> Index:
        return tuple(
            start if axis is None else scalars.add(start, scalars.multiply(step, index[axis]))
            for start, step, axis in axes
        )

    return source.view(tuple(shape), place)


def _span(part: slice, extent: int) -> tuple[Scalar, int, int]:
    """Start, step and count. A slice may move, as `x[3 * i : 3 * i + 3]` does, but not grow."""
    if not shapes.is_staged(part):
        taken = range(extent)[part]
        return taken.start, taken.step, len(taken)
    if part.step is None and part.start is not None and part.stop is not None:
        terms = _linear_terms(part.stop)
        terms.subtract(_linear_terms(part.start))
        count = terms.pop(None, 0)
        low, high = scalars.bounds(part.start)
        if not any(terms.values()) and count > 0 and low >= 0 and high + count <= extent:
            return part.start, 1, count
    raise NeedsUnrolling("takes a slice whose length is not known before the run")


def _linear_terms(scalar: Scalar, factor: int = 1) -> Counter[Value | None]:
    """An integer as a weighted sum of values. The key None holds the constant."""
    if not isinstance(scalar, Value) or scalar.op == "const":
        return Counter({None: factor * int(scalar.detail if isinstance(scalar, Value) else scalar)})
    if scalar.op == "convert" and scalar.args[0].kind is Kind.INT:
        return _linear_terms(scalar.args[0], factor)
    if scalar.op in ("add", "sub"):
        terms = _linear_terms(scalar.args[0], factor)
        terms.update(_linear_terms(scalar.args[1], factor if scalar.op == "add" else -factor))
        return terms
    if scalar.op == "mul":
        for constant, other in (scalar.args, reversed(scalar.args)):
            if constant.op == "const":
                return _linear_terms(other, factor * constant.detail)
    return Counter({scalar: factor})


def _gathered(source: Array, parts: list[Any]) -> Array:
    """Index arrays on neighbouring axes, among slices."""
    picked = [axis for axis, part in enumerate(parts) if not isinstance(part, slice)]
    if any(part is None for part in parts) or picked[-1] - picked[0] >= len(picked):
        raise Unsupported("mixes index arrays with new axes, or puts a slice between them")
    rest = _sliced(source, [part if isinstance(part, slice) else slice(None) for part in parts])
    lookups = [_index_array(parts[axis], rest.shape[axis]) for axis in picked]
    middle = np.broadcast_shapes(*(lookup.shape for lookup in lookups))
    readers: list[Callable[..., Scalar]] = [arrays.broadcast(each, middle).at for each in lookups]
    first, after = picked[0], picked[0] + len(middle)

    def place(index: Index) -> Index:
        return (*index[:first], *(read(*index[first:after]) for read in readers), *index[after:])

    return rest.view(rest.shape[:first] + middle + rest.shape[picked[-1] + 1 :], place)


def _index_array(part: Any, extent: int) -> Array:
    if not shapes.is_staged(part):
        return arrays.from_data(np.asarray(np.arange(extent)[part]))
    lookup = shapes.as_array(part)
    if lookup.kind is not Kind.INT:
        raise Unsupported("picks elements by a condition on x; np.where compiles")
    return shapes.as_array(shapes.apply(lambda position: checked(position, extent), lookup))
