"""The scalars and arrays that one pass of a staged loop hands to the next."""

from typing import Any

from optidyno.compiler.ir import Carried, Kind, Loop, Op, Value
from optidyno.compiler.values.array import arrays, elements
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.elements import Elements
from optidyno.compiler.values.builder import Scope, builder
from optidyno.compiler.values.compound import layouts
from optidyno.compiler.values.compound.layouts import ARRAY, Fixed
from optidyno.compiler.values.scalar import entries, raising, scalars
from optidyno.compiler.values.scalar.scalars import Scalar

_IN_REGISTERS = 8  # elements


class Carrier:
    """This plainest sort is for a leaf that never changes."""

    is_array, has_initial = False, True

    def __init__(self, leaf: Any) -> None:
        self.current = leaf
        """What the body sees."""

    def settle(self, following: Any, condition: Scalar = True) -> None:
        """Fix the next value; None leaves it. All carriers do so before any is overwritten."""

    def hand_on(self) -> None: ...

    def after(self) -> Any:
        return self.current

    def sources(self) -> list[Array]:
        """The arrays that the final one is a copy of."""
        return []


def _runs(loop: Loop) -> bool:
    """Whether a lane that finishes the loop has made a pass."""
    return loop.count is not None and loop.count.low >= 1


class _Scalar(Carrier):
    def __init__(self, loop: Loop, outside: Scope, kind: Kind, initial: Any) -> None:
        self._loop, self._serial = loop, builder().scopes[-1].serial
        self.has_initial, self._start = initial is not None, False if initial is None else initial
        with builder().back_in(outside):
            self._initial = scalars.lift(self._start, kind)
        self.current = self._following = Value(Op.CARRIED, kind)

    def settle(self, following: Any, condition: Scalar = True) -> None:
        if following is not None:
            self._following = scalars.select(
                condition, scalars.convert(following, self.current.kind), self.current
            )

    def hand_on(self) -> None:
        following = scalars.lift(self._following, self.current.kind)
        self._loop.carried.append(Carried(self.current, self._initial, following))

    def after(self) -> Any:
        if self._following is self.current:
            return scalars.convert(self._start, self.current.kind)
        is_invariant = not scalars.varies(self._following) or self._following.serial < self._serial
        return self._following if is_invariant and _runs(self._loop) else self.current


class _Induction(Carrier):
    """An integer that grows by the same amount in every pass."""

    def __init__(self, loop: Loop, initial: Scalar, stride: int) -> None:
        self._loop, self._initial, self._stride = loop, initial, stride
        self.current = self._at(loop.counter)

    def _at(self, passes: Scalar) -> Scalar:
        return scalars.add(self._initial, scalars.mul(passes, self._stride))

    def after(self) -> Any:
        count = self._loop.count
        if count is None:  # only the exits have its value, unless it never changes
            return self._initial
        return self._at(count.detail if count.op is Op.CONST else count)


class _Array(Carrier):
    is_array = True

    def __init__(
        self, loop: Loop, outside: Scope, path: layouts.Path, initial: Array | None
    ) -> None:
        (self._shape, self._dtype), self._loop = path[-2].detail, loop
        self._initial, self._following, self._condition = initial, initial, True
        self._next: Elements | None = None
        with builder().back_in(outside):
            self._buffer = elements.new_buffer(self._shape, self._dtype)
            _check_type(initial)
            start = initial.read() if initial else None
            is_small = self._buffer.size <= _IN_REGISTERS
            flat = _scalars(start) if start and is_small else [None] * self._buffer.size * is_small
            if start and not is_small:
                elements.copy_into(self._buffer, start)
        self._parts = [_Scalar(loop, outside, self._buffer.kind, each) for each in flat]
        self.current = self._array([each.current for each in self._parts])

    def _array(self, flat: list[Scalar]) -> Array:
        content = elements.in_buffer(self._buffer, self._shape, self._dtype)
        if flat:
            pairs = (
                flat
                if self._dtype.kind != "c"
                else list(map(entries.Complex, flat[::2], flat[1::2]))
            )
            content = elements.listed(pairs, self._shape, self._dtype)
        return arrays.new(content, is_packed=False)

    def settle(self, following: Any, condition: Scalar = True) -> None:
        if following is None:
            return
        self._following, self._condition = following, condition
        _check_type(following, condition)
        if self._parts:
            for part, each in zip(self._parts, _scalars(following.read()), strict=True):
                part.settle(each, condition)
        else:
            self._next = elements.stored(following.read())

    def hand_on(self) -> None:
        for part in self._parts:
            part.hand_on()
        if self._next:
            elements.copy_into(self._buffer, self._next, self._condition)

    def after(self) -> Array:
        return self._array([each.after() for each in self._parts])

    def sources(self) -> list[Array]:
        sources = (self._following, None if _runs(self._loop) else self._initial)
        return [each for each in sources if each is not None]


def _check_type(array: Array | None, condition: Scalar = True) -> None:
    if array is not None:
        is_whole = scalars.both(array.storage.holds_ints, condition)
        raising.defer_if(is_whole, "kept integers from a pass of a loop that may keep floats")


def _scalars(source: Elements) -> list[Scalar]:
    return [part for entry in source.flat() for part in entries.parts(entry)] or [False]


def carrier_for(
    loop: Loop,
    outside: Scope,
    known: Any,
    initial: Any,
    path: layouts.Path = (),
    stride: int | None = None,
) -> Carrier:
    """For a leaf of a layout. `initial` is None where there is none before the loop."""
    if isinstance(known, Fixed):
        return Carrier(known.leaf)
    if known is ARRAY:
        return _Array(loop, outside, path, initial)
    if stride is not None:
        return _Induction(loop, initial, stride)
    return _Scalar(loop, outside, known, initial)
