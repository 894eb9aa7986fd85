"""Records operations as staging goes along."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from optidyno.compiler.ir import Block, Fault, Kind, Loop, Op, Value, next_serial
from optidyno.compiler.refusal import Unsupported

MOST_PASSES = 2**40
"""No loop could finish more, so counters never overflow."""

_UNREPEATABLE = (Op.LOAD, Op.STORE, Op.FAULT)
_DIFFERS_BY_MEMBER = (Op.GENE, Op.LOAD)

Guard = tuple[Value, ...]
"""The conditions, all true, under which Python would have reached the present statement."""


class TooLong(Unsupported):
    """Staging has used up its steps."""


@dataclass(eq=False)
class Scope:
    """A loop body or the top level, with the results that may be reused inside it."""

    body: Block
    loop: Loop | None = None
    plan: Any = None
    """Set in a loop of the objective's own, which may write to anything."""
    known: dict[Hashable, Any] = field(default_factory=dict)
    python_seconds: float = 0.0
    is_stale: bool = False
    """What was staged in it so far assumed something that has turned out false."""
    serial: int = field(default_factory=next_serial)


class Retry(Exception):
    """The loop's plan has changed, and its body must be staged again."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope


@dataclass(eq=False)
class Builder:
    call: Callable[..., Any]
    """`call(function, *args, **keywords)` stages a call, as the objective's own are."""
    steps_left: int
    sums_as_numpy: bool = False
    scopes: list[Scope] = field(default_factory=lambda: [Scope([])])
    guard: Guard = ()
    where: str = ""
    depth: int = 0
    is_in_library: bool = False
    is_hoisting: bool = False
    largest_array: int = 0
    needs_float64: bool = False
    shared_generator: Any = None
    """A slot for the generator behind `np.random`'s functions, once the objective seeds it."""
    alternatives: dict[Value, list[Guard]] = field(default_factory=dict)
    """The paths that a merged guard stands for."""
    trail: list[tuple[Any, str, Any]] = field(default_factory=list)
    """Each change to an object, with the value that it replaced."""
    reads: set[Any] | None = None
    """If set, it collects the mutable things that are read."""
    literals: set[complex] = field(default_factory=set)
    inputs: set[complex] = field(default_factory=set)
    """Known numbers that are not in the source, and so may differ in the next run."""
    faults: dict[Fault, int] = field(default_factory=dict)

    failed: Any = False
    """Whether an exception has ended the call."""
    pending: Any = 0
    """The number of an exception that is on its way to a handler."""
    handlers: int = 0
    exceptions: list[tuple[type[BaseException], bool]] = field(default_factory=list)
    """Each class that has a number, and whether it would end the run."""
    is_speculative: bool = False
    """Python might not get this far, or not raise here, so an error only defers to it."""
    most_passes: float = math.inf
    is_in_generator: bool = False

    gpu_example: Any = None
    """One of the objective's arrays on a GPU. Without it, CuPy and torch do not stage."""
    x_on_gpu: Any = None
    """The dtype with which the objective gets x on that GPU, or None if it gets NumPy's array."""
    stages_all_on_gpu: bool = False
    """Even work on that data alone, so that the objective can write to the results."""

    def recall(self, key: Hashable) -> Any:
        for scope in reversed(self.scopes):
            if key in scope.known:
                return scope.known[key]
        return None

    def remember(self, key: Hashable, result: object) -> None:
        self.scopes[-1].known[key] = result

    def spend(self, steps: int = 1) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise TooLong("is too long once its loops are written out")

    def charge(self, overhead: float, seconds: float = 0.0) -> None:
        """Add to the estimate of Python's time. The real library has no such overhead inside."""
        self.scopes[-1].python_seconds += seconds + overhead * (2e-4 if self.is_in_library else 1)

    def emit(
        self,
        op: Op,
        kind: Kind,
        *args: Value,
        detail: Any = None,
        low: float = -math.inf,
        high: float = math.inf,
    ) -> Value:
        # repr tells 0.0 from -0.0.
        key = (op, kind, args, repr(detail) if op is Op.CONST else detail, low, high)
        value: Value | None = None if op in _UNREPEATABLE else self.recall(key)
        if value is None:
            self.spend()
            if kind is Kind.BOOL:
                low, high = 0, 1
            shared = op not in _DIFFERS_BY_MEMBER and all(arg.shared for arg in args)
            value = Value(op, kind, args, detail, low, high, shared)
            scope = self.scopes[-1]
            scope.body.append(value)
            scope.known[key] = value
        return value

    @contextmanager
    def loop(self, count: Value | None, plan: Any = None) -> Iterator[Loop]:
        """If the block raises, the loop is dropped."""
        last = MOST_PASSES if count is None else min(max(count.high - 1, 0), MOST_PASSES)
        scope = Scope([], plan=plan)  # first, so that the counter counts as made inside it
        counter = Value(Op.COUNTER, Kind.INT, low=0, high=last, shared=True)
        scope.loop = loop = Loop(counter, count, body=scope.body)
        self.scopes.append(scope)
        try:
            yield loop
        finally:
            self.scopes.pop()
        self.scopes[-1].body.append(loop)
        self.charge(0, loop.passes * scope.python_seconds)

    @contextmanager
    def back_in(self, scope: Scope) -> Iterator[None]:
        """Record ahead of the loops opened since, which join their parents only as they close."""
        before = self.scopes, self.is_hoisting
        self.scopes, self.is_hoisting = self.scopes[: self.scopes.index(scope) + 1], True
        try:
            yield
        finally:
            self.scopes, self.is_hoisting = before

    @contextmanager
    def setting(self, **changes: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in changes}
        vars(self).update(changes)
        try:
            yield
        finally:
            vars(self).update(before)

    def loops_since(self, serial: int) -> list[Scope]:
        """The objective's own open loops that began later, from the outermost in."""
        return [each for each in self.scopes if each.plan is not None and each.serial > serial]

    def change(self, thing: Any, name: str, value: Any) -> None:
        """Set an attribute in a way that `undo` can take back."""
        self.trail.append((thing, name, getattr(thing, name)))
        setattr(thing, name, value)

    def undo(self, mark: int) -> None:
        while len(self.trail) > mark:
            setattr(*self.trail.pop())

    def note_read(self, thing: Any) -> None:
        if self.reads is not None:
            self.reads.add(thing)

    def fault_number(self, what: str, is_error: bool) -> int:
        fault = Fault(f"{what} ({self.where})", is_error)
        return self.faults.setdefault(fault, len(self.faults) + 1)


ACTIVE: ContextVar[Builder] = ContextVar("builder")
builder = ACTIVE.get
