import os
import signal
import subprocess
import sys
import time
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import optidyno
from optidyno import BackendUnavailable, InvalidInput, boolgp
from optidyno.boolgp.backends import selection
from optidyno.boolgp.backends.job import Engine, Status
from optidyno.boolgp.circuits import gates, programs
from optidyno.boolgp.evolution import parts, search
from optidyno.devices.cuda import driver
from tests.boolgp import helpers
from tests.boolgp.helpers import every_case, number, summary

RANDOM_TABLE = boolgp.from_table(every_case(6), np.random.default_rng(0).integers(0, 2, (64, 2)))


def gates_in(circuit):
    return {gates.NAMES[gate.code] for gate in circuit._netlist.gates}


def test_solves_the_11_multiplexer(tuned):
    result = boolgp.evolve(boolgp.multiplexer(11), backend=tuned, seed=1, shrink=0.2)
    cases = every_case(11)
    assert (result.solution(cases)[:, 0] == cases[np.arange(2048), 3 + number(cases[:, :3])]).all()
    assert (result.solved, result.stop, result.proof, result.value) == (
        True,
        "solved",
        "exhaustive",
        0,
    )
    assert isinstance(result, optidyno.Result) and result.backend == tuned
    assert result.solution.gate_count <= 26 < result.evolved_nodes / 2
    assert gates_in(result.solution) <= {"and", "or", "nand", "nor"}


def test_solves_several_outputs_with_shared_gates():
    result, cases = boolgp.evolve(boolgp.adder(3), seed=1), every_case(6)
    assert (number(result.solution(cases)) == number(cases[:, :3]) + number(cases[:, 3:])).all()
    assert result.solution.gate_count == 12  # a half adder and two full ones


@pytest.mark.parametrize(
    "chosen", ["nand", "nor", "and,not", "xor,or,not", "if,not", "and,xnor,xor"]
)
def test_split_parts_are_joined_with_the_chosen_gates_alone(chosen):
    result = boolgp.evolve(
        RANDOM_TABLE, gates=chosen, seed=1, patience=3, population=256, shrink=0.02
    )
    assert (RANDOM_TABLE._spec.table.answers == result.solution(every_case(6)).T).all()
    assert result.solved and gates_in(result.solution) <= set(chosen.split(","))


def test_gates_that_cannot_do_it_stall():
    result = boolgp.evolve(boolgp.parity(3), gates="and,or", seed=1, patience=5)
    wrong = result.solution(every_case(3))[:, 0] != every_case(3).sum(1) % 2
    assert (result.stop, result.solved, result.proof) == ("stalled", False, None)
    assert result.value == wrong.mean() > 0
    assert b"NOT SOLVED" in result.solution.export("blif")


@pytest.mark.parametrize(("inputs", "proof"), [(20, "exhaustive"), (26, "exhaustive"), (60, "sat")])
def test_counterexamples_teach_what_samples_miss(inputs, proof):
    problem = helpers.formula_problem("x0 x1 x2 x3 x4 x5 x6 x7 x8 x9" + " and" * 8 + " or", inputs)
    result = boolgp.evolve(problem, seed=1, cases=64, population=2048, shrink=0.05)
    assert (result.proof, result.solution.gate_count) == (proof, 9) and result.counterexamples > 0
    rare = [0] + [1] * 9 + [0] * (inputs - 10)
    assert result.solution(rare).tolist() == [True]


def test_a_stalled_formula_is_split_and_each_part_proved(tmp_path):
    problem, options = (
        boolgp.multiplexer(20),
        {"seed": 1, "population": 256, "patience": 20, "shrink": 0},
    )
    result = boolgp.evolve(problem, **options)
    assert result.splits > 0 and boolgp.prove(result.solution, problem, method="sat")
    for generations in (*range(10, result.generations, 70), 10**5):
        resumed = boolgp.evolve(
            problem, max_generations=generations, checkpoint=tmp_path / "run", **options
        )
    assert summary(resumed) == summary(result)
    whole = boolgp.evolve(problem, split=False, **options)
    assert (whole.stop, whole.splits) == ("stalled", 0)


def test_a_split_closes_in_on_the_errors():
    cases = every_case(8).T.astype(bool)
    rule = cases[0] ^ (cases[2] & ~cases[4] & cases[5] & cases[7])
    found = parts.split(parts.Part(0, program=b"\0"), np.vstack([cases, rule]), is_sample=False)
    assert [(part.fixed, part.share_wrong) for part in found] == [
        (((2, 0),), 0),
        (((2, 1),), 1 / 8),
    ]
    rule = cases[0] ^ cases[2:].all(axis=0)
    *shed, last = parts.split(parts.Part(0, program=b"\0"), np.vstack([cases, rule]), False)
    assert (last.fixed, last.share_wrong) == (((2, 1), (3, 1), (4, 1)), 1 / 8)
    assert [part.share_wrong for part in shed] == [0] * 3


def test_a_record_that_only_creeps_is_a_stall():
    def patience_left(errors):
        searching = mock.Mock(**{"work.settings.patience": 10})
        now = Status(generations=20, best_errors=errors, improved_at=19)
        return search.Evolution._patience_left(
            searching, now, mock.Mock(review=(10, 80)), mock.Mock()
        )

    assert [patience_left(errors) for errors in (71, 70)] == [0, 9]


def test_no_errors_on_a_sample_is_not_solved():
    names = [f"x{place}" for place in range(60)]
    problem = helpers.formula_problem(helpers.with_one_mistake("x0", names, 2**59 + 12345), 60)
    result = boolgp.evolve(problem, seed=1, population=256, initial_depth=(2, 5), max_generations=3)
    assert not result.solved and result.value > 0 and result.counterexamples > 0


def test_operations_are_nodes_times_real_cases():
    problem = boolgp.from_table(every_case(6)[:37], np.arange(37) % 3 == 0)
    options = {"initial_depth": 1, "max_depth": 1, "crossover": 0, "subtree_mutation": 0}
    result = boolgp.evolve(problem, seed=1, population=8, max_generations=5, **options)
    assert (result.evaluations, result.operations) == (40, 40 * 3 * 37)
    assert result.stop == "max_generations"


@settings(max_examples=15)
@given(
    seed=st.integers(0, 2**64 - 1),
    max_nodes=st.integers(1, 80),
    max_depth=st.integers(1, 8),
    chosen=st.sampled_from(["and", "if,not", helpers.ALL_GATES]),
)
def test_children_are_whole_and_within_the_limits(
    tmp_path_factory, seed, max_nodes, max_depth, chosen
):
    problem, path = boolgp.parity(20), tmp_path_factory.mktemp("limits") / "run"
    limits = {"max_nodes": max_nodes, "max_depth": max_depth, "gates": chosen, "parsimony": False}
    boolgp.evolve(
        problem,
        seed=seed,
        population=200,
        cases=32,
        max_generations=20,
        checkpoint=path,
        subtree_mutation=0.3,
        **limits,
    )
    parents = helpers.saved_state(path, problem).population.parents  # which parses each
    assert len(parents) == 50 and max(map(len, parents)) <= max_nodes
    assert max(max(programs.depths(each)) for each in parents) <= max_depth


def test_held_out_rows_are_never_seen():
    cases = np.random.default_rng(1).integers(0, 2, (400, 12))
    rule = cases[:, 2] & cases[:, 5] ^ cases[:, 9]
    result = boolgp.evolve(boolgp.from_table(cases, rule), holdout=0.25, seed=1)
    assert (result.holdout_accuracy, result.solved) == (1, True)

    noise = boolgp.from_table(every_case(7), np.random.default_rng(2).integers(0, 2, 128))
    quick = {"patience": 5, "population": 256, "shrink": 0}
    result = boolgp.evolve(noise, holdout=0.5, split=True, seed=1, **quick)
    assert 0.25 < result.holdout_accuracy < 0.75
    assert (result.stop, result.solved) == ("target", False)
    assert result.value == pytest.approx((1 - result.holdout_accuracy) / 2)


def test_a_seed_gives_one_run_whatever_the_hash_seed():
    script = (
        "from optidyno import boolgp;"
        "r = boolgp.evolve(boolgp.adder(2), seed=3, gates={'xor', 'nor', 'and', 'if'}, shrink=0.1);"
        "print(r.operations, r.solution.export('verilog'))"
    )
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in ("0", "1", "4242")
    }
    assert len(printed) == 1


def test_a_run_without_a_seed_can_be_repeated():
    first = boolgp.evolve(boolgp.majority(3), shrink=0)
    assert summary(first) == summary(boolgp.evolve(boolgp.majority(3), shrink=0, seed=first.seed))


def test_the_size_of_the_steps_changes_nothing(monkeypatch):
    options = {"seed": 2, "patience": 7, "population": 128, "shrink": 0}
    expected = summary(boolgp.evolve(RANDOM_TABLE, **options))
    monkeypatch.setattr(search, "_MOST_QUEUED", 1)
    assert summary(boolgp.evolve(RANDOM_TABLE, **options)) == expected


@pytest.mark.parametrize("stage", ["search", "shrink"])
def test_ctrl_c_returns_the_best_so_far(stage):
    seen = []

    def press(progress):
        if progress.stage == stage and not seen:
            seen.append(progress)
            signal.raise_signal(signal.SIGINT)

    problem = boolgp.multiplexer(11 if stage == "search" else 6)
    result = boolgp.evolve(problem, seed=1, progress=press)
    if stage == "search":
        assert (result.stop, result.value) == ("interrupted", seen[0].errors / seen[0].cases)
    else:
        assert result.solved and result.solution.gate_count <= seen[0].gates
        assert "cut short" in result.notes[0]
    assert result.interrupted and signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(("inputs", "proof"), [(20, "exhaustive"), (37, "sat")])
def test_ctrl_c_in_the_last_proof_leaves_a_quicker_one(inputs, proof):
    def press(progress):
        if progress.stage == "prove":
            raise KeyboardInterrupt

    problem = helpers.formula_problem("x3 x16 nor", inputs)
    assert boolgp.evolve(problem, seed=1, population=2048, progress=press).proof == proof


def test_no_time_still_gives_a_circuit():
    result = boolgp.evolve(boolgp.multiplexer(37), max_seconds=0, population=64, seed=1)
    assert (result.stop, result.generations) == ("max_seconds", 1) and 0.3 < result.value < 0.6


def test_the_bar_shows_a_name_as_text(capsys, monkeypatch):
    def repaint(now):
        time.sleep(0.3)
        return True

    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    problem = boolgp.from_table(every_case(3), [0, 1, 1, 1, 1, 0, 0, 1], outputs=["[/red]\x1b[2J"])
    boolgp.evolve(problem, seed=1, population=4, shrink=0, progress=True, callback=repaint)
    shown = capsys.readouterr().err
    assert "[/red][2J: " in shown and "\x1b[2J" not in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"population": 10}, "multiple of 4"),
        ({"population": 2**30}, "from 1 to 16,777,216"),
        ({"population": 2**24, "max_nodes": 60_000, "backend": "numba"}, "GiB"),
        ({"population": 2**24, "max_nodes": 60_000, "backend": "numpy"}, "GiB"),
        ({"max_evals": 63, "population": 64}, "less than one population, of 64; .* or lower"),
        ({"max_evals": 3}, "less than one population, of 4; raise it$"),
        ({"target": "low"}, "target must be a number"),
        ({"cases": 100}, "multiple of 32"),
        ({"gates": "and,maybe"}, "unknown gate 'maybe'"),
        ({"gates": ["not"]}, "two or three operands"),
        ({"gates": 5}, "must be names"),
        ({"max_depth": 256}, "from 1 to 255"),
        ({"initial_depth": (5, 2)}, "least, most"),
        ({"crossover": 0.99}, "at most 1"),
        ({"holdout": 1}, "none to test or to learn on"),
        ({"sampler": "lcg"}, "unknown sampler"),
        ({"interpreter": "fast"}, "unknown interpreter"),
        ({"word_bits": 32}, "needs interpreter"),
        (
            {"word_bits": 32, "interpreter": "branching", "backend": "numpy"},
            "for the numba backend",
        ),
        ({"backend": "torch"}, "unknown backend"),
        ({"backend": "numba", "device": "cuda"}, "does not run on"),
        ({"seed": -1}, "seed must be"),
        ({"shrink": -1}, "shrink must be"),
        ({"cost": "area"}, "unknown cost"),
        ({"progress": "yes"}, "progress must be"),
        ({"checkpoint": 3}, "must be a path"),
        ({"checkpoint": "no/such/folder/run"}, "no folder"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InvalidInput, match=message):
        boolgp.evolve(boolgp.multiplexer(6), **options)


def test_a_problem_must_be_one():
    with pytest.raises(InvalidInput, match=r"boolgp\.multiplexer\(11\)"):
        boolgp.evolve("mux11")
    with pytest.raises(InvalidInput, match="holdout needs a table"):
        boolgp.evolve(boolgp.multiplexer(20), holdout=0.1)


def test_a_named_backend_never_falls_back(monkeypatch):
    monkeypatch.setattr(driver, "why_no_gpu", lambda: "no GPU here")
    for options in ({"backend": "cupy"}, {"backend": "pycuda"}, {"device": "cuda"}):
        with pytest.raises(BackendUnavailable, match="no GPU here"):
            boolgp.evolve(boolgp.multiplexer(6), **options)
    assert selection.backend("auto", Engine(), 1e15, []).name == "numba"


def test_auto_takes_the_gpu_only_for_large_work(gpu_backend):
    assert boolgp.evolve(boolgp.multiplexer(6), shrink=0).backend == "numba"
    result = boolgp.evolve(boolgp.multiplexer(20), seed=1, shrink=0.1)
    assert (result.backend, result.proof) == ("cupy", "exhaustive")
    assert boolgp.prove(result.solution, boolgp.multiplexer(20), method="sat")
