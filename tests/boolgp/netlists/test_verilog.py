"""Verilog that is read and written again does what Icarus says that the original does."""

import random

import pytest

from tests.boolgp.conftest import tool
from tests.boolgp.netlists.samples import VERILOG, logic, read
from tests.boolgp.test_exports import run

LEAVES = ["a", "b", "c", "a[3:2]", "b[2]", "b[1:2]", "2'b10", "1'h1", "3", "5'd9"]
BINARY = ["&", "|", "^", "~^", "^~", "&&", "||", "==", "!="]


def simulated(folder, design, bench):
    (folder / "bench.v").write_text(f"{design}\nmodule bench; {bench} endmodule")
    run(tool("iverilog"), "bench.v", folder=folder)
    return run("vvp", "a.out", folder=folder).split()


def expression(pick, depth):
    def inner():
        return expression(pick, depth - 1)

    forms = [
        *[lambda: f"{inner()} {pick.choice(BINARY)} {inner()}"] * 4,
        lambda: f"{pick.choice(['~', '~', '!', '&', '|', '^', '~&', '~|', '~^'])}({inner()})",
        lambda: f"{inner()} ? {inner()} : {inner()}",
        lambda: f"{{{pick.choice(LEAVES[:8])}, ~{pick.choice(LEAVES[:8])}}}",
        lambda: f"{{2{{{pick.choice(LEAVES[:8])}}}}}",
        lambda: f"(32'h{pick.getrandbits(32):x} >> {pick.choice(['{c, b}', 'b', '~{a, c}'])})",
    ]
    return pick.choice(forms)() if depth else pick.choice(LEAVES)


def test_random_expressions(tmp_path):
    pick = random.Random(1)
    lines = [f"assign y[{n + 4}:{n}] = {expression(pick, n % 4)};" for n in range(0, 750, 5)]
    head = "module m(input [3:1] a, input [1:2] b, input c, output [749:0] y);"
    design = "\n".join([head, *lines, "endmodule"])
    bench = """reg [6:0] x; wire [749:0] y; m tested (x[5:3], x[2:1], x[0], y);
        initial for (x = 0; x < 64; x = x + 1) #1 $display("%b", y);"""
    written = read(tmp_path, "x.v", design).export("verilog").decode()
    assert simulated(tmp_path, written, bench) == simulated(tmp_path, design, bench)


def test_a_module_with_registers_is_a_drop_in_replacement(tmp_path):
    bench = """reg clk, rst = 1; reg [6:0] x = 0; wire [6:0] y;
        _top__ tested (y[3:0], clk, x[3:0], x[4], y[5:4], rst, y[6], x[6:5]);
        initial begin
          #1 $display("%b", y[6:4]); #1 rst = 0; #1 clk = 0; #1 clk = 1; #1 clk = 0;
          repeat (500) begin
            #1 x = $random; #1 rst = ($random & 7) != 0; #1 clk = ~clk; #1 $display("%b", y);
          end
        end"""
    circuit = read(tmp_path, "x.v", VERILOG)
    wanted = simulated(tmp_path, VERILOG, bench)
    assert len(set(wanted)) > 30 and "x" not in "".join(wanted)
    written = circuit.export("verilog").decode()
    assert simulated(tmp_path, written, bench) == wanted
    assert "input signed [3:0] a;" in written and r"(y, clk, a, \b.0 , q, rst, z, up)" in written
    assert set(circuit.latches) == {"q[0]", "q[1]", "r", "l", "n", "s", "z"}
    assert read(tmp_path, "y.v", written)._latches == circuit._latches


@pytest.mark.parametrize("attribute", ["", "(* init = 1'h1 *)"])
def test_yosys_cells(tmp_path, attribute):
    circuit = read(
        tmp_path,
        "x.v",
        rf"""module m(input c, r, a, b, output y); {attribute} wire w;
        \$lut #(.LUT(4'h2), .WIDTH(32'd2)) g /* _1_ */ (.A({{a, b}}), .Y(d));
        \$_DFF_NP0_ f (.C(c), .D(d), .Q(q), .R(r)); assign w = q, y = 1'hx; endmodule""",
    )
    x, y = logic(circuit)
    assert (y["next q"] == x["b"] & ~x["a"]).all() and not y["y"].any()
    assert circuit._latches == (("q", 1 if attribute else 2, "fe", 2, (3, 1, 0)),)
    assert circuit._netlist.outputs[2:] == (0, 1)
