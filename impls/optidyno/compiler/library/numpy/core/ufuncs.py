"""Elementwise functions: NumPy's type promotion and broadcasting, over numbers and arrays."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from optidyno.compiler.library.numpy.core import kernels
from optidyno.compiler.library.registry import rule
from optidyno.compiler.refusal import NeedsConstant, Unsupported
from optidyno.compiler.values.array import arrays, elements
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.elements import Elements, Index
from optidyno.compiler.values.array.ragged import Ragged, underlying
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.compound.objects import concrete, is_known, known
from optidyno.compiler.values.conversion import as_array, as_ragged
from optidyno.compiler.values.scalar import entries, numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import BOOL, COMPLEX, INT, REAL, Dtype, Entry
from optidyno.compiler.values.scalar.numbers import Number
from optidyno.compiler.values.scalar.scalars import Scalar

Operand = Number | Array | Ragged

_WEAK: dict[Dtype, Any] = {INT: int, REAL: float, COMPLEX: complex}
_STANDARD = (BOOL, INT, REAL, COMPLEX)
_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
_NEED_EXACT_INTEGERS = (
    np.add,
    np.subtract,
    np.multiply,
    np.square,
    np.power,
    np.floor_divide,
    np.remainder,
)
_CALL_SECONDS, _SCALAR_SECONDS, _SECONDS_PER_OPERATION = 1e-6, 1e-7, 4e-10


def operand_of(thing: Any) -> Operand:
    if numbers.is_number(thing):
        return numbers.as_number(thing)
    array = as_ragged(thing)
    if isinstance(array, Array) and not array.shape:
        return Number(array.at(), array.dtype, False, array.storage.holds_ints)
    return array


def dtype_of(operand: Operand) -> Dtype:
    return operand.array.dtype if isinstance(operand, Ragged) else operand.dtype


def _weak_type(operand: Operand) -> Any:
    """A Python number takes the type of whatever it meets."""
    if isinstance(operand, Number) and operand.is_python is True:
        return _WEAK.get(operand.dtype, BOOL)
    return dtype_of(operand)


def by_flavour(operands: Sequence[Operand]) -> list[Any] | None:
    """With unions in place of numbers, if it matters whether those are Python's or NumPy's."""
    if all(dtype_of(each) in _STANDARD for each in operands):
        return None
    split = [merging.by_flavour(n) if isinstance(n, Number) else n for n in operands]
    return split if any(isinstance(each, merging.Union) for each in split) else None


def common_type(*operands: Operand) -> Dtype:
    types = map(_weak_type, operands)
    return entries.supported(np.result_type(*(n() if isinstance(n, type) else n for n in types)))


@cache
def _resolved(ufunc: Any, types: tuple[Any, ...], weak: tuple[bool, ...]) -> tuple[Dtype, ...]:
    """`weak` is in the key because a dtype equals its Python type."""
    if ufunc in _COMPARISONS:
        common = np.result_type(*(each() if isinstance(each, type) else each for each in types))
        return (*[INT if common.kind in "iu" else common] * 2, BOOL)
    if all(weak):
        types = tuple(map(np.dtype, types))
    try:
        return tuple(ufunc.resolve_dtypes((*types, None)))
    except TypeError:
        names = " and ".join(np.dtype(each).name for each in types)
        raise NeedsConstant(f"applies {ufunc.__name__} to {names}") from None


def gives_float32(ufunc: Any, things: Sequence[Any]) -> bool:
    types = tuple(_weak_type(operand_of(each)) for each in things)
    output = _resolved(ufunc, types, tuple(isinstance(each, type) for each in types))[-1]
    return bool(output == np.float32)


def is_whole(operand: Operand) -> Scalar:
    if isinstance(operand, Number):
        return operand.is_whole
    array = underlying(operand)
    return array.dtype.kind in "biu" or array.storage.holds_ints


def apply(ufunc: Any, *things: Any) -> Any:
    """`ufunc(*things)`."""
    if all(map(is_known, things)):
        return adopted(ufunc(*map(concrete, things)))
    operands = [operand_of(each) for each in things]
    if split := by_flavour(operands):
        return merging.distribute(partial(apply, ufunc), *split)
    types = tuple(map(_weak_type, operands))
    resolved = _resolved(ufunc, types, tuple(isinstance(each, type) for each in types))
    *inputs, output = map(entries.supported, resolved)
    for operand, weak, dtype in zip(operands, types, inputs, strict=True):
        if weak is int and dtype.kind in "iu" and dtype != INT and isinstance(operand, Number):
            is_outside = scalars.ne(entries.cast(operand.entry, dtype), operand.entry)
            raising.defer_if(is_outside, f"mixed a large integer with {dtype}")
    if ufunc is np.power and output.kind == "i":
        is_negative = any_of(combined(partial(scalars.lt, b=0), operands[1:], inputs[1:], BOOL))
        raising.raise_if(is_negative, ValueError, "raised an integer to a negative power")
    kernel, cost = kernels.kernel_for(ufunc, inputs[0]), kernels.cost_of(ufunc, inputs[0])
    result = combined(kernel, operands, inputs, output, cost)
    if output == REAL and (is_int := scalars.both(*map(is_whole, operands))) is not False:
        return _perhaps_integer(ufunc, result, is_int, operands)
    return result


def _perhaps_integer(ufunc: Any, result: Any, is_int: Scalar, operands: list[Operand]) -> Any:
    """It was computed in reals, where Python may have had integers."""
    if ufunc.resolve_dtypes((*[INT] * ufunc.nin, None))[-1] != INT or is_int is True:
        return result
    if ufunc in (np.floor_divide, np.remainder, np.power, np.reciprocal, np.fmod):
        test = scalars.lt if ufunc is np.power else scalars.eq
        is_special = any_of(combined(lambda b: test(b, 0), operands[-1:], [REAL], BOOL))
        raising.defer_if(scalars.both(is_int, is_special), "divided what may be an integer")
    if not numbers.is_number(result):
        if ufunc in _NEED_EXACT_INTEGERS:
            is_large = any_of(combined(_is_inexact, [result], [REAL], BOOL))
            raising.defer_if(scalars.both(is_int, is_large), "had integers of over 53 bits")
        underlying(result).storage.holds_ints = is_int
        return result
    entry = numbers.as_number(result).entry
    if ufunc in _NEED_EXACT_INTEGERS:
        reals = (numbers.as_number(each).cast(REAL) for each in operands)
        entry = Number(entry, REAL, False, is_int).exactly(*reals)
    if ufunc in (np.negative, np.multiply, np.floor_divide, np.remainder):  # an integer has no -0
        entry = scalars.select(is_int, scalars.add(entry, 0.0), entry)
    return numbers.number(entry, REAL, False, is_int)


def _is_inexact(entry: Scalar) -> Scalar:
    return scalars.le(scalars.EXACT_INTEGERS, scalars.absolute(entry))


def defer_unless_fits(source: Operand, dtype: Dtype) -> None:
    """What NumPy makes of NaN, or of a float that the integer type cannot hold, varies by CPU."""
    if dtype.kind not in "iu" or dtype_of(source).kind != "f":
        return
    least, most = np.iinfo(dtype).min - 1.0, np.iinfo(dtype).max + 1.0

    def is_outside(entry: Scalar) -> Scalar:
        return scalars.not_(scalars.both(scalars.lt(least, entry), scalars.lt(entry, most)))

    flags = combined(is_outside, [source], [REAL], BOOL)
    raising.defer_if(any_of(flags), "made an integer of NaN or a huge number")


def adopted(result: Any) -> Any:
    """What NumPy has just made from known operands."""
    if isinstance(result, np.ndarray):
        builder().charge(_CALL_SECONDS, result.size * 4 * _SECONDS_PER_OPERATION)
    return arrays.new(result) if type(result) is np.ndarray else result


def any_of(flags: Any) -> Scalar:
    if numbers.is_number(flags):
        return numbers.as_number(flags).entry
    source = (flags.filled(False) if isinstance(flags, Ragged) else flags).read()

    def step(found: Any, flat: Scalar) -> list[Scalar]:
        return [scalars.either(found[0], source.at(*elements.unravelled(flat, source.shape)))]

    return scalars.fold(source.size, [False], step)[0]


def aligned(operands: Sequence[Operand]) -> tuple[list[Number | Array], Ragged | None]:
    """Ragged operands give their arrays, and one of them serves as the pattern of the result."""
    ragged = [each for each in operands if isinstance(each, Ragged)]
    if not ragged:
        return [each for each in operands if not isinstance(each, Ragged)], None
    if len(ends := {each.axis - each.array.ndim for each in ragged}) > 1:
        raise NeedsConstant("broadcasts two axes whose lengths vary")
    (end,) = ends
    arrays_ = [n for n in operands if isinstance(n, Array) and n.ndim >= -end and n.shape[end] != 1]
    if not arrays_ and all(ragged[0].has_positions_of(each) for each in ragged[1:]):
        return [n.array if isinstance(n, Ragged) else n for n in operands], ragged[0]
    lengths = [*(each.shape[end] for each in arrays_), *(each.length for each in ragged)]
    extent = int(min(*(each.capacity for each in ragged), scalars.bounds(lengths[0])[1]))
    if arrays_ and extent < lengths[0]:
        raise NeedsConstant("broadcasts an array whose length varies against a longer one")
    for length in lengths[1:]:
        differs = scalars.ne(length, lengths[0])
        is_single = scalars.either(scalars.eq(length, 1), scalars.eq(lengths[0], 1))
        raising.defer_if(scalars.both(differs, is_single), "broadcast a selection of one element")
        raising.raise_if(differs, ValueError, "combined arrays of different lengths")

    def cut(operand: Operand) -> Number | Array:
        if not isinstance(operand, Ragged):
            return operand
        array, axis = operand.packed().array, operand.axis
        return array.view(
            (*array.shape[:axis], extent, *array.shape[axis + 1 :]), lambda i: i, None
        )

    cuts = list(map(cut, operands))
    first = next(n for n, each in enumerate(operands) if isinstance(each, Ragged))
    pattern = Ragged(
        as_array(cuts[first]), ragged[0].axis, lengths[0], None, ragged[0].is_usually_full
    )
    return cuts, None if arrays_ else pattern


def combined(
    kernel: Callable[..., Entry],
    operands: Sequence[Operand],
    inputs: Sequence[Dtype],
    output: Dtype,
    cost: float = 1,
) -> Any:
    """A function of entries, broadcast over the operands. It must not raise."""
    state, (plain, pattern) = builder(), aligned(operands)
    shapes = [each.shape for each in plain if isinstance(each, Array)]
    shape = arrays.broadcast_shapes(*shapes) if shapes else ()
    sources = [
        each.cast(dtype) if isinstance(each, Number) else each.read().broadcast(shape)
        for each, dtype in zip(plain, inputs, strict=True)
    ]

    def element(index: Index) -> Entry:
        given = (
            (each.at(*index) if each.dtype == dtype else entries.cast(each.at(*index), dtype))
            if isinstance(each, Elements)
            else each
            for each, dtype in zip(sources, inputs, strict=True)
        )
        return entries.cast(kernel(*given), output)

    if not shape:
        state.charge(_SCALAR_SECONDS * (1 if cost < 10 else 8))
        return numbers.number(element(()), output)
    state.charge(_CALL_SECONDS, math.prod(shape) * (cost + 1) * _SECONDS_PER_OPERATION)
    state.largest_array = max(state.largest_array, math.prod(shape))
    cost += sum(each.full_cost for each in {*sources} if isinstance(each, Elements))
    is_packed = all(each.is_packed or each.ndim < 2 for each in plain if isinstance(each, Array))
    result = arrays.new(Elements(shape, output, element, cost), is_packed=is_packed)
    return (
        pattern.like(result, len(shape) + pattern.axis - pattern.array.ndim) if pattern else result
    )


def _call(ufunc: Any, *things: Any, out: Any = None, where: Any = True, dtype: Any = None) -> Any:
    if len(things) == ufunc.nin + 1:
        things, out = things[:-1], things[-1]
    if out is None and where is not True:
        raise Unsupported(f"passes where to {ufunc.__name__} with no out")
    if dtype is not None:
        things = _cast_for(ufunc, things, entries.supported(dtype))
    return into(out, apply(ufunc, *things), where)


def _cast_for(ufunc: Any, things: Sequence[Any], dtype: Dtype) -> tuple[Any, ...]:
    """The operands, in the types that give a result of this one."""
    operands = [operand_of(each) for each in things]
    types, signature = (*map(_weak_type, operands), None), (*[None] * ufunc.nin, dtype)
    inputs = map(entries.supported, ufunc.resolve_dtypes(types, signature=signature)[:-1])
    pairs = zip(operands, inputs, strict=True)
    return tuple(combined(lambda entry: entry, [each], [to], to) for each, to in pairs)


def into(out: Any, result: Any, where: Any = True) -> Any:
    """What a function gives that was passed this `out`, which may be None."""
    if out is None:
        return result
    if isinstance(out, tuple):
        (out,) = out
    assign(out, result if where is True else where_(where, result, out))
    return out


def assign(target: Any, result: Any) -> None:
    """As an in-place operator does, which may not change the kind of number."""
    source, given = as_ragged(result), as_ragged(target)
    if not np.can_cast(dtype_of(source), dtype_of(given), "same_kind"):
        if is_whole(source) is not False:
            raise NeedsConstant("adds what may be an integer to an array of integers")
        raising.throw(TypeError, "updated an array in place with numbers of a wider kind")
    if isinstance(given, Array):
        is_wider = scalars.both(given.storage.holds_ints, scalars.not_(is_whole(source)))
        raising.raise_if(is_wider, TypeError, "updated an array of integers in place with floats")
        arrays.write(given, as_array(source).read())
    elif isinstance(source, Ragged) and source.has_positions_of(given):
        arrays.write(given.array, source.array.read(), given.has)
    else:
        raise NeedsConstant("updates an array whose length varies from one of another length")


def register(ufunc: Any, kernel: kernels.Kernel) -> None:
    kernels.KERNELS[ufunc] = kernel
    rule(ufunc)(partial(_call, ufunc))


for _ufunc, _kernel in list(kernels.KERNELS.items()):
    register(_ufunc, _kernel)


def where_(condition: Any, a: Any, b: Any) -> Any:
    operands = [operand_of(each) for each in (condition, a, b)]
    if split := by_flavour(operands[1:]):
        return merging.distribute(partial(where_, condition), *split)
    dtype = common_type(*operands[1:])
    result = as_ragged(combined(entries.select, operands, (BOOL, dtype, dtype), dtype))
    if dtype == REAL:
        underlying(result).storage.holds_ints = scalars.both(*map(is_whole, operands[1:]))
    return result


@rule(np.round, np.around)
def round_(a: Any, decimals: int = 0) -> Any:
    decimals = known(decimals, "a number of decimals")
    if dtype_of(operand_of(a)).kind in "iu" and decimals >= 0:
        return apply(np.positive, a)
    if not decimals:
        return apply(np.rint, a)
    there, back = (np.multiply, np.divide) if decimals > 0 else (np.divide, np.multiply)
    scale = 10.0 ** abs(decimals)
    if dtype_of(operand_of(a)).kind != "f":
        raise Unsupported("rounds integers to tens")
    return apply(back, apply(np.rint, apply(there, a, scale)), scale)
