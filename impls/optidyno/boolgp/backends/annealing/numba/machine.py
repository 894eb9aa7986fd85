"""Pointers and 256-bit vectors for Numba, which is slow with arrays and with short rows."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from optidyno.boolgp.backends.annealing.batch import VECTOR
from optidyno.compiler.codegen.cpu import lanes

_LANES, _BITS = ir.VectorType(lanes.I64, VECTOR), ir.IntType(64 * VECTOR)


class _Vector(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _Vector("CaseVector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LANES))


@intrinsic
def pointer(typing: Any, array: Any, offset: Any) -> Any:
    """To that element of a contiguous array, counted as if it were flat."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        return code.gep(context.make_array(array)(context, code, args[0]).data, [args[1]])

    return types.CPointer(array.dtype)(array, types.int64), write


def _address(code: Any, args: Any) -> Any:
    return code.bitcast(code.gep(args[0], [args[1]]), _LANES.as_pointer())


@intrinsic
def load(typing: Any, words: Any, place: Any) -> Any:
    return _VECTOR(words, types.int64), lambda _, code, __, args: code.load(
        _address(code, args), align=8
    )


@intrinsic
def store(typing: Any, words: Any, place: Any, value: Any) -> Any:
    def write(context: Any, code: Any, signature: Any, args: Any) -> None:
        code.store(args[2], _address(code, args), align=8)

    return types.void(words, types.int64, value), write


@intrinsic
def filled(typing: Any, bit: Any) -> Any:
    """Every bit is the lowest of that integer."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        return lanes.splat(code, code.neg(code.and_(args[0], lanes.I64(1))), VECTOR)

    return _VECTOR(types.int64), write


@intrinsic
def is_zero(typing: Any, value: Any) -> Any:
    return types.boolean(value), lambda _, code, __, args: code.icmp_unsigned(
        "==", code.bitcast(args[0], _BITS), _BITS(0)
    )


def _define(operation: Callable[..., Any], method: str) -> None:
    @type_callable(operation)
    def typing(context: Any) -> Any:
        return lambda left, right: _VECTOR if left == right == _VECTOR else None

    @lower_builtin(operation, _VECTOR, _VECTOR)
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        return getattr(code, method)(*args)


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
