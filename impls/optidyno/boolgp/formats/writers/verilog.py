"""Structural Verilog: one module of continuous assignments."""

import re

from optidyno.boolgp.formats.writers.expressions import expression
from optidyno.boolgp.formats.writers.names import Named, identifier, unused_prefix

# Of Verilog and SystemVerilog, and three that Icarus adds. Escaping a name does not change it.
_KEYWORDS = """accept_on alias always always_comb always_ff always_latch and assert assign assume
    automatic before begin bind bins binsof bit bool break buf bufif0 bufif1 byte case casex casez
    cell chandle checker class clocking cmos config const constraint context continue cover
    covergroup coverpoint cross deassign default defparam design disable dist do edge else end
    endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface
    endmodule endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask
    enum event eventually expect export extends extern final first_match for force foreach forever
    fork forkjoin function generate genvar global highz0 highz1 if iff ifnone ignore_bins
    illegal_bins implements implies import incdir include initial inout input inside instance int
    integer interconnect interface intersect join join_any join_none large let liblist library local
    localparam logic longint macromodule matches medium modport module nand negedge nettype new
    nexttime nmos nor noshowcancelled not notif0 notif1 null or output package packed parameter pmos
    posedge primitive priority program property protected pull0 pull1 pulldown pullup
    pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime
    ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always
    s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal showcancelled
    signed small soft solve specify specparam static string strong strong0 strong1 struct super
    supply0 supply1 sync_accept_on sync_reject_on table tagged task this throughout time
    timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union
    unique unique0 unsigned until until_with untyped use uwire var vectored virtual void wait
    wait_order wand weak weak0 weak1 while wildcard wire with within wone wor wreal xnor xor"""
_RESERVED = frozenset(_KEYWORDS.split())
# An escaped name is printable ASCII, but preprocessors still see quotes, macros and comments in it.
_FORBIDDEN = r'[^!-~]|["`\\]|/(?=[/*])'


def _spelled(name: str) -> str:
    is_plain = re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name) and name not in _RESERVED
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
        value = expression(code).format(*(values[each] for each in operands))
        lines.append(f"  assign {wire} = {value};")
    for name, signal in zip(outputs, netlist.outputs, strict=True):
        lines.append(f"  assign {name} = {values[signal]};")
    return "\n".join([*lines, "endmodule", ""]).encode()
