"""And-inverter graphs: AND gates only, with inversion free on any wire."""

from typing import NamedTuple

from optidyno.boolgp.circuits.gates import AND, IF, NAND, NOR, NOT, OR, XNOR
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

    literals = [*range(2, 2 * netlist.inputs + 1, 2), 0, 1]
    for code, operands in netlist.gates:
        a, *rest = (literals[each] for each in operands)
        if code == NOT:
            literals.append(a ^ 1)
        elif code == IF:
            literals.append(choose(a, *rest))
        elif code in (AND, NAND):
            literals.append(both(a, rest[0]) ^ (code == NAND))
        elif code in (OR, NOR):
            literals.append(both(a ^ 1, rest[0] ^ 1) ^ (code == OR))
        else:
            literals.append(choose(a, rest[0] ^ 1, rest[0]) ^ (code == XNOR))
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
