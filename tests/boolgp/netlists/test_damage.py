"""A bad netlist is refused with its place, and nothing but InvalidInput escapes."""

import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno import InvalidInput, boolgp
from tests.boolgp.netlists.samples import AAG, AIG, BLIF, VERILOG, read

SAMPLES = {"x.aag": AAG.encode(), "x.aig": AIG, "x.blif": BLIF.encode(), "x.v": VERILOG.encode()}


def model(body):
    return "x.blif", f".model m\n.inputs a b\n.outputs y\n{body}\n.end\n"


def module(body):
    return "x.v", f"module m(a, b, y);\ninput a; input [1:0] b; output y;\n{body}\nendmodule\n"


DOUBLING = (
    "".join(f"module m{n}(); m{n + 1} a(), b(); endmodule\n" for n in range(40))
    + "module m40(); endmodule"
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.aig", "", "the file is empty"),
        ("x", "0110\n", "it is not AIGER, BLIF or Verilog"),
        ("x.aig", "aig 2147483648 0 0 0 2147483648\n", "line 1: .* limit of 5,000,000"),
        ("x.aig", "aig 4000001 1 0 0 4000000\n\2\0", "byte 28: .* after 1 of its 4,000,000"),
        ("x.aig", "aig 2 1 0 1 1\n4\n\0\2", "byte 16: .* loop"),
        ("x.aig", "aig 3 1 0 1 1\n4\n\2\0", "line 1: M is 3, but"),
        ("x.aig", AIG.replace(b"\n", b"\r\n"), "line 1: its line ends were converted"),
        ("x.aag", "aag 1 1 0 0 0 0 0 1\n2\n", "line 1: justice"),
        ("x.aag", "aag 3 1 0 1 2\n2\n4\n4 6 2\n6 5 2\n", "line 5: .* loop through 'literal 4'"),
        ("x.aag", "aag 3 1 0 1 1\n2\n4\n4 6 2\n", "line 4: 'literal 6' is used, but nothing"),
        ("x.aag", "aag 2 1 0 1 1\n2\n2\n2 0 1\n", "line 4: .* twice, here and on line 2"),
        ("x.aag", "aag 1 0 1 0 0\n2 2 3\n", "line 2: a latch must start"),
        ("x.aag", "aag 2 1 0 1 0\n2\n2\n4 2 2\n", "line 4: expected a whole line with a symbol"),
        (*model(".names a y y\n11 1"), "line 4: .* loop through 'y'"),
        (*model(".names a c y\n11 1"), "line 4: 'c' is used, but nothing drives it"),
        (*model(""), "line 3: 'y' is used"),
        (*model(".names a y\n1 1\n.names b y"), "line 6: 'y' is driven twice, here and on line 4"),
        (*model(".names a b y\n11 1\n00 0"), "line 6: a table's rows"),
        (*model(".names a b y\n1 1"), "line 5: expected 2 of"),
        (*model(".gate nand2 a=a b=b O=y"), "line 4: .gate needs a cell library"),
        (*model(".subckt ram a=a"), "line 4: 'ram' is not defined"),
        (*model(".subckt m a=a y=y"), "line 1: 'm' contains itself"),
        (*model(".latch a y up b"), "line 4: expected .latch"),
        (*model(".start_kiss"), "line 4: cannot read"),
        (*module("assign y = a + b;"), r"line 3: expected ';', not '\+'"),
        (*module("assign y = b[2];"), "line 3: this is outside"),
        (*module("assign y = b[0:1];"), "line 3: this is outside"),
        (*module("assign y = 1'bz;"), "line 3: .* not a number"),
        (*module("assign y = c;"), "line 3: 'c' is used"),
        (*module("assign a = 0;"), "line 2: 'a' is driven twice, here and on line 3"),
        (*module("and (y, a, b);"), "line 3: a port of width 1"),
        (*module("assign y = 2'sb10 == {a, b};"), "line 3: a signed value"),
        (*module("assign y = b >> a;"), "line 3: >> is read only"),
        (*module("always @* y = a;"), "line 3: always @. is read only"),
        (*module("always @(posedge a) y = b;"), "line 3: expected '<='"),
        (*module("always @(posedge a, posedge b[0]) if (!a) y <= 0;"), "line 3: only a clock"),
        (*module("always @(posedge a or negedge b[0]) if (a) y <= b[1];"), "line 3: an asynchr"),
        (*module("// synopsys translate_off"), "line 3: simulation and synthesis"),
        (*module("`ifdef X"), "line 3: expected"),
        (*module("wire [2147483647:0] w;"), "line 3: this bus is wider"),
        (*module(f"assign y = {'{a & ~(' * 500}"), "line 3: this is nested"),
        (*module("endmodule module n;"), "line 3: both 'm' and 'n' could be the top"),
        ("x.v", DOUBLING, "line 1: .* limit of 5,000,000"),
    ],
    ids=lambda value: ascii(value[-20:]),
)
def test_refusals(tmp_path, name, content, message):
    with pytest.raises(InvalidInput, match=f"^{re.escape(str(tmp_path / name))}: {message}"):
        read(tmp_path, name, content)


def test_a_missing_file(tmp_path):
    with pytest.raises(InvalidInput, match="cannot read"):
        boolgp.read_circuit(tmp_path / "x.aig")


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_cut_short(tmp_path, name):
    content = SAMPLES[name]
    # A whole module is a whole file, and so is AIGER without its symbols.
    start = content.find(b"(* src") + 1
    end = content.index(b"i0") if b"i0" in content else len(content) - 1
    for length in range(start, end, 1 + end // 200):
        with pytest.raises(InvalidInput, match=r"line \d|byte \d|empty"):
            read(tmp_path, name, content[:length])


def pieces(content):
    return re.findall(rb"\w+|\W", content)


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=80)
@given(data=st.data())
def test_damage_is_read_or_refused(tmp_path_factory, name, data):
    parts = pieces(SAMPLES[name])
    others = st.sampled_from([b"", b"9" * 5000, *parts]) | st.binary(max_size=2)
    for _ in range(data.draw(st.integers(1, 3))):
        parts[data.draw(st.integers(0, len(parts) - 1))] = data.draw(others)
    with contextlib.suppress(InvalidInput):
        circuit = read(tmp_path_factory.getbasetemp(), name, b"".join(parts))
        for form in ("blif", "verilog", "aiger", "c"):
            circuit.export(form)
