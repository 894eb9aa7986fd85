"""What the run controls mean for circuits."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno import boolgp
from tests.boolgp.helpers import every_case, summary
from tests.released import RELEASES

ROWS = np.random.default_rng(3).integers(0, 2, (300, 30))
NOISE = np.random.default_rng(4).integers(0, 2, 300)
SMALL = {"population": 64, "patience": 5, "shrink": 0}
KINDS = {
    "one output": (boolgp.multiplexer(11), {}),
    "several outputs": (boolgp.adder(3), {}),
    "a sampled table": (boolgp.comparator(4), {"cases": 32}),
    "a formula": (boolgp.multiplexer(20), {"cases": 64}),
    "several formulas": (boolgp.comparator(9), {"cases": 64}),
    "held-out rows": (boolgp.from_table(ROWS, ROWS[:, 0] ^ ROWS[:, 1] & NOISE), {"holdout": 0.3}),
}


def evolve(kind, **options):
    problem, own = KINDS[kind]
    return boolgp.evolve(problem, **{"seed": 1} | SMALL | own | options)


@settings(max_examples=20)
@given(kind=st.sampled_from(list(KINDS)), seed=st.integers(0, 99), budget=st.integers(64, 3000))
def test_a_budget_cuts_the_same_search_short_and_the_history_ends_there(kind, seed, budget):
    result = evolve(kind, seed=seed, max_evals=budget)
    same = evolve(kind, seed=seed, max_generations=budget // 64)
    assert (result.solution, result.evaluations) == (same.solution, same.evaluations)
    assert result.evaluations <= budget and result.success == result.solved
    evaluations, values, sizes, seconds = result.history
    assert (evaluations[-1], values[-1]) == (result.nfev, result.fun) and set(sizes) == {64}
    assert (np.diff(values) <= 0).all() and (np.diff([evaluations, seconds]) > 0).all()


@pytest.mark.parametrize("kind", KINDS)
def test_a_target_stops_the_run_at_the_first_generation_that_meets_it(kind):
    target = evolve(kind, max_generations=25).value
    result = evolve(kind, target=target)
    assert (result.stop, result.success, result.solved) == ("target", True, False)
    assert result.value <= target
    assert all(evolve(kind, max_generations=n).value > target for n in range(1, result.generations))
    assert evolve(kind, target=target, shrink=0.02).value == result.value


@pytest.mark.parametrize("kind", ["several outputs", "a sampled table", "held-out rows"])
def test_progress_has_the_value_of_the_whole_circuit(kind):
    seen = []
    evolve(kind, max_generations=40, callback=seen.append)
    for now in seen[::6]:
        stopped = evolve(kind, callback=lambda at, now=now: at.generations == now.generations)
        assert now.evaluations == stopped.evaluations and now.value >= stopped.value
        assert now.value == stopped.value or now.errors == 0  # then a proof may settle more parts
    assert seen[-1].stage == "prove" and seen[-1].value == evolve(kind, max_generations=40).value


def test_a_target_on_a_formula_holds_on_every_case():
    result = evolve("a formula", target=0.3, population=256)
    share = boolgp.count_errors(result.solution, KINDS["a formula"][0]) / 2**20
    assert result.value <= 0.3 and share == pytest.approx(result.value, abs=0.002)


def test_a_target_of_0_is_the_run_without_one():
    options = {"seed": 1, "population": 256, "shrink": 0.02}
    plain, aimed = (boolgp.evolve(boolgp.adder(2), target=n, **options) for n in (None, 0))
    assert summary(aimed) == summary(plain) and aimed.stop == "solved" and aimed.success


def test_a_resumed_run_that_is_on_target_evaluates_nothing(tmp_path):
    first = evolve("a formula", max_generations=10, checkpoint=tmp_path / "run")
    again = evolve("a formula", target=first.value, checkpoint=tmp_path / "run")
    assert (again.stop, again.evaluations, again.value) == ("target", 640, first.value)


def test_fitting_all_but_the_held_out_rows_is_no_success():
    noise = boolgp.from_table(every_case(6), NOISE[:64])
    options = {"holdout": 0.5, "split": True, "seed": 1, **SMALL}
    plain, aimed = (boolgp.evolve(noise, target=n, **options) for n in (None, 0.01))
    assert (plain.stop, plain.success) == ("target", False) and "held out" in plain.message
    assert (aimed.stop, aimed.success) == ("stalled", False)


def test_shrinking_keeps_a_target_that_counts_held_out_rows():
    options = {"holdout": 0.5, "split": True, "seed": 1, **SMALL}
    noise = boolgp.from_table(ROWS[:120], NOISE[:120])
    aimed = options | {"target": boolgp.evolve(noise, **options).value}
    before, after = (boolgp.evolve(noise, **aimed | {"shrink": n}) for n in (0, 0.02))
    assert after.value == before.value and after.solution.gate_count < before.solution.gate_count


def test_a_default_population_shrinks_to_a_small_budget():
    result = boolgp.evolve(boolgp.multiplexer(11), max_evals=1000, seed=1, shrink=0)
    assert (result.stop, result.evaluations, result.generations) == ("max_evals", 960, 15)
    assert "cut to 64" in result.notes[0]


def test_a_generator_gives_a_seed_that_repeats_the_run():
    first = evolve("one output", seed=np.random.default_rng(1), max_evals=640)
    assert summary(first) == summary(evolve("one output", seed=first.seed, max_evals=640))


def test_a_progress_function_only_watches():
    seen = []
    result = evolve("one output", max_evals=6400, progress=lambda now: not seen.append(now))
    assert result.stop == "max_evals" and [now.stage for now in seen[-2:]] == ["search", "prove"]
    assert [now.evaluations for now in seen[:-1]] == result.history.evaluations.tolist()


@pytest.mark.parametrize("stage", ["search", "shrink", "prove"])
@pytest.mark.parametrize("control", ["callback", "progress"])
def test_stop_iteration_at_any_stage_gives_the_circuit_so_far(control, stage):
    seen = []

    def stop(now):
        seen.append(now.stage)
        if now.stage == stage:
            raise StopIteration

    result = boolgp.evolve(boolgp.adder(2), seed=1, population=64, shrink=0.05, **{control: stop})
    assert seen.count(stage) == 1
    assert (result.stop, result.solved) == (
        ("callback", False) if stage == "search" else ("solved", True)
    )


def test_a_result_prints_as_a_summary():
    result = boolgp.evolve(boolgp.parity(3), seed=1, shrink=0.05)
    lines = dict(map(str.strip, line.split(":", 1)) for line in str(result).splitlines())
    assert (lines["proof"], lines["gates"]) == ("exhaustive", "2, in a depth of 2")


def test_a_problem_that_needs_no_search_has_a_history():
    result = boolgp.evolve(boolgp.parity(1))
    assert (result.history.evaluations.tolist(), result.history.value.tolist()) == ([0], [0])


def test_an_old_pickle_is_a_success_only_if_solved():
    old = pickle.loads((RELEASES[0] / "pickles" / "boolgp-result.pickle").read_bytes())
    unsolved = boolgp.Result.__new__(boolgp.Result)
    state = {k: v for k, v in vars(old).items() if k not in ("fell_short", "history")}
    unsolved.__setstate__(state | {"proof": None, "value": 0.25})
    assert old.success and not unsolved.success
