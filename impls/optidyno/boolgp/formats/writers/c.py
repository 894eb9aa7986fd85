"""C: one function, which works on 64 cases at once."""

from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.formats.writers.expressions import expression
from optidyno.boolgp.formats.writers.names import Named, identifier

_ENDS_A_COMMENT = r"[*?\\]"  # or, as a trigraph or a backslash, joins lines


def statements(netlist: Netlist, word: str, inputs: str) -> tuple[list[str], list[str]]:
    """A statement for each gate, and an expression for each output. They suit CUDA too."""
    values = [f"{inputs}[{place}]" for place in range(netlist.inputs)]
    values += f"({word})0", f"~({word})0"
    lines = []
    for place, (code, operands) in enumerate(netlist.gates):
        value = expression(code).format(*(values[each] for each in operands))
        lines.append(f"    const {word} n{place} = {value};")
        values.append(f"n{place}")
    return lines, [values[each] for each in netlist.outputs]


def write(circuit: Named) -> bytes:
    inputs, outputs = circuit.ports(_ENDS_A_COMMENT)
    body, values = statements(circuit.netlist, "uint64_t", "in")
    parameters = f"const uint64_t in[{len(inputs)}], uint64_t out[{len(outputs)}]"
    lines = [
        f"/* {circuit.heading}",
        " * Each bit of a word is one case. For a single case, use bit 0 and ignore the rest.",
        *(f" * in[{place}]: {name}" for place, name in enumerate(inputs)),
        *(f" * out[{place}]: {name}" for place, name in enumerate(outputs)),
        " */",
        "#include <stdint.h>",
        "",
        # The suffix keeps it clear of keywords and of the C library.
        f"void {identifier(circuit.name)}_evaluate({parameters})",
        "{",
        *body,
        *(f"    out[{place}] = {value};" for place, value in enumerate(values)),
        *([] if any("in[" in line for line in body + values) else ["    (void)in;"]),
        "}",
    ]
    return "\n".join([*lines, ""]).encode()
