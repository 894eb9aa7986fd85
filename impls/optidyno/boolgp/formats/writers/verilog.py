"""Structural Verilog: one module of continuous assignments, and a block for each register."""

import re
from collections import Counter

from optidyno.boolgp.circuits.interface import Latch, Port
from optidyno.boolgp.formats.keywords import RESERVED
from optidyno.boolgp.formats.writers.expressions import expression
from optidyno.boolgp.formats.writers.names import Named, cleaned, shared_name, unused_prefix
from optidyno.core.errors import InvalidInput

# An escaped name is printable ASCII, but preprocessors still see quotes, macros and comments in it.
_FORBIDDEN = r'[^!-~]|["`\\]|/(?=[/*])'


def _spelled(name: str) -> str:
    """Escaping a name does not change it."""
    is_plain = re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name) and name not in RESERVED
    return name if is_plain else f"\\{name} "


def write(circuit: Named) -> bytes:
    circuit.check_unconstrained("Verilog")
    netlist, ports = circuit.netlist, _ports(circuit)
    inputs, outputs = (
        [bit for port in ports if port.is_output == side for bit in _bits(port)]
        for side in (False, True)
    )
    taken = {port.name for port in ports}
    states, registers = _registers(circuit, ports, taken)
    clock = ""
    if any(latch.clock is None for latch in circuit.latches):
        clock = _unused("clock", taken)
        ports.insert(0, Port(clock, False, 0))
    prefix = unused_prefix(list(taken))
    wires = [f"{prefix}{place}" for place in range(len(netlist.gates))]
    values = [*inputs, *states, "1'b0", "1'b1", *wires]
    assignments = [
        (wire, expression(code).format(*(values[each] for each in operands)))
        for wire, (code, operands) in zip(wires, netlist.gates, strict=True)
    ]
    results = [values[signal] for signal in netlist.outputs]
    assignments += [pair for pair in zip(outputs, results, strict=False) if pair[0] != pair[1]]
    for place in range(len(outputs), len(results)):
        if results[place].startswith("1'b"):  # ABC takes only a net in an always block
            wires.append(wire := f"{prefix}{len(wires)}")
            assignments.append((wire, results[place]))
            results[place] = wire
    header = ", ".join(_spelled(port.name) for port in ports)
    lines = [
        f"// {circuit.heading}",
        f"module {_spelled(circuit.title(_FORBIDDEN))} ({header});",
        *(_declaration("output" if port.is_output else "input", port) for port in ports),
        *(_declaration("reg", port) for port in registers),
        *(f"  wire {name};" for name in wires),
        *(f"  assign {name} = {value};" for name, value in assignments),
    ]
    latches = list(zip(circuit.latches, states, results[len(outputs) :], strict=False))
    lines += [_always(*each, results, clock) for each in latches]
    if starts := [
        f"    {name} <= 1'b{each.initial};" for each, name, _ in latches if each.initial < 2
    ]:
        lines += ["  initial begin", *starts, "  end"]
    return "\n".join([*lines, "endmodule", ""]).encode()


def _ports(circuit: Named) -> list[Port]:
    """Those of the module that it was read from, or else one for each input and output."""
    ports = (circuit.declarations and circuit.declarations.ports) or [
        Port(name, is_output, place)
        for is_output, names in ((False, circuit.inputs), (True, circuit.outputs))
        for place, name in enumerate(names)
    ]
    names = [port.name for port in ports]
    for name, uses in Counter(names).items():
        if uses > 1:
            raise shared_name(name, "Verilog", "BLIF or AIGER")
    legal = cleaned(names, _FORBIDDEN)
    return [port._replace(name=name) for port, name in zip(ports, legal, strict=True)]


def _bits(port: Port) -> list[str]:
    return port._replace(name=_spelled(port.name)).bit_names


def _declaration(keyword: str, port: Port) -> str:
    bounds = f" [{port.bounds[0]}:{port.bounds[1]}]" if port.bounds else ""
    return f"  {keyword}{' signed' * port.is_signed}{bounds} {_spelled(port.name)};"


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _registers(circuit: Named, ports: list[Port], taken: set[str]) -> tuple[list[str], list[Port]]:
    """How each latch is spelled, and what to declare as a `reg`. Their names join `taken`.

    An output is itself the register if all its bits are the latches with their names.
    """
    names = dict(enumerate(circuit.latch_names(_FORBIDDEN), len(circuit.inputs)))
    spelled, registers = dict[int, str](), []
    for port in ports:
        bits = port.bit_names
        signals = circuit.netlist.outputs[port.first : port.first + len(bits)]
        if port.is_output and [names.get(each) for each in signals] == bits:
            spelled |= dict(zip(signals, _bits(port), strict=True))
            registers.append(port)
        taken.update(bits)  # to ABC, an escaped name with brackets is that bit of the bus
    for signal, name in names.items():
        if signal not in spelled:
            registers.append(Port(_unused(name, taken), False, 0))
            spelled[signal] = _spelled(registers[-1].name)
    return [spelled[signal] for signal in names], registers


def _always(latch: Latch, name: str, following: str, results: list[str], clock: str) -> str:
    """`clock` serves a latch that has none."""
    if latch.kind == "as":
        raise InvalidInput(
            f"the latch {latch.name!r} is asynchronous, which Verilog cannot hold; write BLIF"
        )
    control = clock if latch.clock is None else results[latch.clock]
    if latch.kind in ("ah", "al"):
        return f"  always @* if ({'!' * (latch.kind == 'al')}{control}) {name} <= {following};"
    edge = f"{'negedge' if latch.kind == 'fe' else 'posedge'} {control}"
    if not latch.reset:
        return f"  always @ ({edge}) begin {name} <= {following}; end"
    signal, level, value = latch.reset
    return (
        f"  always @ ({edge}, {'posedge' if level else 'negedge'} {results[signal]}) "
        f"if ({'' if level else '!'}{results[signal]}) {name} <= 1'b{value}; "
        f"else {name} <= {following};"
    )
