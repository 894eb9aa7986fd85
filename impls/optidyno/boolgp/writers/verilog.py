"""Structural Verilog: one module of continuous assignments."""

import re

from optidyno.boolgp.writers.c import EXPRESSIONS
from optidyno.boolgp.writers.names import Named, identifier, unused_prefix

# Escaping a name does not change it, so it is enough that no keyword of Verilog or SystemVerilog
# passes as plain. Each is in lower case and has two characters or more, and these end in a digit.
_KEYWORDS_WITH_DIGITS = r"(bufif|notif|r?tranif|highz|pull|strong|supply|tri|weak)[01]|unique0"
_PLAIN = r"[A-Za-z]|[A-Z][A-Za-z0-9_]*|[a-z][A-Za-z0-9_]*[0-9]"
# An escaped name is printable ASCII, but preprocessors still see quotes, macros and comments in it.
_FORBIDDEN = r'[^!-~]|["`\\]|/(?=[/*])'


def _spelled(name: str) -> str:
    is_plain = re.fullmatch(_PLAIN, name) and not re.fullmatch(_KEYWORDS_WITH_DIGITS, name)
    return name if is_plain else f"\\{name} "


def write(circuit: Named) -> bytes:
    netlist, names = circuit.netlist, circuit.ports(_FORBIDDEN)
    prefix = unused_prefix([*names[0], *names[1]])
    inputs, outputs = ([_spelled(name) for name in side] for side in names)
    wires = [f"{prefix}{place}" for place in range(len(netlist.gates))]
    values = [*inputs, "1'b0", "1'b1", *wires]
    lines = [
        f"// {circuit.heading}",
        f"module {_spelled(identifier(circuit.name))} ({', '.join(inputs + outputs)});",
        *(f"  input {name};" for name in inputs),
        *(f"  output {name};" for name in outputs),
        *(f"  wire {name};" for name in wires),
    ]
    for wire, (code, operands) in zip(wires, netlist.gates, strict=True):
        expression = EXPRESSIONS[code].format(*(values[each] for each in operands))
        lines.append(f"  assign {wire} = {expression};")
    for name, signal in zip(outputs, netlist.outputs, strict=True):
        lines.append(f"  assign {name} = {values[signal]};")
    return "\n".join([*lines, "endmodule", ""]).encode()
