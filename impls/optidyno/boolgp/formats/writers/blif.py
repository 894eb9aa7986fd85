"""Berkeley Logic Interchange Format: a table for each gate."""

import itertools
from functools import cache

from optidyno.boolgp.circuits.gates import FUNCTIONS
from optidyno.boolgp.circuits.interface import Latch
from optidyno.boolgp.formats.writers.names import Named, shared_name, unused_prefix
from optidyno.core.errors import InvalidInput

_FORBIDDEN = r"[\s#\\]"


def write(circuit: Named) -> bytes:
    circuit.check_unconstrained("BLIF")
    # A cell's pins are written PIN=NET.
    forbidden = _FORBIDDEN + "|=" * any(latch.reset for latch in circuit.latches)
    netlist, (inputs, outputs) = circuit.netlist, circuit.ports(forbidden)
    sources = inputs + circuit.latch_names(forbidden)
    ends = list(zip(outputs, netlist.outputs, strict=False))
    owners: dict[str, int] = {}
    for name, signal in [*((name, signal) for signal, name in enumerate(sources)), *ends]:
        if owners.setdefault(name, signal) != signal:
            raise shared_name(name, "BLIF", "AIGER")
    # A signal takes the first name that it has, so only a second one needs a buffer.
    given = {signal: name for name, signal in reversed(owners.items())}
    prefix = unused_prefix(list(owners))
    names = sources + [
        given.get(signal, f"{prefix}{signal - netlist.inputs}")
        for signal in range(netlist.inputs, netlist.first_gate + len(netlist.gates))
    ]
    lines = [f"# {circuit.heading}", f".model {circuit.title(_FORBIDDEN)}"]
    lines += [" ".join(row) for row in ([".inputs", *inputs], [".outputs", *outputs]) if row[1:]]
    results = [names[signal] for signal in netlist.outputs]
    for place, latch in enumerate(circuit.latches):
        lines.append(
            _latch(latch, results[len(outputs) + place], names[len(inputs) + place], results)
        )
    used = set(netlist.outputs).union(*(gate.operands for gate in netlist.gates))
    for signal, rows in ((netlist.inputs, []), (netlist.inputs + 1, ["1"])):
        if signal in used:
            lines += [f".names {names[signal]}", *rows]
    for signal, (code, operands) in netlist.numbered():
        distinct = list(dict.fromkeys(operands))  # readers refuse a table that repeats a name
        lines.append(f".names {' '.join(names[each] for each in [*distinct, signal])}")
        lines += _cover(code, tuple(map(distinct.index, operands)))
    for name, signal in owners.items():
        if name != names[signal]:
            lines += [f".names {names[signal]} {name}", "1 1"]
    return "\n".join([*lines, ".end", ""]).encode()


@cache
def _cover(code: int, places: tuple[int, ...]) -> list[str]:
    """The rows for a gate whose operands are those columns: as few as a greedy choice gives."""
    columns = max(places) + 1
    ones = {
        bits
        for bits in itertools.product((0, 1), repeat=columns)
        if FUNCTIONS[code](*(bits[each] for each in places)) & 1
    }
    cubes = {}
    for cube in itertools.product("-01", repeat=columns):
        cases = set(itertools.product(*((0, 1) if bit == "-" else (int(bit),) for bit in cube)))
        if cases <= ones:
            cubes["".join(cube)] = cases
    rows = []
    while ones:
        best = max(cubes, key=lambda cube: (len(cubes[cube] & ones), len(cubes[cube])))
        ones -= cubes[best]
        rows.append(f"{best} 1")
    return rows or [f"{'-' * columns} 0"]


def _latch(latch: Latch, following: str, name: str, results: list[str]) -> str:
    """BLIF has no asynchronous reset, so that takes one of Yosys's cells."""
    clock = "NIL" if latch.clock is None else results[latch.clock]
    if not latch.reset:
        control = f" {latch.kind} {clock}" if latch.kind else ""
        return f".latch {following} {name}{control} {latch.initial}"
    if latch.initial in (0, 1):
        raise InvalidInput(
            f"the latch {latch.name!r} has both an initial value and an asynchronous reset, "
            f"which BLIF cannot hold; write Verilog"
        )
    signal, level, value = latch.reset
    cell = f"$_DFF_{'NP'[latch.kind == 're']}{'NP'[level]}{value}_"
    return f".subckt {cell} C={clock} D={following} Q={name} R={results[signal]}"
