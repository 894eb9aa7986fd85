"""Three-input lookups, and the other gates of netlists, spelled with the gates of programs."""

import heapq
from collections.abc import Mapping
from functools import cache

from optidyno.boolgp.circuits.gates import (
    AND,
    ANDNOT,
    FUNCTIONS,
    LUT,
    LUT_OPERANDS,
    NOT,
    OR,
    ORNOT,
    XOR,
)
from optidyno.boolgp.circuits.netlist import Builder, Netlist

_PRICE = 16  # of a two-input gate, where a NOT costs 1 and so only settles ties


def recipe(code: int, xor_cost: int = 1) -> bytes:
    """A program over inputs 0, 1 and 2 for a gate that only netlists have.

    It is the cheapest tree of AND, OR, XOR and NOT, where an XOR counts as `xor_cost` ANDs.
    """
    if code >= LUT:
        return _cheapest_trees(xor_cost)[code - LUT]
    return bytes([0, 1, NOT, {ANDNOT: AND, ORNOT: OR}[code]])


def with_program_gates(netlist: Netlist, xor_cost: int = 1) -> Netlist:
    """The same function, with each ANDNOT, ORNOT and lookup replaced by its recipe."""
    codes = {gate.code for gate in netlist.gates if gate.code >= ANDNOT}
    return with_recipes(netlist, {code: recipe(code, xor_cost) for code in codes})


def with_recipes(netlist: Netlist, recipes: Mapping[int, bytes]) -> Netlist:
    """Each gate that has a program there is replaced by it."""
    if not any(gate.code in recipes for gate in netlist.gates):
        return netlist
    builder, signals = Builder(netlist.inputs), list(range(netlist.first_gate))
    for code, operands in netlist.gates:
        leaves = [signals[each] for each in operands]
        if code in recipes:
            signals.append(builder.add_program(recipes[code], leaves))
        else:
            signals.append(builder.add(code, *leaves))
    return builder.finish([signals[each] for each in netlist.outputs])


@cache
def _cheapest_trees(xor_cost: int) -> dict[int, bytes]:
    """A program for each of the 256 tables, by Dijkstra's algorithm."""
    prices = {AND: _PRICE, OR: _PRICE, XOR: _PRICE * xor_cost}
    offers = [(0, bytes([place]), table) for place, table in enumerate(LUT_OPERANDS)]
    lowest = dict.fromkeys(LUT_OPERANDS, 0)
    settled: dict[int, bytes] = {}

    def offer(cost: int, table: int, *parts: bytes, code: int) -> None:
        if cost < lowest.get(table, cost + 1):
            lowest[table] = cost
            heapq.heappush(offers, (cost, b"".join(parts) + bytes([code]), table))

    while offers:
        cost, program, table = heapq.heappop(offers)
        if table not in settled:
            settled[table] = program
            offer(cost + 1, table ^ 0xFF, program, code=NOT)
            for other, earlier in settled.items():
                for code, price in prices.items():
                    made = FUNCTIONS[code](other, table)
                    if made not in settled:
                        offer(cost + lowest[other] + price, made, earlier, program, code=code)
    return settled
