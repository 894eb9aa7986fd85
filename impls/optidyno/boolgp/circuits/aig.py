"""And-inverter graphs: AND gates only, with inversion free on any wire."""

from typing import NamedTuple

from optidyno.boolgp.circuits import lookups
from optidyno.boolgp.circuits.gates import (
    AND,
    ANDNOT,
    ARITY,
    IF,
    LUT,
    NAND,
    NOR,
    NOT,
    OR,
    ORNOT,
    XNOR,
)
from optidyno.boolgp.circuits.netlist import Netlist


class Aig(NamedTuple):
    """As in AIGER, literal 2 v is variable v and 2 v + 1 its inverse. Variable 0 is constant 0."""

    inputs: int
    ands: list[tuple[int, int]]
    """The larger literal first."""
    outputs: list[int]


def from_netlist(netlist: Netlist) -> Aig:
    known: dict[tuple[int, int], int] = {}

    def both(a: int, b: int) -> int:
        a, b = max(a, b), min(a, b)
        if b == 0 or a == b ^ 1:
            return 0
        if b == 1 or a == b:
            return a
        return known.setdefault((a, b), 2 * (netlist.inputs + 1 + len(known)))

    def choose(condition: int, then: int, otherwise: int) -> int:
        return both(both(condition, then) ^ 1, both(condition ^ 1, otherwise) ^ 1) ^ 1

    def gate(code: int, a: int, *rest: int) -> int:
        if code == NOT:
            return a ^ 1
        if code == IF:
            return choose(a, *rest)
        if code in (AND, NAND, ANDNOT):
            return both(a, rest[0] ^ (code == ANDNOT)) ^ (code == NAND)
        if code in (OR, NOR, ORNOT):
            return both(a ^ 1, rest[0] ^ (code != ORNOT)) ^ (code != NOR)
        if code < LUT:
            return choose(a, rest[0] ^ 1, rest[0]) ^ (code == XNOR)
        stack: list[int] = []
        for step in lookups.recipe(code, xor_cost=3):
            if arity := ARITY[step]:
                stack[-arity:] = [gate(step, *stack[-arity:])]
            else:
                stack.append((a, *rest)[step])
        return stack[0]

    literals = [*range(2, 2 * netlist.inputs + 1, 2), 0, 1]
    for code, operands in netlist.gates:
        literals.append(gate(code, *[literals[each] for each in operands]))
    outputs = [literals[each] for each in netlist.outputs]
    return _without_dead_gates(Aig(netlist.inputs, list(known), outputs))


def _without_dead_gates(aig: Aig) -> Aig:
    numbered = list(enumerate(aig.ands, aig.inputs + 1))
    live = {literal // 2 for literal in aig.outputs}
    for variable, (a, b) in reversed(numbered):
        if variable in live:
            live |= {a // 2, b // 2}
    kept = sorted(live.union(range(aig.inputs + 1)))
    renamed = {2 * old + sign: 2 * new + sign for new, old in enumerate(kept) for sign in (0, 1)}
    ands = [(renamed[a], renamed[b]) for variable, (a, b) in numbered if variable in live]
    return Aig(aig.inputs, ands, [renamed[literal] for literal in aig.outputs])
