"""Small netlists, in memory and as files."""

import random

import numpy as np

from optidyno.boolgp import Circuit, read_circuit
from optidyno.boolgp.circuits.gates import AND, ANDNOT, ARITY, LUT, ORNOT
from optidyno.boolgp.circuits.netlist import Gate, Netlist
from tests.boolgp.helpers import every_case


def named(netlist):
    inputs = tuple(f"x{place}" for place in range(netlist.inputs))
    outputs = tuple(f"y{place}" for place in range(len(netlist.outputs)))
    return Circuit("circuit", inputs, outputs, netlist)


def random_netlist(seed, codes=None):
    """Of four inputs, with repeated and constant operands."""
    pick, gates = random.Random(seed), []
    for signal in range(6, 26):
        code = pick.choice(codes or [*range(AND, ORNOT + 1), *pick.sample(range(LUT, 768), 5)])
        gates.append(Gate(code, tuple(pick.randrange(signal) for _ in range(ARITY[code]))))
    return Netlist(4, tuple(gates), (25, 24, *(pick.randrange(26) for _ in range(6))))


_GATES = [Gate(LUT + table, (3, 0, 2)) for table in range(256)]
_GATES += Gate(ANDNOT, (2, 1)), Gate(ORNOT, (2, 1))
EVERY_LOOKUP = named(Netlist(4, tuple(_GATES), tuple(range(6, 6 + len(_GATES)))))
LOOKED_UP = np.array(
    [
        [*(table >> (4 * d + 2 * a + c) & 1 for table in range(256)), c > b, c >= b]
        for a, b, c, d in every_case(4).tolist()
    ]
)


# y = a xor q, z = not (a and b); q starts as 1 and takes a and b; r is not set, and takes z.
AAG = """aag 8 2 2 2 4
2
4
6 10 1
8 11 8
17
11
16 13 15
10 2 4
14 3 6
12 2 7
i0 a
i1 b[0]
l0 q
l1 r
o0 y
o1 z
c
a comment
"""
AIG = b"aig 8 2 2 2 4\n10 1\n11 8\n17\n11\n\6\2\5\5\10\3\1\2" + AAG[AAG.index("i0") :].encode()

BLIF = r"""# a comment
.model top-1
.inputs clk a b \
  c d   # more
.outputs all odd pick either none one
.outputs a sum q
.default_input_arrival 0 0
.latch sum q re clk 1
.latch all r re clk 0
.names a b c d all
1111 1
00-0 1
.names a b c d odd
0000 0
0011 0
0101 0
0110 0
1001 0
1010 0
1100 0
1111 0
.names a b r pick
11- 1
0-1 1
.names a b either
00 0
.names none
.names one
1
.subckt half x=c y=q s=sum
.exdc
.names a all
1 1
.end

.model half
.inputs x y
.outputs s carry
.names x y s
01 1
10 1
.names x y carry
11 1
.end
"""

VERILOG = r"""`timescale 1ns / 1ps
module bit_ (clk, q, d); input clk, d; output q; reg q = 1'b1;
  always @(posedge clk) q <= d;
endmodule
/* a comment */ (* src = "a*)b", top = 1 *)
module _top__ (y, clk, a, \b.0 , q, rst, z, up);
  input clk, rst, \b.0 ; input signed [3:0] a; input [0:1] up;
  output [5:2] y; output z; output [1:0] q; reg [1:0] q;
  wire [1:0] w = a[2:1] ^ up;  // a comment
  reg r, l, n;
  nand g1 (t, a[0], a[3], \b.0 ), (u, t, r);
  not (v, u);
  bit_ first (clk, s, v), second (.d(s), .q(z), .clk(clk));
  assign {y[2], y[5:4]} = {l ? u : n, q & ~w}, y[3] = 8'hb4 >> {l, q};
  always @ (posedge clk) begin
    if (!rst) q <= 2'h2; else if (t) q <= w;
    if (v) q[0] <= n;
  end
  always @(posedge clk, negedge rst) if (!rst) r <= 1'h1; else if (s) r <= a[1];
  always @* if (!clk) l = w[0];
  always @(negedge clk) n <= &a[1:0];
  initial begin q <= 2'b01; n <= 1'b0; end
endmodule
"""


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_circuit(folder / name)


def logic(circuit):
    """For each output and each latch's next state, its value on every case, by name."""
    names = (*circuit.inputs, *circuit.latches)
    cases = every_case(len(names))
    values = named(circuit._netlist)(cases).T
    ends = (*circuit.outputs, *(f"next {name}" for name in circuit.latches))
    return dict(zip(names, cases.T == 1, strict=True)), dict(zip(ends, values, strict=False))
