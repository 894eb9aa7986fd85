import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from optidyno.cli import main
from tests.boolgp.conftest import tool


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_solves_and_writes(capsys):
    tool("cc")
    assert main(["evolve", "mux6", "--seed", "1", "-o", "out.BLIF", "--check-c"]) == 0
    printed, written = capsys.readouterr().out, Path("out.BLIF").read_text()
    assert ".inputs a0 a1 d0 d1 d2 d3\n.outputs y\n" in written
    assert f"gates: {written.count('.names')} " in printed
    assert "solved, and proved" in printed and "compiled C: right on every case" in printed


def test_an_aiger_file_is_shrunk_for_ands(capsys):
    assert main(["evolve", "majority5", "--seed", "1", "-o", "out.aig"]) == 0
    assert Path("out.aig").read_bytes().startswith(b"aig 15 5 0 1 10\n")


def test_exit_status_1_when_not_solved(capsys):
    assert main(["evolve", "mux11", "--max-generations", "2", "--shrink", "0", "-o", "out.v"]) == 1
    assert "NOT solved" in capsys.readouterr().out and "NOT SOLVED" in Path("out.v").read_text()


def test_a_budget_and_a_target(capsys):
    arguments = ["evolve", "mux11", "--seed", "1", "--population", "256", "--shrink", "0"]
    assert main([*arguments, "--max-evals", "1e3"]) == 1
    printed = capsys.readouterr().out
    assert "raise --max-evals" in printed and "search: 3 generations" in printed
    assert main([*arguments, "--target", "0.3"]) == 0
    assert "% wrong: the target was reached" in capsys.readouterr().out


def test_a_csv_with_chosen_outputs_and_held_out_rows(capsys):
    rows = [f"{n & 1 & n >> 1};{';'.join(f'{n:06b}'[::-1])};{n >> 5}" for n in range(64)]
    Path("mux6").write_text("\n".join(["both;a;b;c;d;e;f;copy", *rows]))
    assert (
        main(["evolve", "mux6", "--outputs", "both, copy", "--holdout", "0.25", "--seed", "1"]) == 0
    )
    printed = capsys.readouterr().out
    assert "held-out rows: 100%" in printed and "gates: 1 " in printed


def test_noisy_samples_with_an_id_are_learnt_from_when_a_rule_is_asked_for(capsys):
    rows = [f"s{n},{','.join(f'{n % 16:04b}')},{n & n >> 1 & 1 ^ (n == 5)}" for n in range(64)]
    Path("a.csv").write_text("\n".join(["id,a,b,c,d,y", *rows]))

    def run(flags):
        quick = "evolve a.csv --seed 1 --population 256 --patience 3 --shrink 0"
        return main(f"{quick} {flags}".split()), "".join(capsys.readouterr())

    for flags, status, message in (
        ("--holdout 0.25", 2, "--inputs"),
        ("--ignore id", 2, "lines 7 and 23 contradict each other"),
        ("--ignore id --holdout 0 --target 0", 2, "give --holdout"),
        ("--ignore id --holdout 0.25", 1, "accuracy on held-out rows"),
        ("--inputs c,d --target 0.02", 0, "NOT solved, 1.56% wrong"),
        ("--inputs c,d --no-split --checkpoint run", 1, "at least 1.56% wrong"),
        ("--inputs c,d --checkpoint run", 1, "NOT solved, 1.56% wrong"),
    ):
        got, printed = run(flags)
        assert got == status and message in printed, flags


def test_a_netlist_is_sent_to_shrink(capsys):
    Path("x.aig").write_bytes(b"aig 3 2 0 1 1\n6\n\x02\x02")
    assert main(["evolve", "x.aig"]) == 2
    assert "optidyno shrink" in capsys.readouterr().err


def test_ctrl_c_writes_the_best_so_far_and_a_checkpoint():
    script = (
        "import sys; from optidyno.core.run import loop; from optidyno.cli import main;"
        "loop._SAVE_SECONDS = 0; sys.exit(main())"
    )
    arguments = [
        "evolve",
        "mux70",
        "--population",
        "256",
        "--backend",
        "numpy",
        "-o",
        "out.c",
        "--checkpoint",
        "run",
    ]
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments], stdout=subprocess.PIPE, text=True
    ) as process:
        while not Path("run").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert "it was interrupted" in process.communicate(timeout=60)[0]
    assert process.returncode == 130 and "void mux70_evaluate" in Path("out.c").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.pla", "not a file, or a built-in"),
        ("mux6 --inputs a0", "--inputs is for a CSV file"),
        ("mux12", "a multiplexer has one of"),
        ("mux70 -o out.txt", "cannot tell the format"),
        ("mux70 -o no/out.c", "no folder"),
        ("mux70 -o run.c --checkpoint run.c", "would replace"),
        ("mux70 --check-c", "too many"),
        ("mux6 --gates and,maybe", "unknown gate"),
        ("mux6 --max-evals 10 --population 64", "less than one population"),
        ("mux6 --max-seconds nan", "must be a number"),
    ],
)
def test_bad_input_is_refused_before_any_work(arguments, message, capsys):
    if "--check-c" in arguments:
        tool("cc")
    assert main(["evolve", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
