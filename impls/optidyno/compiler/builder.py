"""Records a `Program` as staging goes along."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.program import Block, Buffer, Kind, Loop, Program, Value
from optidyno.compiler.refusal import Unsupported

MAX_OPERATIONS = 20_000
_UNREPEATABLE = ("load", "store", "fault")
_DIFFERS_BY_MEMBER = ("gene", "load")

Guard = tuple[Value, ...]
"""The conditions, all true, under which Python would have reached the present statement."""


@dataclass
class Hints:
    """What earlier attempts at staging found out, by place in the source."""

    unrolled: set[Hashable] = field(default_factory=set)
    written: set[Hashable] = field(default_factory=set)
    kinds: dict[Hashable, Kind] = field(default_factory=dict)


@dataclass(eq=False)
class Scope:
    """A loop body or the top level, with the results that may be reused inside it."""

    body: Block
    loop: Loop | None = None
    known: dict[Hashable, Any] = field(default_factory=dict)
    uniform_guard: Guard | None = None
    """Set where the loop has a fixed count and no way out but its end."""


class Builder:
    def __init__(self, dtype: np.dtype[Any], hints: Hints, sums_as_numpy: bool) -> None:
        self.dtype = dtype
        self.hints = hints
        self.sums_as_numpy = sums_as_numpy
        self.largest_array = 0
        self.scopes = [Scope([])]
        self.guard: Guard = ()
        self.where = ""
        self.depth = 0
        self.buffers: list[Buffer] = []
        self.births: dict[int, tuple[object, Hashable | None]] = {}
        """Where each of the objective's own arrays was made, by id."""
        self.alternatives: dict[Value, list[Guard]] = {}
        """The paths that a merged guard stands for."""
        self._operations = 0
        self._faults: list[str] = []
        self._reals: list[NDArray[Any]] = [np.zeros(1)]
        self._ints: list[NDArray[Any]] = [np.zeros(1, np.int64)]  # holds the fault slot
        self._offsets: dict[int, tuple[object, int]] = {}

    def recall(self, key: Hashable) -> Any:
        for scope in reversed(self.scopes):
            if key in scope.known:
                return scope.known[key]
        return None

    def remember(self, key: Hashable, result: object) -> None:
        self.scopes[-1].known[key] = result

    def spend(self) -> None:
        self._operations += 1
        if self._operations > MAX_OPERATIONS:
            raise Unsupported(f"needs over {MAX_OPERATIONS:,} operations once written out")

    def emit(
        self,
        op: str,
        kind: Kind,
        *args: Value,
        detail: Any = None,
        low: float = -math.inf,
        high: float = math.inf,
    ) -> Value:
        # repr tells 0.0 from -0.0.
        key = (op, kind, args, repr(detail), low, high)
        value: Value | None = None if op in _UNREPEATABLE else self.recall(key)
        if value is None:
            self.spend()
            if kind is Kind.BOOL:
                low, high = 0, 1
            shared = op not in _DIFFERS_BY_MEMBER and all(arg.shared for arg in args)
            value = Value(op, kind, args, detail, low, high, shared)
            self.scopes[-1].body.append(value)
            self.remember(key, value)
        return value

    @contextmanager
    def loop(self, count: Value | None) -> Iterator[Loop]:
        last = math.inf if count is None else max(count.high - 1, 0)
        loop = Loop(Value("counter", Kind.INT, low=0, high=last, shared=True), count)
        self.scopes.append(Scope(loop.body, loop))
        yield loop
        self.scopes.pop()
        self.scopes[-1].body.append(loop)

    @contextmanager
    def before_loop(self) -> Iterator[None]:
        """Record ahead of the open loop, which joins its parent only when it closes."""
        scope = self.scopes.pop()
        yield
        self.scopes.append(scope)

    def buffer(self, kind: Kind, size: int) -> Buffer:
        self.buffers.append(Buffer(kind, max(size, 1)))
        return self.buffers[-1]

    def table_offset(self, data: NDArray[Any]) -> int:
        """Where this array starts in the table of its kind. It is added on first use."""
        if id(data) not in self._offsets:
            table = self._reals if data.dtype.kind == "f" else self._ints
            self._offsets[id(data)] = (data, sum(part.size for part in table))
            table.append(data.ravel().astype(table[0].dtype, copy=False))
        return self._offsets[id(data)][1]

    def fault(self, condition: Value, what: str) -> None:
        self._faults.append(f"{what} ({self.where})")
        self.emit("fault", Kind.BOOL, condition, detail=len(self._faults))

    def finish(self, dim: int, result: Value) -> Program:
        reals, ints = np.concatenate(self._reals), np.concatenate(self._ints)
        code = self.scopes[0].body, result, self.buffers
        return Program(dim, *code, reals, ints, self._faults, self.largest_array)


ACTIVE: ContextVar[Builder] = ContextVar("builder")
builder = ACTIVE.get
