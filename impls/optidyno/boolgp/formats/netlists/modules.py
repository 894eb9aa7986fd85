"""Nets and what drives them, in any order: what every reader fills in.

Literal 2 n is net n, and 2 n + 1 is its inverse. Net 0 is constant 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

from optidyno.boolgp.circuits.gates import IF, LUT
from optidyno.boolgp.circuits.interface import DONT_CARE, Declarations, Reset
from optidyno.core.errors import InvalidInput

MAX_NETS = 5_000_000
MAX_SELECTS = 16

WIRE, SOURCE = -1, -2
"""In place of a gate's code: a copy of one literal; and an input, a latch or the constant."""


def error_at(line: int, message: str) -> InvalidInput:
    return InvalidInput(f"line {line}: {message}")


def shown(text: str) -> str:
    """A piece of a file, for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def check_size(nets: int, line: int) -> None:
    if nets > MAX_NETS:
        raise error_at(line, f"the netlist is past the limit of {MAX_NETS:,} gates and nets")


class Driver(NamedTuple):
    code: int
    operands: tuple[int, ...]
    line: int


class Storage(NamedTuple):
    """A latch, with literals for its signals."""

    name: str
    output: int
    following: int
    line: int
    initial: int = DONT_CARE
    kind: str = ""
    clock: int | None = None
    reset: Reset | None = None


class Pin(NamedTuple):
    """A port as an instance sees it, with its least significant bit first."""

    is_output: bool
    bits: list[int]


class Instance(NamedTuple):
    """A use of a module or a cell. A connection's key is a pin's name or its place."""

    kind: str
    name: str
    connections: dict[str | int, list[int]]
    parameters: dict[str, int]
    line: int


class Module:
    """A BLIF model, a Verilog module or an AIGER file. `line` is where its reader is."""

    def __init__(self, name: str, line: int, nets_elsewhere: int = 0) -> None:
        self.name, self.line, self.first_line = name, line, line
        self.nets_elsewhere = nets_elsewhere
        self.drivers: list[Driver | None] = [Driver(SOURCE, (), line)]
        self.names: list[str] = [""]
        self.inputs: list[tuple[str, int]] = []
        self.outputs: list[tuple[str, int, int]] = []
        """Each one's name, literal and line."""
        self.pins: dict[str | int, Pin] = {}
        """By name, and in Verilog by place too."""
        self.latches: list[Storage] = []
        self.initial: dict[int, int] = {}
        """Values for literals, which count where one is a latch's output or a copy of it."""
        self.instances: list[Instance] = []
        self.declarations = Declarations()
        self._literals: dict[str, int] = {}

    def error(self, message: str) -> InvalidInput:
        return error_at(self.line, message)

    def new_net(self, name: str = "", driver: Driver | None = None) -> int:
        check_size(self.nets_elsewhere + len(self.drivers), self.line)
        self.drivers.append(driver)
        self.names.append(name)
        return 2 * len(self.drivers) - 2

    def net(self, name: str) -> int:
        """The literal of the net with that name, which its first use creates."""
        if name not in self._literals:
            self._literals[name] = self.new_net(name)
        return self._literals[name]

    def default(self, name: str, literal: int) -> None:
        """Drive the net with that name, if there is one and nothing drives it."""
        if name in self._literals and self.drivers[self.net(name) >> 1] is None:
            self.drive(self.net(name), WIRE, literal)

    def drive(self, literal: int, code: int, *operands: int) -> None:
        name = self.names[literal >> 1]
        if literal & 1 or not name:
            raise self.error("only a net can be driven, and not a constant or an expression")
        if earlier := self.drivers[literal >> 1]:
            raise self.error(f"{shown(name)} is driven twice, here and on line {earlier.line}")
        self.drivers[literal >> 1] = Driver(code, operands, self.line)

    def add_input(self, name: str, literal: int) -> None:
        self.drive(literal, SOURCE)
        self.inputs.append((name, literal))

    def add_latch(
        self,
        output: int,
        following: int,
        kind: str = "",
        clock: int | None = None,
        reset: Reset | None = None,
        initial: int = DONT_CARE,
    ) -> None:
        self.drive(output, SOURCE)
        name = self.names[output >> 1]
        self.latches.append(
            Storage(name, output, following, self.line, initial, kind, clock, reset)
        )

    def fitted(self, bits: list[int], width: int) -> list[int]:
        """A connection to a port of that width. Only leading zeros, as a number has, may be cut."""
        if len(bits) < width or any(bits[width:]):
            raise self.error(f"a port of width {width} has a connection of width {len(bits)}")
        return bits[:width]

    def gate(self, code: int, *operands: int) -> int:
        return self.new_net("", Driver(code, operands, self.line))

    def tree(self, code: int, literals: Sequence[int]) -> int:
        """One or more literals, joined by a balanced tree of that gate."""
        while len(literals) > 1:
            pairs = zip(literals[::2], literals[1::2], strict=False)
            literals = [*(self.gate(code, a, b) for a, b in pairs), *literals[len(literals) & ~1 :]]
        return literals[0]

    def lookup(self, table: int, selects: Sequence[int]) -> int:
        """The bit of the table whose number the selects give, least significant first."""
        table &= (1 << 2 ** len(selects)) - 1
        if len(selects) <= 3:
            return self.gate(LUT + table, *[*selects, 0, 0, 0][2::-1])
        *lower, top = selects
        then, otherwise = (self.lookup(table >> shift, lower) for shift in (2 ** len(lower), 0))
        return self.gate(IF, top, then, otherwise)
