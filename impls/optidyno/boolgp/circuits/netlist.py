"""Gates wired into a graph, so that one gate can feed many. It has no names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from optidyno.boolgp.circuits.gates import ARITY, FUNCTIONS, NOT, THREE_INPUTS
from optidyno.boolgp.circuits.words import ONES, Words


class Gate(NamedTuple):
    """An opcode, and the signals that it reads."""

    code: int
    operands: tuple[int, ...]


@dataclass(frozen=True)
class Netlist:
    """Signals are the inputs, constant 0, constant 1, then each gate after its operands."""

    inputs: int
    gates: tuple[Gate, ...]
    outputs: tuple[int, ...]

    @property
    def first_gate(self) -> int:
        return self.inputs + 2

    @property
    def depth(self) -> int:
        levels = [0] * self.first_gate
        for gate in self.gates:
            levels.append(1 + max(levels[each] for each in gate.operands))
        return max((levels[each] for each in self.outputs), default=0)

    def numbered(self) -> Iterator[tuple[int, Gate]]:
        return enumerate(self.gates, self.first_gate)

    @cached_property
    def spent_by(self) -> list[list[int]]:
        """For each gate, the gates among its operands that nothing later needs."""
        needed = set(self.outputs) | set(range(self.first_gate))
        spent = []
        for gate in reversed(self.gates):
            spent.append(sorted(set(gate.operands) - needed))
            needed.update(gate.operands)
        return spent[::-1]

    def run(self, inputs: Words) -> Words:
        """A row for each output."""
        zeros = np.zeros(inputs.shape[1], np.uint32)
        values = dict(enumerate([*inputs, zeros, zeros + ONES]))
        for (signal, (code, operands)), spent in zip(self.numbered(), self.spent_by, strict=True):
            values[signal] = FUNCTIONS[code](*[values[each] for each in operands])
            for each in spent:
                del values[each]
        rows = np.array([values[each] for each in self.outputs])
        return rows if self.outputs else inputs[:0]

    def only(self, outputs: Iterable[int]) -> "Netlist":
        """Those outputs, by place, and the gates that they need."""
        builder = Builder(self.inputs)
        signals = builder.add_netlist(self)
        return builder.finish([signals[place] for place in outputs])


class Builder:
    """Builds a netlist, leaving out gates that repeat another or equal a constant or an operand."""

    def __init__(self, inputs: int) -> None:
        self.inputs, self.zero, self.one = inputs, inputs, inputs + 1
        self._signals: dict[Gate, int] = {}

    def add(self, code: int, *operands: int) -> int:
        if code < NOT:  # the gates whose operands commute
            operands = tuple(sorted(operands))
        constants = (self.zero, self.one)
        if len({*operands, *constants}) < len(operands) + 2:
            known = (*constants, *operands)
            place = _trivial_value(code, tuple(known.index(each) for each in operands))
            if place is not None:
                return known[place]
        return self._signals.setdefault(Gate(code, operands), self.one + 1 + len(self._signals))

    def negate(self, signal: int) -> int:
        return self.add(NOT, signal)

    def add_program(self, program: bytes, leaves: Sequence[int] | None = None) -> int:
        stack: list[int] = []
        for code in program:
            if arity := ARITY[code]:
                stack[-arity:] = [self.add(code, *stack[-arity:])]
            else:
                stack.append(code if leaves is None else leaves[code])
        return stack[0]

    def add_netlist(self, netlist: Netlist, leaves: Sequence[int] | None = None) -> list[int]:
        signals = [*(range(netlist.inputs) if leaves is None else leaves), self.zero, self.one]
        for code, operands in netlist.gates:
            signals.append(self.add(code, *[signals[each] for each in operands]))
        return [signals[each] for each in netlist.outputs]

    def finish(self, outputs: Sequence[int]) -> Netlist:
        """Leaves out the gates that no output needs."""
        live = set(outputs)
        for gate, signal in reversed(self._signals.items()):
            if signal in live:
                live.update(gate.operands)
        renamed = {signal: signal for signal in range(self.one + 1)}
        gates = []
        for (code, operands), signal in self._signals.items():
            if signal in live:
                renamed[signal] = len(renamed)
                gates.append(Gate(code, tuple(renamed[each] for each in operands)))
        return Netlist(self.inputs, tuple(gates), tuple(renamed[each] for each in outputs))


@cache
def _trivial_value(code: int, places: tuple[int, ...]) -> int | None:
    """Which of constant 0, constant 1 and three variables a gate over some of them equals."""
    tables = (0, 0xFF, *THREE_INPUTS)
    table = FUNCTIONS[code](*(tables[place] for place in places)) & 0xFF
    return tables.index(table) if table in tables else None
