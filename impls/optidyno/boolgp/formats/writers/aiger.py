"""AIGER, binary or ASCII, with a table of names."""

from optidyno.boolgp.circuits import aig
from optidyno.boolgp.circuits.interface import Declarations
from optidyno.boolgp.formats.writers.names import Named
from optidyno.core.errors import InvalidInput


def _seven_bits_a_byte(number: int) -> bytes:
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def write(circuit: Named) -> bytes:
    graph = _graph(circuit)
    differences = b"".join(
        _seven_bits_a_byte(2 * variable - a) + _seven_bits_a_byte(a - b)
        for variable, (a, b) in enumerate(graph.ands, graph.inputs + 1)
    )
    return _text(_head(circuit, graph, "aig")) + differences + _text(_symbols(circuit))


def write_ascii(circuit: Named) -> bytes:
    graph = _graph(circuit)
    ands = [
        f"{2 * variable} {a} {b}" for variable, (a, b) in enumerate(graph.ands, graph.inputs + 1)
    ]
    return _text([*_head(circuit, graph, "aag"), *ands, *_symbols(circuit)])


def _text(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _graph(circuit: Named) -> aig.Aig:
    """Every latch in AIGER steps at once, so they must share a rising edge of an input."""
    clocks: set[int | None] = set()
    for latch in circuit.latches:
        clocks.add(clock := None if latch.clock is None else circuit.netlist.outputs[latch.clock])
        if latch.reset:
            fault = "has an asynchronous reset"
        elif latch.kind not in ("", "re"):
            fault = "does not act on a rising edge"
        elif clock is not None and clock >= len(circuit.inputs):
            fault = "has a clock that is not an input"
        elif len(clocks) > 1:
            fault = "has a second clock"
        else:
            continue
        raise InvalidInput(
            f"the latch {latch.name!r} {fault}, which AIGER cannot hold; write Verilog or BLIF"
        )
    return aig.from_netlist(circuit.netlist)


def _output_counts(circuit: Named) -> dict[str, int]:
    _, bad, constraints, _ = circuit.declarations or Declarations()
    return {"o": len(circuit.outputs) - bad - constraints, "b": bad, "c": constraints}


def _head(circuit: Named, graph: aig.Aig, form: str) -> list[str]:
    """All that comes before the AND gates."""
    inputs, ends, ands = len(circuit.inputs), len(circuit.outputs), len(graph.ands)
    outputs, *properties = _output_counts(circuit).values()
    counts = [graph.inputs + ands, inputs, len(circuit.latches), outputs, ands]
    lines = [" ".join(map(str, [form, *counts, *(properties if any(properties) else [])]))]
    if form == "aag":
        lines += [str(2 * variable) for variable in range(1, inputs + 1)]
    for place, latch in enumerate(circuit.latches):
        own = 2 * (inputs + 1 + place)
        start = {0: "", 1: " 1"}.get(latch.initial, f" {own}")
        lines.append(f"{f'{own} ' if form == 'aag' else ''}{graph.outputs[ends + place]}{start}")
    return lines + [str(literal) for literal in graph.outputs[:ends]]


def _symbols(circuit: Named) -> list[str]:
    if circuit.declarations and not circuit.declarations.has_names:
        return ["c", circuit.heading]
    inputs, outputs = circuit.ports(r"\n")
    keys = [f"{kind}{n}" for kind, count in _output_counts(circuit).items() for n in range(count)]
    return [
        *(f"i{place} {name}" for place, name in enumerate(inputs)),
        *(f"l{place} {name}" for place, name in enumerate(circuit.latch_names(r"\n"))),
        *(f"{key} {name}" for key, name in zip(keys, outputs, strict=True)),
        *("c", circuit.heading),
    ]
