"""`optidyno shrink`."""

from pathlib import Path

import pytest

from optidyno import boolgp
from optidyno.cli import main
from tests.boolgp.shrinking.circuits import built_in

MAJORITY = built_in(boolgp.majority(5))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MAJORITY.write("in.v")


@pytest.mark.parametrize("name", ["out.aig", "out.aag", "out.blif", "in.v"])
def test_it_writes_a_smaller_equivalent_circuit(name, capsys):
    assert main(["shrink", "in.v", "-o", name, "--seed", "1", "--target", "10"]) == 0
    found, printed = boolgp.read_circuit(name), capsys.readouterr().out
    assert (
        found.and_count == 10 and found.inputs == MAJORITY.inputs and boolgp.prove(found, MAJORITY)
    )
    assert "10 AND gates, proved equivalent on every case" in printed and f"wrote {name}" in printed


def test_lookups_become_ternary_logic():
    assert main(["shrink", "in.v", "-o", "out.c", "--cost", "lut3", "--target", "4"]) == 0
    assert "ternarylogic" in Path("out.c").read_text()


@pytest.mark.parametrize("flag", [["--target", "2"], ["--max-depth", "1"]])
def test_a_missed_goal_is_status_1_and_is_still_written(flag, capsys):
    assert main(["shrink", "in.v", "-o", "out.aig", "--max-evals", "500", *flag]) == 1
    assert "fell short" in capsys.readouterr().out
    assert boolgp.prove(boolgp.read_circuit("out.aig"), MAJORITY)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.aig", "missing.aig"),
        ("in.v -o out.txt", "cannot tell the format"),
        ("in.v --cost lut3 --gates nand", "has its own gates"),
        ("in.v -o a.aig --checkpoint a.aig", "would replace"),
        ("table.pla", "evolve"),
    ],
)
def test_bad_input(arguments, message, capsys):
    Path("table.pla").write_text(".i 1\n.o 1\n1 1\n")
    assert main(["shrink", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
