"""What a netlist file holds besides logic and names: latches, buses and properties."""

from collections.abc import Sized
from typing import NamedTuple

from optidyno.core.errors import InvalidInput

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

    @property
    def bit_names(self) -> list[str]:
        """From the lowest-numbered."""
        if self.bounds is None:
            return [self.name]
        return [f"{self.name}[{bit}]" for bit in range(min(self.bounds), max(self.bounds) + 1)]


class Declarations(NamedTuple):
    """What the file that a circuit was read from said of its inputs and outputs."""

    ports: tuple[Port, ...] = ()
    """A Verilog module's header."""
    bad: int = 0
    constraints: int = 0
    """The last outputs are that many of AIGER's bad states, and then its invariant constraints."""
    has_names: bool = True


def check_combinational(latches: Sized, action: str) -> None:
    if latches:
        raise InvalidInput(
            f"a circuit with latches cannot {action}, as its outputs depend on its state; "
            f"write it as Verilog, BLIF or AIGER"
        )
