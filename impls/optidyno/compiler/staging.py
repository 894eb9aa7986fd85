"""From a Python function to a `Program`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler import interpreter, scalars, shapes
from optidyno.compiler.arrays import Array, Index, flat_index
from optidyno.compiler.builder import ACTIVE, Builder, Hints
from optidyno.compiler.program import Kind, Program, Value
from optidyno.compiler.refusal import NeedsPython, NeedsUnrolling, Restart, Unsupported


def stage(
    func: Callable[..., Any],
    args: tuple[Any, ...],
    lower: NDArray[Any],
    upper: NDArray[Any],
    *,
    vectorized: bool = False,
    varying: int = 0,
    sums_as_numpy: bool = False,
) -> Program:
    """The program for `func(x, *args)`, valid for x in the box. Raises `Unsupported`.

    Globals and `args` are read now, so each run sees their present values. The first
    `varying` args are floats whose values are left open: they fill `reals` from `FIRST_DATUM` on.
    """
    hints = Hints()
    while True:  # each restart adds a hint, and a function has only so many places for them
        builder = Builder(lower.dtype, hints, sums_as_numpy)
        token = ACTIVE.set(builder)
        try:
            with np.errstate(all="ignore"):
                x = _input(builder, lower, upper, vectorized)
                given = [x, *(_data(builder, each) for each in args[:varying]), *args[varying:]]
                return builder.finish(len(lower), _cost(interpreter.call(func, given, {})))
        except Restart:
            continue
        except NeedsUnrolling as refusal:
            raise _located(Unsupported(*refusal.args), builder) from None
        except Unsupported as refusal:
            raise _located(refusal, builder) from None
        except Exception as error:
            # The objective's own mistake, or a call form that the library lacks. Either way
            # Python will run it, and raises the real error if there is one.
            failure = Unsupported(f"could not be followed: {type(error).__name__}: {error}")
            raise _located(failure, builder) from error
        finally:
            ACTIVE.reset(token)


def _located(refusal: Unsupported, builder: Builder) -> Unsupported:
    refusal.where = builder.where or None
    return refusal


def _input(builder: Builder, lower: NDArray[Any], upper: NDArray[Any], vectorized: bool) -> Any:
    low, high = float(lower.min()), float(upper.max())

    def gene(index: Index) -> Value:
        return builder.emit(
            "gene", Kind.REAL, scalars.lift(index[-1], Kind.INT), low=low, high=high
        )

    shape = (1, len(lower)) if vectorized else (len(lower),)
    return interpreter.adopt(Array(shape, Kind.REAL, gene), "x")


def _data(builder: Builder, example: Any) -> Any:
    offset, shape = builder.table_offset(np.array(example)), np.shape(example)

    def datum(index: Index) -> Value:
        place = scalars.add(flat_index(index, shape), offset)
        return builder.emit("table", Kind.REAL, scalars.lift(place, Kind.INT))

    return Array(shape, Kind.REAL, datum, base=example) if shape else datum(())


def _cost(result: Any) -> Value:
    if result is None:
        raise NeedsPython("returns None")
    array = shapes.as_array(result)
    if array.size != 1:
        raise NeedsPython(f"returns an array of shape {array.shape}")
    return scalars.lift(array.at(*[0] * array.ndim), Kind.REAL)
