"""Combinational equivalence checking of two netlists."""

import math
from collections.abc import Callable

import numpy as np

from optidyno.boolgp.circuits import aig, words
from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.proof import exhaustive, sat, sweeping

_FEW_INPUTS = 18
"""With no more, running every case is quicker than any sweep."""
_COLUMNS = 2**12
_GATE_CASES_PER_CONFLICT = 2**21


def counterexample(
    first: Netlist, second: Netlist, pause: Callable[[], None], effort: int | None = None
) -> int | None:
    """A case on which some output differs, not always the lowest, or None if there is none.

    It raises `sat.Undecided` once `effort` is spent. The unit is one of the solver's conflicts,
    and its calls and exhaustive simulation are priced to match.
    """
    if (first.inputs, len(first.outputs)) != (second.inputs, len(second.outputs)):
        raise ValueError("the netlists do not have the same inputs and outputs")
    builder, signals = Builder(first.inputs), []
    for netlist in (first, second):
        pause()
        signals.append(builder.add_netlist(netlist))
    pairs = [pair for pair in zip(*signals, strict=True) if pair[0] != pair[1]]
    if not pairs:
        return None
    both = builder.finish([signal for pair in pairs for signal in pair])
    case = _search(both, pause, math.inf if effort is None else effort)
    if case is not None:
        column = np.array([case >> place & 1 for place in range(first.inputs)], np.uint32)[:, None]
        if not ((first.run(column) ^ second.run(column)) & 1).any():
            raise AssertionError(f"simulation does not confirm the counterexample {case}")
    return case


def _search(both: Netlist, pause: Callable[[], None], effort: float) -> int | None:
    """Outputs 2 i and 2 i + 1 should be equal."""
    price = (len(both.gates) << both.inputs) // _GATE_CASES_PER_CONFLICT
    if both.inputs > exhaustive.MOST_INPUTS or price > effort:
        return sweeping.sweep(aig.from_netlist(both), pause, effort)
    if both.inputs > _FEW_INPUTS:
        try:
            return sweeping.sweep(aig.from_netlist(both), pause, min(price // 2, effort - price))
        except sat.Undecided:
            pass
    total = words.columns_for(2**both.inputs)
    for start in range(0, total, _COLUMNS):
        pause()
        cases = words.consecutive(both.inputs, start, min(total, _COLUMNS))
        values = both.run(cases)
        place = words.first_one(np.bitwise_or.reduce(values[::2] ^ values[1::2]))
        if place is not None:
            return words.case_at(cases, place)
    return None
