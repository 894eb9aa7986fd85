"""The staged objective: straight-line scalar code with loops and no branches.

Both sides of an `if` are computed and a `SELECT` keeps one, as SIMD lanes need.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

next_serial = itertools.count().__next__
"""Orders things by when they were made, which tells whether one was made inside a loop."""


class Kind(IntEnum):
    """Ordered so that the larger of two kinds can hold both."""

    BOOL = 0
    INT = 1
    REAL = 2


class Op(Enum):
    CONST = auto()
    """`detail`."""
    GENE = auto()
    """`x[args[0]]`."""
    TABLE = auto()
    """Entry `args[0]` of the `Table` in `detail`."""
    PARAMETER = auto()
    """Entry `detail` of the table of reals."""
    LOAD = auto()
    STORE = auto()
    """These read and write entry `args[0]` of the `Buffer` in `detail`."""
    COUNTER = auto()
    CARRIED = auto()
    """A loop's counter, and a variable that it updates."""
    FAULT = auto()
    """If `args[0]`, fault number `detail` is reported, and Python must take the point."""
    CHECKED = auto()
    """`args[0]`, with a fault if `args[1]`. Unlike `FAULT`, it goes if its value is not used."""
    CALL = auto()
    """The C maths function `detail`, or "to_float32", which rounds."""
    QUOT = auto()
    REM = auto()
    """C's integer division, which truncates. The divisor is neither 0 nor -1."""
    CONVERT = auto()
    SELECT = auto()
    ADD = auto()
    SUB = auto()
    MUL = auto()
    """On integers, these three wrap round."""
    FMA = auto()
    """`args[0] * args[1] + args[2]`, rounded once."""
    TANGENT = auto()
    """The derivative of `args[0]` by `x[detail]`. It stands until `derivatives` replaces it."""
    SAMPLE = auto()
    """A fit's point: its place, the curve, y and any weight. The fitter puts its sums there."""
    DIV = auto()
    NEG = auto()
    LT = auto()
    LE = auto()
    EQ = auto()
    NE = auto()
    NOT = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    SHL = auto()
    SHR = auto()

    __hash__ = object.__hash__  # Enum's own is a Python function, and staging hashes many


@dataclass(eq=False)
class Buffer:
    """An array private to one evaluation."""

    kind: Kind
    size: int
    writes: int = 0
    """The statements staged so far that write to it."""
    offset: int = 0
    """Its place among the working numbers of its kind."""
    loop: Loop | None = None
    """It holds nothing from one pass of this loop to the next."""


@dataclass(eq=False)
class Table:
    """Data that every evaluation reads."""

    data: NDArray[Any]
    offset: int = 0
    varies: bool = False
    """Its values are replaced for each of many problems."""
    source: Any = None
    """A GPU array that holds the values, or None. With one, `data` has only their size and kind."""


@dataclass(eq=False, repr=False, slots=True)
class Value:
    """One scalar operation and its result."""

    op: Op
    kind: Kind
    args: tuple[Value, ...] = ()
    detail: Any = None
    low: float = -math.inf
    high: float = math.inf
    """Bounds on any value but NaN, which hold on both sides of a branch. They spare checks."""
    shared: bool = False
    """Certainly the same for every x."""
    serial: int = field(default_factory=next_serial)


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
    is_numpy_sum: bool = False
    """Its variables are sums from zero, whose order NumPy leaves open."""

    @property
    def has_runs(self) -> bool:
        """It sums `RUN` terms at a time and then those sums, which keeps float32 accurate."""
        return self.is_numpy_sum and self.count is not None and self.count.high > RUN

    @property
    def passes(self) -> float:
        """An estimate."""
        if self.count is None or self.count.high > 1e9:
            return _USUAL_PASSES
        return (max(self.count.low, 0) + max(self.count.high, 0)) / 2


class Fault(NamedTuple):
    what: str
    """Completes "the objective ...", and names the line."""
    is_error: bool
    """Python raises there. Otherwise it has a value, which compiled code cannot match."""


Block = list[Value | Loop]

FAULT_SLOT = 0
"""The entry of the integer table where a fault that ends the run is reported."""

CALLBACK_SLOT = 1
"""The entry that holds the address at which CPU code hands a point to Python."""

QUAD = 4
"""Genes move this many at a time, so a row of x is padded to a multiple of it."""

LANES = 16
"""CPU code evaluates this many points at once."""

RUN = 1024

SMALL_ANGLE = 1e5
"""Below this, subtracting a multiple of pi in three parts is accurate even in float32."""

_USUAL_PASSES = 20
_WORK = {Op.CALL: 20, Op.DIV: 8, Op.CONST: 0}


@dataclass(eq=False)
class Program:
    dim: int
    body: Block
    result: Value
    working_numbers: dict[Kind, int]
    """The room that its buffers take."""
    reals: NDArray[np.float64]
    """It begins with the data that differs from problem to problem."""
    ints: NDArray[np.int64]
    faults: list[Fault]
    """Fault n, counting from 1, is `faults[n - 1]`."""
    largest_array: int
    """The most elements that Python would have left to NumPy in one operation."""
    python_seconds: float
    """What one call takes in Python: an estimate from counts, so the same on every machine."""
    needs_float64: bool
    device_tables: tuple[Table, ...] = ()
    """Those with a `source`. Their offsets are negative: they lie before `reals` or `ints`."""
    outputs: tuple[Value, ...] = ()
    """Further real results. On a CPU, each is `LANES` entries after the one before."""

    @property
    def results(self) -> tuple[Value, ...]:
        return self.result, *self.outputs

    @property
    def work(self) -> float:
        """Roughly how many machine operations one evaluation takes."""
        return work_of(self.body)

    @property
    def lane_work(self) -> float:
        """The same on SIMD lanes, which do once what is the same for them all."""
        return work_of(self.body, 0.25)

    def working_bytes(self, item_size: int) -> int:
        return 8 * self.working_numbers[Kind.INT] + item_size * self.working_numbers[Kind.REAL]

    def values(self) -> Iterator[Value]:
        return (step for step in walk(self.body) if isinstance(step, Value))


def padded(dim: int) -> int:
    return -(-dim // QUAD) * QUAD


def walk(block: Block) -> Iterator[Value | Loop]:
    for step in block:
        yield step
        if isinstance(step, Loop):
            yield from walk(step.body)


def is_small_angle(angle: Value) -> bool:
    return max(-angle.low, angle.high) < SMALL_ANGLE


def work_of(block: Block, shared_weight: float = 1) -> float:
    return sum(
        _WORK.get(step.op, 1) * (shared_weight if step.shared else 1)
        if isinstance(step, Value)
        else step.passes * work_of(step.body, shared_weight)
        for step in block
    )
