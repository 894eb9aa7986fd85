"""Binary AIGER, with a table of names."""

from optidyno.boolgp.circuits import aig
from optidyno.boolgp.formats.writers.names import Named


def _seven_bits_a_byte(number: int) -> bytes:
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def write(circuit: Named) -> bytes:
    graph, (inputs, outputs) = aig.from_netlist(circuit.netlist), circuit.ports(r"\n")
    ands = len(graph.ands)
    head = [f"aig {graph.inputs + ands} {graph.inputs} 0 {len(outputs)} {ands}", *graph.outputs]
    differences = b"".join(
        _seven_bits_a_byte(2 * variable - a) + _seven_bits_a_byte(a - b)
        for variable, (a, b) in enumerate(graph.ands, graph.inputs + 1)
    )
    tail = [
        *(f"i{place} {name}" for place, name in enumerate(inputs)),
        *(f"o{place} {name}" for place, name in enumerate(outputs)),
        *("c", circuit.heading),
    ]
    before, after = ("".join(f"{line}\n" for line in lines).encode() for lines in (head, tail))
    return before + differences + after
