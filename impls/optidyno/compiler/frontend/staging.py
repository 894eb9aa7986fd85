"""From a Python function to a `Program`."""

import math
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.frontend import calls
from optidyno.compiler.gpu_caller import GpuCaller
from optidyno.compiler.ir import Kind, Op, Program, Table, Value, walk
from optidyno.compiler.library.gpu import dispatch
from optidyno.compiler.library.registry import defer_if
from optidyno.compiler.passes import dead_code, placement
from optidyno.compiler.refusal import NeedsPython, Unsupported
from optidyno.compiler.values.array import arrays, elements
from optidyno.compiler.values.array.elements import Elements, Index
from optidyno.compiler.values.builder import ACTIVE, Builder, TooLong, builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.compound.slots import Slot
from optidyno.compiler.values.conversion import as_array
from optidyno.compiler.values.scalar import numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import REAL
from optidyno.compiler.values.scalar.raising import PathEnded
from optidyno.compiler.values.scalar.scalars import Scalar
from optidyno.devices.cuda import arrays as gpu_arrays

USUAL_STEPS = 1_000_000
_CALL_SECONDS = 1e-6
_COMMON_NUMBERS = (0, 1, -1, 2, math.pi, 2 * math.pi, math.e, math.inf, -math.inf)
_RECURSION_LIMIT = 4000


def stage(
    func: Callable[..., Any],
    args: tuple[Any, ...],
    lower: NDArray[Any],
    upper: NDArray[Any],
    *,
    vectorized: bool = False,
    varying: int = 0,
    sums_as_numpy: bool = False,
    steps: int = USUAL_STEPS,
    gpu_caller: GpuCaller | None = None,
    is_rule: bool = False,
) -> Program:
    """The program for `func(x, *args)`, valid for x in the box. Raises `Unsupported`.

    Globals and `args` are read now, so each run sees their present values. The first `varying`
    args are floats whose values are left open: they come first in the program's `reals`.
    If `func` is or calls a `gpu_caller`, each of its forms of x is tried in turn.
    If `func` `is_rule`, it records its own operations, and returns the result.
    """
    record = func if is_rule else partial(_cost_of, func)
    refusals: list[tuple[int, int, Unsupported]] = []
    attempts = [(form, False) for form in (gpu_caller.forms if gpu_caller else [None])]
    while attempts:
        state = Builder(calls.call, steps, sums_as_numpy, literals=set(_COMMON_NUMBERS))
        state.gpu_example = gpu_caller and gpu_caller.example
        state.x_on_gpu, state.stages_all_on_gpu = attempts.pop(0)
        try:
            with gpu_arrays.current(gpu_caller.example) if gpu_caller else nullcontext():
                return _stage(state, record, args, lower, upper, vectorized, varying)
        except TooLong:
            raise
        except Unsupported as refusal:
            if isinstance(refusal, dispatch.WritesToForeign) and not state.stages_all_on_gpu:
                attempts.insert(0, (state.x_on_gpu, True))
            refusals.append((state.steps_left, -len(refusals), refusal))
    raise min(refusals)[-1]  # of the attempt that got furthest


def _stage(
    state: Builder,
    record: Callable[..., Scalar],
    args: tuple[Any, ...],
    lower: NDArray[Any],
    upper: NDArray[Any],
    vectorized: bool,
    varying: int,
) -> Program:
    token, limit = ACTIVE.set(state), sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))  # an array's rule calls those it is made of
    try:
        with np.errstate(all="ignore"):
            state.shared_generator = Slot(None)
            tables = [_varying_table(each) for each in args[:varying]]
            given = [_input(lower, upper, vectorized), *map(_data, tables), *args[varying:]]
            return _program(state, len(lower), _result(record, given), tables)
    except Unsupported as refusal:
        raise refusal.at(state.where) from None
    except Exception as error:
        # The objective's own mistake, or a form of call that the library lacks. Either way
        # Python will run it, and raises the real error if there is one.
        raise Unsupported(f"could not be followed: {type(error).__name__}: {error}").at(
            state.where
        ) from error
    finally:
        sys.setrecursionlimit(limit)
        ACTIVE.reset(token)


def deferring_everything(
    data: tuple[Any, ...], lower: NDArray[Any], upper: NDArray[Any]
) -> Program:
    """A program that leaves every point to Python. Its reals hold the data."""
    return stage(_defer, data, lower, upper, varying=len(data))


def _defer(x: Any, *data: Any) -> float:
    defer_if(True, "runs in Python")
    return 0.0


def _input(lower: NDArray[Any], upper: NDArray[Any], vectorized: bool) -> Any:
    widest = float(lower.min()), float(upper.max())

    def gene(index: Index) -> Value:
        place = index[-1]
        low, high = widest if scalars.varies(place) else (float(lower[place]), float(upper[place]))
        return builder().emit(Op.GENE, Kind.REAL, scalars.lift(place, Kind.INT), low=low, high=high)

    return arrays.new(Elements((1, len(lower)) if vectorized else (len(lower),), REAL, gene))


def _varying_table(data: Any) -> Table:
    if gpu_arrays.is_on_gpu(data):
        return Table(np.zeros(tuple(data.shape)), source=data)
    return Table(np.array(data, float))


def _data(table: Table) -> Any:
    data = arrays.result(elements.from_table(table, table.data.shape, REAL, (-math.inf, math.inf)))
    if table.data.shape:
        data.storage.is_outside = True
    return dispatch.as_tensor(as_array(data)) if gpu_arrays.is_tensor(table.source) else data


def _result(record: Callable[..., Scalar], given: list[Any]) -> Value:
    state = builder()
    try:
        cost = record(*given)
    except PathEnded:
        last = f": it {list(state.faults)[-1].what}" if state.faults else ""
        raise NeedsPython(f"raises an exception at every point{last}") from None
    return scalars.lift(scalars.select(state.failed, math.nan, cost), Kind.REAL)


def _cost_of(func: Callable[..., Any], *given: Any) -> Scalar:
    returned = calls.call(func, *given)
    if returned is None:
        raise NeedsPython("returns None")
    return numbers.as_number(merging.distribute(_cost, returned)).entry


def _cost(returned: Any) -> Any:
    if not numbers.is_number(returned):
        array = as_array(returned)
        if array.size != 1:
            raise NeedsPython(f"returns an array of shape {array.shape}")
        returned = numbers.number(array.at(*[0] * array.ndim), array.dtype)
    given = numbers.as_number(returned)
    if given.dtype.kind == "c":
        raising.throw(TypeError, "returned a complex number")
    return numbers.number(given.cast(REAL), REAL)


def _program(state: Builder, dim: int, result: Value, varying: list[Table]) -> Program:
    top = state.scopes[0]
    body = dead_code.without_dead_code(top.body, result)
    reals, ints = placement.place_tables(body, varying, state.inputs - state.literals)
    read = (n.detail for n in walk(body) if isinstance(n, Value) and n.op is Op.TABLE)
    on_gpu = placement.place_device_tables(each for each in read if each not in varying)
    working, seconds = placement.place_buffers(body), _CALL_SECONDS + top.python_seconds
    return Program(
        dim,
        body,
        result,
        working,
        reals,
        ints,
        list(state.faults),
        state.largest_array,
        seconds,
        state.needs_float64,
        (*(each for each in varying if each.source is not None), *on_gpu),
    )
