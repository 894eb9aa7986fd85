"""Variables that one pass of a staged loop hands to the next."""

from collections.abc import Hashable
from typing import Any

from optidyno.compiler import arrays, scalars, shapes
from optidyno.compiler.arrays import Array
from optidyno.compiler.builder import builder
from optidyno.compiler.program import Carried, Kind, Loop, Value
from optidyno.compiler.refusal import NeedsUnrolling, Restart
from optidyno.compiler.scalars import Scalar


class Carrier:
    """Made before the loop opens. `current` stands for the variable during it and after it."""

    def __init__(self, initial: Any, site: Hashable) -> None:
        self._site = site
        self._parts: list[Carrier] = []
        self._initial: Value | None = None
        self._storage: Array | None = None
        self._older_buffers = len(builder().buffers)
        self.current = initial
        least = builder().hints.kinds.get(site, Kind.BOOL)
        if scalars.is_scalar(initial):
            kind = max(scalars.kind_of(initial), least)
            self._initial, self.current = scalars.lift(initial, kind), Value("carried", kind)
        elif isinstance(initial, tuple):
            self._parts = [Carrier(part, (site, n)) for n, part in enumerate(initial)]
            self.current = tuple(part.current for part in self._parts)
        elif arrays.is_array(initial) and not getattr(initial, "put", None):
            source = shapes.as_array(initial)
            self._storage = arrays.empty(source.shape, max(source.kind, least))
            arrays.copy_into(self._storage, source)
            self.current = arrays.frozen(self._storage)
            self.current.base = initial  # a write in the loop is a write to the first array

    def settle(self, following: Any) -> Any:
        """Fix the next value. All carriers do so before any is overwritten."""
        if following is self.current:
            return following
        if self._parts and isinstance(following, tuple) and len(following) == len(self._parts):
            return tuple(part.settle(f) for part, f in zip(self._parts, following, strict=True))
        if self._initial is not None and scalars.is_scalar(following):
            self._widen_to(scalars.kind_of(following))
            return following
        if self._storage and arrays.is_array(following) and following.shape == self._storage.shape:
            source = shapes.as_array(following)
            self._widen_to(source.kind)
            if source.put is None or _was_made_after(source, self._older_buffers):
                return arrays.writable_copy(source)
        raise NeedsUnrolling("rebinds a variable in a loop to a value of another sort")

    def hand_on(self, loop: Loop, following: Any, running: Scalar) -> None:
        if self._initial is not None:
            following = scalars.select(running, following, self.current)
            loop.carried.append(
                Carried(self.current, self._initial, scalars.lift(following, self.current.kind))
            )
        elif self._storage and following is not self.current:
            arrays.copy_into(self._storage, following, running)
        for part, value in zip(self._parts, following if self._parts else (), strict=True):
            part.hand_on(loop, value, running)

    def _widen_to(self, kind: Kind) -> None:
        if kind > self.current.kind:  # as when `total = 0` has floats added to it
            builder().hints.kinds[self._site] = kind
            raise Restart


def blank_like(thing: Any) -> Any:
    """A starting value for a variable that is first assigned inside the loop."""
    if scalars.is_scalar(thing):
        return scalars.convert(0, scalars.kind_of(thing))
    if isinstance(thing, tuple):
        return tuple(map(blank_like, thing))
    if arrays.is_array(thing):
        source = shapes.as_array(thing)
        return Array(source.shape, source.kind, lambda index: 0)
    raise NeedsUnrolling(f"uses a {type(thing).__name__} after the loop that made it")


def _was_made_after(array: Array, buffer_count: int) -> bool:
    """A copy of an older buffer would miss later writes to it."""
    root = arrays.root(array)
    return isinstance(root, Array) and root.buffer in builder().buffers[buffer_count:]
