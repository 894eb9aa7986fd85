"""Exceptions, which compiled code keeps as flags, and points that it leaves to Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from optidyno.compiler.ir import Kind, Op, Value
from optidyno.compiler.values.builder import Guard, builder
from optidyno.compiler.values.scalar import scalars
from optidyno.compiler.values.scalar.scalars import Scalar


class PathEnded(Exception):
    """Whatever reaches this statement raises, and that has been recorded."""


def write_guard() -> Guard:
    """Where a write takes effect: not while an exception is on its way to a handler."""
    state = builder()
    is_clear = scalars.eq(state.pending, 0)
    return state.guard if is_clear is True else (*state.guard, scalars.lift(is_clear, Kind.BOOL))


def _reached(condition: Scalar) -> Scalar:
    return scalars.both(*write_guard(), scalars.not_(builder().failed), condition)


def _fault(condition: Scalar, what: str, is_error: bool) -> None:
    state = builder()
    if (reached := _reached(condition)) is not False:
        number = state.fault_number(what, is_error)
        state.emit(Op.FAULT, Kind.BOOL, scalars.lift(reached, Kind.BOOL), detail=number)
        state.failed = scalars.either(state.failed, reached)  # so that its loops end


def defer_if(condition: Scalar, what: str) -> None:
    """Compiled code cannot match Python there."""
    if condition is not False:
        _fault(condition, what, is_error=False)


def defer_if_used(scalar: Scalar, condition: Scalar, what: str) -> Scalar:
    """The scalar is wrong there, which matters only if the result depends on it."""
    if condition is False or (reached := _reached(condition)) is False:
        return scalar
    value, number = (
        scalars.lift(scalar, scalars.kind_of(scalar)),
        builder().fault_number(what, False),
    )
    checks = scalars.lift(reached, Kind.BOOL)
    # It has no bounds: those of a wrong value would settle comparisons without the check.
    return builder().emit(Op.CHECKED, value.kind, value, checks, detail=number)


def raise_if(
    condition: Scalar, error: type[BaseException], what: str, *, is_fatal: bool = True
) -> None:
    """If nothing catches it, a fatal error ends the run, and any other makes the cost NaN."""
    state = builder()
    if condition is False:
        return
    if state.is_speculative or (error is StopIteration and state.is_in_generator):
        defer_if(condition, what)
    elif state.handlers:
        if (error, is_fatal) not in state.exceptions:
            state.exceptions.append((error, is_fatal))
        number = state.exceptions.index((error, is_fatal)) + 1
        state.pending = scalars.select(
            scalars.both(*write_guard(), condition), number, state.pending
        )
    elif is_fatal:
        _fault(condition, what, is_error=True)
    else:
        state.failed = scalars.either(state.failed, scalars.both(*state.guard, condition))
    if condition is True:
        raise PathEnded


def throw(error: type[BaseException], what: str, *, is_fatal: bool = True) -> NoReturn:
    raise_if(True, error, what, is_fatal=is_fatal)
    raise AssertionError


def matches(number: Scalar, wanted: Any) -> Scalar:
    """Whether `except wanted` would catch the exception with that number."""
    classes = enumerate(builder().exceptions, 1)
    return scalars.either(
        *(scalars.eq(number, n) for n, (c, _) in classes if issubclass(c, wanted))
    )


def raise_again(number: Scalar) -> NoReturn:
    for place, (error, is_fatal) in enumerate(list(builder().exceptions), 1):
        raise_if(scalars.eq(number, place), error, f"raised {error.__name__}", is_fatal=is_fatal)
    raise PathEnded


@contextmanager
def catching(caught: list[Scalar]) -> Iterator[None]:
    """Puts in `caught` the number of whatever the block raised, or 0."""
    state = builder()
    with state.setting(guard=write_guard(), pending=0, handlers=state.handlers + 1):
        try:
            yield
        finally:
            caught.append(state.pending)


@contextmanager
def under(condition: Value) -> Iterator[None]:
    with builder().setting(guard=(*builder().guard, condition)):
        yield
