"""Verilog's modules: their ports, declarations, assignments and instances."""

import re

from optidyno.boolgp.circuits.gates import AND, OR, XOR
from optidyno.boolgp.circuits.interface import Declarations, Port
from optidyno.boolgp.formats.netlists import hierarchy
from optidyno.boolgp.formats.netlists.assembly import assemble
from optidyno.boolgp.formats.netlists.modules import WIRE, Instance, Module, Pin, error_at, shown
from optidyno.boolgp.formats.netlists.verilog import registers
from optidyno.boolgp.formats.netlists.verilog.expressions import (
    MAX_WIDTH,
    Expressions,
    Variable,
    number,
)
from optidyno.boolgp.formats.netlists.verilog.tokens import Tokens
from optidyno.boolgp.formats.writers.names import Named
from optidyno.core.errors import InvalidInput

_DIRECTIONS = ("input", "output")
_TYPES = ("wire", "reg", "logic", "supply0", "supply1")
_PRIMITIVES = {
    "and": (AND, 0),
    "or": (OR, 0),
    "xor": (XOR, 0),
    "buf": (WIRE, 0),
    "nand": (AND, 1),
    "nor": (OR, 1),
    "xnor": (XOR, 1),
    "not": (WIRE, 1),
}
_BLOCKS = {
    "always": registers.read_always,
    "always_ff": registers.read_always,
    "always_latch": registers.read_latch,
    "initial": registers.read_initial,
}


def parse(text: str) -> Named:
    tokens, modules, marked, nets = Tokens(text), list[Module](), [], 0
    while tokens.text or not modules:
        is_top = not re.fullmatch(r"(\d+'s?[bodh])?0+", tokens.attributes.get("top", "0").strip())
        line = tokens.line
        tokens.expect("module")
        modules.append(module := Module(tokens.name(), line, nets))
        _ModuleReader(tokens, module).read()
        nets += len(module.drivers)
        marked += [module] * is_top
    return assemble(hierarchy.flatten(modules, marked[0] if len(marked) == 1 else None))


class _ModuleReader:
    def __init__(self, tokens: Tokens, module: Module) -> None:
        self.tokens, self.module, self.reader = tokens, module, Expressions(tokens, module)
        self.header: list[str] = []
        self.directions: dict[str, tuple[str, int]] = {}
        """For each port, with the line that gave it."""

    def read(self) -> None:
        tokens = self.tokens
        if tokens.accept("(") and not tokens.accept(")"):
            if tokens.text in _DIRECTIONS:
                self._declarations(")")
                self.header = list(self.directions)
            else:
                self.header = [tokens.name() for _ in tokens.listed(")")]
        tokens.expect(";")
        while not tokens.accept("endmodule"):
            self.module.line = tokens.line
            self._item()
        self._add_ports()

    def _item(self) -> None:
        tokens = self.tokens
        if tokens.accept("assign"):
            for _ in tokens.listed(";"):
                nets = self.reader.target()
                tokens.expect("=")
                self._assign(nets, self.reader.value(len(nets)))
        elif tokens.text in _DIRECTIONS or tokens.text in _TYPES:
            self._declarations(";")
        elif tokens.text in _PRIMITIVES:
            self._primitives(*_PRIMITIVES[tokens.take()])
        elif tokens.text in _BLOCKS:
            _BLOCKS[tokens.take()](self.reader)
        elif tokens.is_name():
            self._instances()
        else:
            raise tokens.unexpected("a declaration, an assignment, an instance or endmodule")

    def _assign(self, nets: list[int], values: list[int]) -> None:
        for net, value in zip(nets, values, strict=True):
            self.module.drive(net, WIRE, value)

    def _declarations(self, end: str) -> None:
        """In a header, each direction starts a new declaration."""
        tokens = self.tokens
        for place in tokens.listed(end):
            if not place or (end == ")" and tokens.text in _DIRECTIONS):
                self.module.line, initial = tokens.line, tokens.attributes.get("init")
                direction = tokens.take() if tokens.text in _DIRECTIONS else ""
                kind = tokens.take() if tokens.text in _TYPES else ""
                is_signed, bounds = tokens.accept("signed"), self._bounds()
            nets = self._declare(tokens.name(), direction, bounds, is_signed)
            if initial is not None:
                registers.start_as(self.reader, nets, self._attribute_number(initial))
            if kind.startswith("supply"):
                self._assign(nets, [int(kind[-1])] * len(nets))
            elif kind and tokens.accept("="):
                if kind == "wire":
                    self._assign(nets, self.reader.value(len(nets)))
                else:
                    registers.start_as(self.reader, nets, number(tokens))

    def _attribute_number(self, text: str) -> tuple[str, bool]:
        try:
            value = number(tokens := Tokens(text))
            tokens.expect("")
        except InvalidInput:
            raise self.module.error(f"the init attribute {shown(text)} is not a number") from None
        return value

    def _bounds(self) -> tuple[int, int] | None:
        tokens = self.tokens
        if not tokens.accept("["):
            return None
        left = tokens.integer()
        tokens.expect(":")
        right = tokens.integer()
        if abs(left - right) >= MAX_WIDTH:
            raise tokens.error(f"this bus is wider than the limit of {MAX_WIDTH:,} bits")
        tokens.expect("]")
        return left, right

    def _declare(
        self, name: str, direction: str, bounds: tuple[int, int] | None, is_signed: bool
    ) -> list[int]:
        """A port may be declared again as a wire or a register."""
        module, variables = self.module, self.reader.variables
        if name not in variables:
            names = Port(name, False, 0, bounds).bit_names
            is_rising = bounds is not None and bounds[0] < bounds[1]
            nets = [module.new_net(each) for each in names]
            variables[name] = Variable(nets[::-1] if is_rising else nets, bounds)
        elif variables[name].bounds != bounds:
            raise self.tokens.error(f"{shown(name)} was declared or used with another width")
        if is_signed:
            variables[name] = variables[name]._replace(is_signed=True)
        if direction:
            if name in self.directions:
                raise self.tokens.error(f"the port {shown(name)} is declared twice")
            self.directions[name] = direction, module.line
        return variables[name].bits

    def _primitives(self, code: int, sign: int) -> None:
        tokens, module = self.tokens, self.module
        for _ in tokens.listed(";"):
            if tokens.is_name():
                tokens.take()
            tokens.expect("(")
            ends = [module.fitted(self.reader.value(), 1)[0] for _ in tokens.listed(")")]
            if len(ends) < 2:
                raise module.error("a gate needs an output and an input")
            count = len(ends) - 1 if code == WIRE else 1  # buf and not may have many outputs
            self._assign(ends[:count], [module.tree(code, ends[count:]) ^ sign] * count)

    def _instances(self) -> None:
        tokens, kind, parameters = self.tokens, self.tokens.name(), {}
        if tokens.accept("#"):
            tokens.expect("(")
            for _ in tokens.listed(")"):
                tokens.expect(".")
                name = tokens.name()
                tokens.expect("(")
                parameters[name] = int(number(tokens)[0][::-1].replace("x", "0"), 2)
                tokens.expect(")")
        for _ in tokens.listed(";"):
            name = tokens.name()
            tokens.expect("(")
            connections = {} if tokens.accept(")") else self._connections()
            self.module.instances.append(
                Instance(kind, name, connections, parameters, self.module.line)
            )

    def _connections(self) -> dict[str | int, list[int]]:
        tokens, connections = self.tokens, dict[str | int, list[int]]()
        is_by_name = tokens.text == "."
        for place in tokens.listed(")"):
            key: str | int = place
            if is_by_name:
                tokens.expect(".")
                if (key := tokens.name()) in connections:
                    raise tokens.error(f"the port {shown(key)} is connected twice")
                tokens.expect("(")
            connections[key] = [] if tokens.text in (",", ")") else self.reader.value()
            if is_by_name:
                tokens.expect(")")
        return connections

    def _add_ports(self) -> None:
        module, ports = self.module, []
        for place, name in enumerate(self.header):
            if name not in self.directions:
                message = f"the port {shown(name)} must be listed once, and be an input or output"
                raise error_at(module.first_line, message)
            direction, module.line = self.directions.pop(name)
            bits, bounds, is_signed = self.reader.variables[name]
            is_output = direction == "output"
            module.pins[name] = module.pins[place] = Pin(is_output, bits)
            first = len(module.outputs if is_output else module.inputs)
            ports.append(Port(name, is_output, first, bounds, is_signed))
            for net in sorted(bits):
                if is_output:
                    module.outputs.append((module.names[net >> 1], net, module.line))
                else:
                    module.add_input(module.names[net >> 1], net)
        for name, (_, line) in self.directions.items():
            raise error_at(line, f"{shown(name)} is not among the ports in the module's header")
        module.declarations = Declarations(tuple(ports))
