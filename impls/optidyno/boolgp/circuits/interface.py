"""What a netlist file holds besides logic and names: its latches and its Verilog ports."""

from typing import NamedTuple

DONT_CARE, UNKNOWN = 2, 3
"""Initial values besides 0 and 1, numbered as in BLIF."""


class Reset(NamedTuple):
    """An asynchronous reset: while `signal` is at `level`, its latch holds `value`."""

    signal: int
    """A place among the netlist's outputs."""
    level: int
    value: int


class Latch(NamedTuple):
    """One bit of state. Its output is an input of the netlist, and its next state an output."""

    name: str
    initial: int = UNKNOWN
    kind: str = ""
    """BLIF's re or fe for an edge, ah or al for a level, or as; empty if the file has no clock."""
    clock: int | None = None
    """A place among the netlist's outputs."""
    reset: Reset | None = None


class Port(NamedTuple):
    """A port in a Verilog module's header."""

    name: str
    is_output: bool
    first: int
    """The place of its lowest-numbered bit among the inputs or the outputs. The others follow."""
    bounds: tuple[int, int] | None = None
    """A bus's range, as declared."""
    is_signed: bool = False
