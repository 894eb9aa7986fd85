"""The staged objective: straight-line scalar code with loops and no branches.

Both sides of an `if` are computed and a `select` keeps one, as SIMD lanes need.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Kind(IntEnum):
    """Ordered so that the larger of two kinds can hold both."""

    BOOL = 0
    INT = 1
    REAL = 2


@dataclass(eq=False)
class Buffer:
    """An array private to one evaluation."""

    kind: Kind
    size: int


@dataclass(eq=False, repr=False)
class Value:
    """One scalar operation and its result.

    | op | meaning |
    | --- | --- |
    | const | `detail` |
    | gene, table | `x[args[0]]`, or that entry of the data table of this kind |
    | load, store | read or write entry `args[0]` of the buffer `detail` |
    | counter, carried | a loop's counter, or a variable that it updates |
    | fault | if `args[0]`, report fault number `detail` |
    | call | the C maths function `detail` |
    | quot, rem | C's integer division, which truncates |
    | convert, select, add, sub, mul, div, neg, lt, le, eq, ne, not, and, or, xor, shl, shr | |
    """

    op: str
    kind: Kind
    args: tuple[Value, ...] = ()
    detail: Any = None
    low: float = -math.inf
    high: float = math.inf
    """Known bounds, which spare index checks and long argument reductions."""
    shared: bool = False
    """Certainly the same for every x."""


@dataclass(eq=False)
class Carried:
    """A variable that a loop updates. After the loop, `current` is its final value."""

    current: Value
    initial: Value
    following: Value


@dataclass(eq=False)
class Loop:
    """Runs `count` times, or without limit if that is None, but only while `running` holds."""

    counter: Value
    count: Value | None
    running: Value | None = None
    carried: list[Carried] = field(default_factory=list)
    body: list[Value | Loop] = field(default_factory=list)


Block = list[Value | Loop]

FAULT_SLOT = 0
"""The entry of the integer table where compiled code reports a fault."""

FIRST_DATUM = 1
"""The entry of the table of reals where one problem's own data begins."""

QUAD = 4
"""Genes move this many at a time, so a row of x is padded to a multiple of it."""

SMALL_ANGLE = 1e5
"""Below this, subtracting a multiple of pi in three parts is accurate even in float32."""


@dataclass(eq=False)
class Program:
    dim: int
    body: Block
    result: Value
    buffers: list[Buffer]
    reals: NDArray[np.float64]
    ints: NDArray[np.int64]
    faults: list[str]
    """Fault n, counting from 1, is described by `faults[n - 1]`."""
    largest_array: int
    """The most elements that Python would have left to NumPy in one operation."""

    @property
    def work(self) -> float:
        """Roughly how many machine operations one evaluation takes."""
        return _work(self.body)


def padded(dim: int) -> int:
    return -(-dim // QUAD) * QUAD


def walk(block: Block) -> Iterator[Value | Loop]:
    for step in block:
        yield step
        if isinstance(step, Loop):
            yield from walk(step.body)


def is_small_angle(angle: Value) -> bool:
    return max(-angle.low, angle.high) < SMALL_ANGLE


def _work(block: Block) -> float:
    total = 0.0
    for step in block:
        if isinstance(step, Value):
            total += {"call": 20, "div": 8, "const": 0}.get(step.op, 1)
        elif step.count is None or math.isinf(step.count.high):
            total += 20 * _work(step.body)  # unknown: a guess
        else:
            total += (max(step.count.low, 0) + max(step.count.high, 0)) / 2 * _work(step.body)
    return total
