"""Berkeley Logic Interchange Format: a table for each gate."""

import itertools

from optidyno.boolgp.circuits.gates import FUNCTIONS
from optidyno.boolgp.formats.writers.names import Named, identifier, unused_prefix

_FORBIDDEN = r"[\s#\\]"


def write(circuit: Named) -> bytes:
    netlist, (inputs, outputs) = circuit.netlist, circuit.ports(_FORBIDDEN)
    prefix = unused_prefix(inputs + outputs)
    names = inputs + [f"{prefix}{place}" for place in range(2 + len(netlist.gates))]
    lines = [
        f"# {circuit.heading}",
        f".model {identifier(circuit.name)}",
        f".inputs {' '.join(inputs)}",
        f".outputs {' '.join(outputs)}",
    ]
    used = set(netlist.outputs).union(*(gate.operands for gate in netlist.gates))
    for signal, rows in ((netlist.inputs, []), (netlist.inputs + 1, ["1"])):
        if signal in used:
            lines += [f".names {names[signal]}", *rows]
    for signal, (code, operands) in netlist.numbered():
        distinct = list(dict.fromkeys(operands))  # readers refuse a table that repeats a name
        lines.append(f".names {' '.join(names[each] for each in [*distinct, signal])}")
        lines += [
            f"{''.join(map(str, bits))} 1"
            for bits in itertools.product((0, 1), repeat=len(distinct))
            if FUNCTIONS[code](*(bits[distinct.index(each)] for each in operands)) & 1
        ] or [f"{'-' * len(distinct)} 0"]
    for name, signal in zip(outputs, netlist.outputs, strict=True):
        lines += [f".names {names[signal]} {name}", "1 1"]
    return "\n".join([*lines, ".end", ""]).encode()
