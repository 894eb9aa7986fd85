"""AIGER and BLIF files are read as their formats define them."""

import pickle
import random

import numpy as np
import pytest

from optidyno import InvalidInput, boolgp
from optidyno.boolgp.circuits.gates import IF, XOR
from tests.boolgp.helpers import every_case
from tests.boolgp.netlists.samples import AAG, AIG, BLIF, VERILOG, logic, read
from tests.boolgp.test_exports import abc


@pytest.mark.parametrize(("name", "content"), [("x.aag", AAG), ("x.aig", AIG)])
def test_aiger(tmp_path, name, content):
    circuit = read(tmp_path, name, content)
    x, y = logic(circuit)
    both = x["a"] & x["b[0]"]
    wanted = {"y": x["a"] ^ x["q"], "z": ~both, "next q": both, "next r": ~both}
    assert list(y) == list(wanted) and all((y[key] == wanted[key]).all() for key in y)
    assert [latch.initial for latch in circuit._latches] == [1, 2]
    assert repr(circuit) == "<Circuit x: 2 in, 2 out, 2 latches, 5 gates>"
    assert pickle.loads(pickle.dumps(circuit)).export("aag") == circuit.export("aag")


def test_blif(tmp_path):
    circuit = read(tmp_path, "x.blif", BLIF)
    x, y = logic(circuit)
    _, a, b, c, d, q, r = x.values()
    every = a & b & c & d | ~(a | b | d)
    wanted = [every, a ^ b ^ c ^ d, a & b | ~a & r, a | b, 0, 1, a, c ^ q, q, c ^ q, every]
    assert all((got == each).all() for got, each in zip(y.values(), wanted, strict=True))
    assert (circuit.name, circuit.latches) == ("top-1", ("q", "r"))
    codes = [gate.code for gate in circuit._netlist.gates]
    assert (codes.count(XOR), codes.count(IF)) == (4, 1)


def test_a_table_that_lists_every_one_takes_few_gates(tmp_path):
    wanted = every_case(6).sum(1) + every_case(6)[:, 1] > 3
    rows = "".join(f"{''.join(map(str, case))} 1\n" for case in every_case(6)[wanted])
    text = f".inputs a b c d e f\n.outputs y\n.names a b c d e f y\n{rows}.end"
    circuit = read(tmp_path, "x.blif", text)
    assert (circuit(every_case(6))[:, 0] == wanted).all() and circuit.gate_count < 16


def test_random_tables(tmp_path):
    pick = random.Random(1)
    for width in [*range(1, 9)] * 8:
        names, cases, value = " ".join("abcdefgh"[:width]), every_case(width), pick.randrange(2)
        cubes = [pick.choices("01--", k=width) for _ in range(pick.randint(1, 9))]
        rows = "".join(f"{''.join(cube)} {value}\n" for cube in cubes)
        text = f".inputs {names}\n.outputs y\n.names {names} y\n{rows}.end"
        misses = (np.array(cubes)[:, None] == (1 - cases).astype(str)).any(2).all(0)
        assert (read(tmp_path, "x.blif", text)(cases)[:, 0] == (misses != value)).all(), text


def test_a_shared_literal_is_factored_out(tmp_path):
    text = ".inputs a b c d\n.outputs y\n.names a b c d y\n11-- 1\n1-1- 1\n1--1 1\n.end"
    assert read(tmp_path, "x.blif", text).and_count == 3


def test_yosys_cells_and_constants(tmp_path):
    meanings = {
        "ANDNOT_ A=a B=b Y": "a & ~b",
        "ORNOT_ A=a B=b Y": "a | ~b",
        "MUX_ A=a B=b S=c Y": "c & b | ~c & a",
        "NMUX_ A=$true B=$undef S=c Y": "c",
        "AOI3_ A=a B=b C=c Y": "~(a & b | c)",
        "OAI3_ A=a B=b C=c Y": "~((a | b) & c)",
        "AOI4_ A=a B=b C=c D=d Y": "~(a & b | c & d)",
        "OAI4_ A=a B=b C=c D=d Y": "~((a | b) & (c | d))",
        "DFFE_PN_ C=a D=b E=c Q": "~c & b | c & q",
        "SDFF_PN1_ C=a D=b R=c Q": "~c | b",
        "SDFFE_NP0P_ C=a D=b R=c E=d Q": "~c & (d & b | ~d & q)",
        "SDFFCE_NP0P_ C=a D=b R=c E=d Q": "d & ~c & b | ~d & q",
    }
    for cell, meaning in meanings.items():
        text = f".inputs a b c d\n.outputs y\n.subckt $_{cell}=q\n.cname g\n.conn q y\n.end"
        x, y = logic(read(tmp_path, "x.blif", text))
        assert (y.get("next q", y["y"]) == eval(meaning, x)).all(), cell


@pytest.mark.parametrize("content", [AAG, AIG, BLIF, VERILOG], ids=["aag", "aig", "blif", "v"])
def test_the_content_gives_the_format_however_it_was_saved(tmp_path, content):
    wanted = read(tmp_path, "x", content)
    if isinstance(content, str):
        assert read(tmp_path, "x.txt", content.replace("\n", "\r\n").encode("utf-16")) == wanted


def test_circuits_with_next_to_nothing(tmp_path):
    assert read(tmp_path, "x.AAG", "aag 0 0 0 2 0\n0\n1\n")([]).tolist() == [False, True]
    empty = read(tmp_path, "x.aag", "aag 1 1 0 0 0\n2\n")
    assert (empty([[0], [1]]).shape, empty.depth, empty.and_count) == ((2, 0), 0, 0)


def test_a_deep_chain_listed_backwards(tmp_path):
    tables = "".join(f".names n{n - 1} {'ab'[n % 2]} n{n}\n01 1\n" for n in range(3000, 0, -1))
    text = f".inputs n0 a b\n.outputs n3000\n{tables}.end\n"
    assert read(tmp_path, "x.blif", text).depth == 3000


@pytest.mark.parametrize("name", ["epfl/ctrl.v", "epfl/ctrl.blif", "epfl/i2c.aig", "iwls/ex08.aig"])
def test_public_netlists_have_abc_s_counts(shared_data, tmp_path, name):
    circuit = boolgp.read_circuit(shared_data / name)
    circuit.write(tmp_path / "out.blif")
    printed = abc(f"read {shared_data / name}; strash; print_stats; cec out.blif", tmp_path)
    counts = [int(printed.split(key)[1].split()[0]) for key in ("and =", "lev =")]
    assert "are equivalent" in printed and counts == [circuit.and_count, circuit.depth]


def test_what_has_state_is_not_run(tmp_path):
    circuit = read(tmp_path, "x.aag", AAG)
    for call in (
        lambda: circuit([0, 1]),
        lambda: circuit.export("c"),
        lambda: boolgp.prove(circuit, boolgp.adder(1)),
    ):
        with pytest.raises(InvalidInput, match="a circuit with latches cannot"):
            call()
