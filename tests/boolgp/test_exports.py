"""Each format is read back by a real tool, and held to the programs' meaning."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno import InvalidInput, boolgp
from optidyno.boolgp import Circuit
from tests.boolgp import helpers
from tests.boolgp.conftest import tool

NAMES = ("a", "b0", "carry", "n0")
CASES = helpers.every_case(4)
EVERY_KIND = [
    "a b0 and carry n0 nor or a carry nand b0 n0 xnor xor a if not",
    *("a", "a", "a a xor", "b0 b0 xnor", "carry carry nand", "a a a xnor xor", "a b0 a if"),
]
AWKWARD = ["module", "x[0]", "a b", "a_b", "*/ int x; /*", "é#\\", "`define", "1\n2"]


def run(*command, folder):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def expected(programs):
    return np.array([[helpers.value_of(each, NAMES, case) for each in programs] for case in CASES])


def by_c(circuit, folder):
    circuit.write(folder / "out.c")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    run(tool("cc"), *flags, "out.c", "-o", "out.so", folder=folder)
    inputs, outputs = (
        helpers.number(CASES.T).astype(np.uint64),
        np.zeros(len(circuit.outputs), np.uint64),
    )
    ctypes.CDLL(str(folder / "out.so")).circuit_evaluate(inputs.ctypes, outputs.ctypes)
    return outputs >> np.arange(len(CASES), dtype=np.uint64)[:, None] & 1


def by_iverilog(circuit, folder):
    circuit.write(folder / "out.v")
    count = len(circuit.outputs)
    ports = [f"x[{n}]" for n in range(4)] + [f"y[{n}]" for n in range(count)]
    (folder / "bench.v").write_text(
        f"module bench; reg [4:0] x; wire [{count - 1}:0] y; circuit tested ({', '.join(ports)});"
        'initial for (x = 0; x < 16; x = x + 1) #1 $display("%b", y); endmodule'
    )
    run(tool("iverilog"), "-g2012", "out.v", "bench.v", folder=folder)
    return np.array(
        [list(map(int, row[::-1])) for row in run("vvp", "a.out", folder=folder).split()]
    )


def abc(commands, folder):
    return run(tool("berkeley-abc", "abc"), "-c", commands, folder=folder)


def abc_agrees(file, values, folder, by_name=None):
    """With a PLA that lists those values for every case."""
    rows = [
        "".join(map(str, case)) + " " + "".join(map(str, row.astype(int)))
        for case, row in zip(CASES, values, strict=True)
    ]
    names = (
        [f".ilb {' '.join(by_name.inputs)}", f".ob {' '.join(by_name.outputs)}"] if by_name else []
    )
    (folder / "wanted.pla").write_text(
        "\n".join([".i 4", f".o {values.shape[1]}", *names, *rows, ".e\n"])
    )
    printed = abc(f"cec {'' if by_name else '-n'} wanted.pla {file}", folder)
    assert "Networks are" in printed, printed
    return "Networks are equivalent" in printed


def check_every_format(circuit, values, folder, keeps_names=True):
    assert (circuit(CASES) == values).all()
    assert (by_c(circuit, folder) == values).all()
    assert (by_iverilog(circuit, folder) == values).all()
    for file in ("out.blif", "out.aig"):
        circuit.write(folder / file)
        assert abc_agrees(file, values, folder, circuit if keeps_names else None)


def test_every_kind_of_gate_and_output(tmp_path):
    circuit, values = Circuit.from_programs(EVERY_KIND, NAMES), expected(EVERY_KIND)
    check_every_format(circuit, values, tmp_path)
    assert abc_agrees("out.v", values, tmp_path, circuit)
    values[5, 0] ^= True
    assert not abc_agrees("out.blif", values, tmp_path, circuit)


@settings(max_examples=6)
@given(st.lists(helpers.programs(NAMES), min_size=1, max_size=5))
def test_random_circuits(tmp_path_factory, programs):
    circuit = Circuit.from_programs(programs, NAMES)
    check_every_format(circuit, expected(programs), tmp_path_factory.mktemp("export"))


@pytest.mark.parametrize("levels", [200, 3000])
def test_deep_programs(tmp_path, levels):
    program = "a" + " b0 nand carry xor n0 nor a xnor" * (levels // 4)
    circuit = Circuit.from_programs(program, NAMES)
    assert circuit.depth == levels
    check_every_format(circuit, expected([program]), tmp_path)


def test_names_stay_names(tmp_path):
    plain = Circuit.from_programs(EVERY_KIND[:4], NAMES)
    circuit = Circuit("circuit", tuple(AWKWARD[:4]), tuple(AWKWARD[4:]), plain._netlist)
    check_every_format(circuit, expected(EVERY_KIND[:4]), tmp_path, keeps_names=False)
    assert b".inputs module x[0] a_b_ a_b\n" in circuit.export("blif")
    assert b"\ni2 a b\n" in circuit.export("aiger") and b"\\x[0] " in circuit.export("verilog")


@pytest.mark.parametrize("name", ["*/ no C /*", "`include", 'a"b', "a//b", "a/*b", "a\nb\x1b"])
def test_no_name_is_read_as_source(tmp_path, name):
    plain = Circuit.from_programs(EVERY_KIND[:1], NAMES)
    circuit = Circuit("circuit", (name, *NAMES[1:]), ("y",), plain._netlist)
    check_every_format(circuit, expected(EVERY_KIND[:1]), tmp_path, keeps_names=False)
    # What a preprocessor takes for a macro, a string or a comment, even in an escaped name.
    code = circuit.export("verilog").decode().partition("\n")[2]
    assert not any(each in code for each in ("`", '"', "//", "/*"))
    for form in ("c", "verilog", "blif", "aiger"):
        assert circuit.export(form).count(b"\n") == plain.export(form).count(b"\n")


@pytest.mark.parametrize("name", ["7-segment", "int", "module", "é", "main"])
def test_any_name_for_the_circuit(tmp_path, name):
    circuit = Circuit.from_programs("a not", ["a"], name=name)
    for file, command in (("out.c", [tool("cc"), "-Werror", "-c"]), ("out.v", [tool("iverilog")])):
        circuit.write(tmp_path / file)
        assert run(*command, file, folder=tmp_path) == ""


@pytest.mark.parametrize("name", ["ex00", "ex41"])
def test_abc_reads_a_truth_file_as_we_do(shared_data, tmp_path, name):
    source = shared_data / f"truth/{name}.truth"
    result = boolgp.evolve(boolgp.read(source), cost="ands", seed=1, shrink=0.1)
    result.solution.write(tmp_path / "out.aig")
    (tmp_path / "in.truth").write_bytes(source.read_bytes())
    printed = abc("read_truth -xf in.truth; cec -n out.aig; read out.aig; print_stats", tmp_path)
    assert "Networks are equivalent" in printed
    assert int(printed.split("and =")[1].split()[0]) == result.solution.and_count


def test_the_kept_70_multiplexer_is_one(tmp_path):
    names = boolgp.multiplexer(70).inputs
    rows = [
        f"{address:06b}"[::-1] + "-" * address + "1" + "-" * (63 - address) + " 1"
        for address in range(64)
    ]
    (tmp_path / "mux.pla").write_text(
        "\n".join([".i 70", ".o 1", f".ilb {' '.join(names)}", ".ob y", *rows, ".e\n"])
    )
    (tmp_path / "kept.blif").write_bytes(
        (Path(__file__).parents[2] / "examples/mux70.blif").read_bytes()
    )
    assert "Networks are equivalent" in abc("cec mux.pla kept.blif", tmp_path)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("a and", "and, node 1 of a program, lacks an operand"),
        ("a a", "leave one value, not 2"),
        ("", "leave one value, not 0"),
        ("a z or", "'z' in a program is neither"),
        (b"\x09", "uses input 9, of only 4"),
    ],
)
def test_bad_programs(program, message):
    with pytest.raises(InvalidInput, match=message):
        Circuit.from_programs(program, NAMES)


def test_bad_calls(tmp_path):
    circuit = Circuit.from_programs("a", NAMES)
    for call, message in (
        (lambda: circuit([0, 1]), "has 4 inputs"),
        (lambda: circuit([0, 1, 2, 0]), "0s and 1s"),
        (lambda: circuit.write(tmp_path / "out.txt"), r"\.c, \.v, \.blif, \.aig"),
        (lambda: circuit.export("vhdl"), "unknown format"),
    ):
        with pytest.raises(InvalidInput, match=message):
            call()
