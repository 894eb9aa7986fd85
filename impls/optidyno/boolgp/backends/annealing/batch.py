"""What a backend anneals: circuits as arrays, with a row for each chain. `chain.cuh` has the same.

Signals are numbered as in a netlist. A wire is a literal: 2 s is signal s, and 2 s + 1 its inverse.
A gate is three literals and a code. One with two operands repeats its first.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

AND, NAND, XOR, LOOKUP = 0, 1, 2, 256
"""Codes. `LOOKUP + table` has a table as in `gates.LUT`."""
IF_THEN, IF_ELSE = LOOKUP + 0xCA, LOOKUP + 0xAC
"""The first operand chooses, and the second is the value for 1, or else for 0."""

AND_LINK, NOT_LINK, IF_LINK, LOOKUP_LINK, XOR_LINK = range(5)
"""The kinds of gate that a move may build with."""
WEIGHT = 8
"""Of any gate but XOR."""

LINKS, ATTEMPTS, TOURNAMENT = 3, 4, 8
"""The most gates that a move builds, its tries, and the operands that compete in each."""
KEEP, DESCEND = 5, 5
"""In 16: how often an AND keeps an operand, and how often it goes on to one of that operand's."""
FIRST_STRETCH, LONGEST_STRETCH = 4, 4096
ANY = 2
"""In place of a polarity, 0 or 1."""
NEVER = 2**30
"""A time later than any."""

VECTOR = 4
"""A row's count of 64-bit words is a multiple of this."""

INPUTS, OUTPUTS, SIZE, MOVES, FIRST_HEAT, LAST_HEAT, LINK_KINDS, KEY, STRETCH, SLOT = range(10)
"""A chain's fields.

A move may add a weight of heat / 16 for each head that a coin gives before its first tail, and the
heat falls evenly from first to last. It draws from the first `LINK_KINDS` of the links. On a
sample, `STRETCH` moves are made between checks, and the next counterexample replaces case `SLOT`.
"""
FIELDS = 10


class Rules(NamedTuple):
    """The gates that may be built, and what they weigh."""

    links: NDArray[np.int32]
    """Kinds of link, repeated in proportion to how often each is tried."""
    xor_weight: int
    free_inverters: bool
    ands: int
    """Without free inverters, bit 2 c + p allows code c on operands of polarity p."""
    xor_polarity: int
    """That of an XOR's last operand: 0 makes XOR, and 1 XNOR."""


class Batch(NamedTuple):
    """Annealing rewrites `fields`, `gates`, `outputs` and `samples`."""

    fields: NDArray[np.int64]
    gates: NDArray[np.int32]
    """By signal, each after its operands. The rows past a chain's size are its room to grow."""
    outputs: NDArray[np.int32]
    arrivals: NDArray[np.int32]
    """Each input's time. With no columns, times do not matter."""
    deadlines: NDArray[np.int32]
    """No move makes an output later than this, or than it already is."""
    delay: int
    """A gate's: 1 to limit the depth, or 0 only to keep an output from reading later inputs."""
    inputs: int
    """The rows set aside for them."""
    samples: NDArray[np.uint64]
    """The cases that each chain's moves see: a row for each input, then any rows of cares."""
    has_cares: bool
    table: NDArray[np.uint64]
    """Blocks like a sample, with rows of answers too. There are none if the samples are whole."""
    rules: Rules


class Options(NamedTuple):
    """What a backend is started with. None of it changes a result."""

    threads: int | None
    device: str | None
    set_aside: Callable[[float], None]
    """Takes the seconds that it spends on compiling, where Numba's events do not tell."""


class Annealer(NamedTuple):
    """A backend that is ready for batches."""

    anneal: Callable[[Batch], None]
    """Makes each chain's moves, and waits for them."""
    capacity: Callable[[int, int], int]
    """How many chains run at once, with that many signals and words."""
