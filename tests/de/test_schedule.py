"""`auto` spends its evaluations where they help, knows when to stop, and resumes in any stage."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import optidyno
from optidyno import de
from tests import released
from tests.contract.helpers import assert_same_run
from tests.de.test_default import Spy
from tests.de.test_long_runs import BOX, valley

FIXTURES = Path(__file__).with_name("fixtures")
TIMES = np.linspace(0, 5, 30)


def decay(p, seen=3 * np.exp(-0.7 * TIMES)):  # noqa: B008
    return np.sum((p[0] * np.exp(-np.abs(p[1]) * TIMES) - seen) ** 2)


@pytest.mark.parametrize("rates", [(0, 1e6), (1e-9, 1e12), (-1e6, 0), (-1e6, 3e6)])
@pytest.mark.parametrize("options", [{}, {"polish": False}, {"max_evals": 3000}])
def test_a_rate_far_below_its_bound_is_found(rates, options):
    for seed in range(3):
        result = de.minimize(decay, [(0, 10), rates], seed=seed, backend="numba", **options)
        assert result.value < 1e-9 and not result.notes


def test_two_rates_far_below_their_bounds_are_found():
    def cost(p):
        return decay(
            p, 3 * np.exp(-0.7 * TIMES) + np.exp(-4 * TIMES) - p[2] * np.exp(-p[3] * TIMES)
        )

    for seed in range(3):
        assert de.minimize(cost, [(0, 10), (0, 1e6)] * 2, seed=seed, backend="numba").value < 1e-9


def test_a_plateau_that_it_cannot_leave_is_not_convergence():
    def cost(x):
        return (x[0] - 1) ** 2 + np.exp(-x[2])

    result = de.minimize(cost, [(0, 3), (2, 2), (0, 1e9)], seed=0)
    assert result.stop == "stalled"
    assert "x[2]" in result.notes[0] and '(low, high, "log")' in result.notes[0]


@pytest.mark.parametrize(
    "cost",
    [
        lambda x: (x[0] - 1) ** 2,
        lambda x: (x[0] - 1) ** 2 + np.floor(np.abs(x[1] - 2)),
        lambda x: (x[0] - 1) ** 2 + np.maximum(0.4 - x[1], 0),
    ],
)
def test_ignored_variables_and_steps_cost_nothing(cost):
    result = de.minimize(cost, [(0, 5)] * 2, seed=0)
    assert (result.stop, result.notes) == ("converged", ())
    assert result.value < 1e-15 and result.evaluations < 8000


def test_a_step_near_zero_is_no_plateau_among_other_steps():
    def cost(x):
        return np.floor(9 * np.abs(x[0] - 0.5)) + (x[1] < 1e-4)

    result = de.minimize(cost, [(0, 1)] * 2, seed=0)
    assert (result.value, result.stop, result.notes) == (0, "converged", ())


def test_an_easy_problem_ends_soon_and_a_rugged_one_does_not():
    easy, rugged = (
        de.minimize(lambda x, f=f: f(x - 1.3), [(-5, 5)] * 5, seed=0, backend="numba")
        for f in (de.problems.sphere, de.problems.rastrigin)
    )
    assert easy.stop == rugged.stop == "converged" and max(easy.value, rugged.value) < 1e-12
    assert easy.evaluations < 7000 < 20_000 < rugged.evaluations


@pytest.mark.parametrize("seed", range(4))
def test_astronomical_costs_at_the_start_are_no_excuse_for_rounding(seed):
    def cost(x):
        return 1e24 * (x[0] - 0.3) ** 2 + de.problems.rastrigin(x[1:] - 1)

    result = de.minimize(cost, [(-5, 5)] * 3, seed=seed, polish=False, backend="numba")
    assert result.value < 1e-6


def test_tol_ends_a_run_with_a_budget():
    loose, tight = (
        de.minimize(valley, BOX, seed=0, max_evals=50_000, tol=each) for each in (1e-3, 1e-13)
    )
    assert loose.stop == tight.stop == "converged" and loose.value < 1 + 1e-3
    assert loose.evaluations < tight.evaluations


def test_variables_that_do_not_interact_are_searched_apart():
    shift = np.linspace(-3, 3, 20)
    options = {"max_evals": 8000, "seed": 0, "backend": "numba"}
    assert (
        de.minimize(lambda x: de.problems.rastrigin(x - shift), [(-5, 5)] * 20, **options).value
        < 1e-8
    )


@pytest.mark.parametrize("problem", [de.problems.rosenbrock, de.problems.griewank])
def test_a_large_budget_goes_in_wide_batches(problem):
    options = {"max_evals": 1_000_000, "seed": 0, "backend": "numba", "history": True}
    result = de.minimize(problem, problem.bounds(6), **options)
    sizes = np.diff(result.history.evaluations, prepend=0)
    assert sizes[sizes >= 100].sum() > 0.7 * sizes.sum() and sizes.mean() > 70


def rugged(x):
    return valley(x) + np.abs(7 * x[0] - np.floor(7 * x[0]) - 0.4) + 1e-3 * x[2]


def stage_in(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("run.json"))["state"]["stage"]


def test_it_resumes_in_every_stage_and_on_another_backend(tmp_path):
    box, options = [*BOX, (0, 9)], {"seed": 2, "max_evals": 12_000}
    whole, path, stages = (
        de.minimize(rugged, box, backend="numpy", callback=(seen := []).append, **options),
        tmp_path / "run",
        set(),
    )
    changes = [n + 2 for n in range(len(seen) - 1) if seen[n].stage != seen[n + 1].stage]
    for stop in sorted({*changes, *range(1, whole.generations, 97)}):
        backend = ("numpy", "numba")[stop % 4 < 2]
        de.minimize(rugged, box, checkpoint=path, max_generations=stop, backend=backend, **options)
        stages.add(stage_in(path))
    assert_same_run(de.minimize(rugged, box, checkpoint=path, backend="numba", **options), whole)
    assert stages >= {"evolve", "wave", "descend", "scout", "sweep", "polish"}


def test_ask_and_tell_takes_the_same_course():
    search = de.Optimizer(box := [*BOX, (0, 9)], seed=2, max_evals=1500)
    while not search.done:
        search.tell(points := search.ask(), [rugged(each) for each in points])
    whole = de.minimize(rugged, box, seed=2, max_evals=1500, backend="numpy")
    assert_same_run(search.result(), whole)


@pytest.mark.parametrize("stage", ["first", "scout", "refine", "evolve", "polish"])
def test_an_optimizer_of_version_2_loses_nothing(stage, tmp_path):
    path = shutil.copy(FIXTURES / f"version-2-{stage}.zip", tmp_path)
    with np.load(path) as saved:
        run, pending, told = json.loads(saved["run.json"]), saved["pending"], saved["told_values"]
        history = saved["history"]
    for _ in range(2):  # it is saved again before its batch is finished
        search = de.Optimizer(BOX, max_evals=1500, checkpoint=path)
        assert sorted(search.pending.tolist()) == sorted(pending.tolist())
        search.tell(pending[:0], [])
    assert search.result().value == min(run.get("cost", np.inf), *told)
    spy = Spy(valley)
    search.tell(pending, [spy(each) for each in pending])
    result = de.minimize(spy, BOX, max_evals=1500, checkpoint=path, backend="numpy")
    assert result.evaluations == run["evaluations"] + len(told) + len(spy.costs) > 1496
    assert result.value == valley(result.solution) < 1 + 1e-9
    np.testing.assert_array_equal(result.history.value[: len(history)], history[:, 1])


def test_version_3_resumes_in_a_wave(tmp_path):
    path = shutil.copy(released.FIXTURES / "de-checkpoint-version-3-auto.zip", tmp_path)
    assert stage_in(path) == "wave"
    result = de.minimize(spy := Spy(valley), BOX, max_evals=1500, polish=False, checkpoint=path)
    assert len(spy.costs) < result.evaluations - 100 and result.value == pytest.approx(1)


@pytest.mark.parametrize("cycle", [[3, 99, 7, 1], [3, 99, 6, 10**9], [3, 99, 6, 2], [6, 99, 6, 1]])
def test_a_damaged_wave_is_refused(cycle, tmp_path):
    options = {"checkpoint": (path := tmp_path / "run"), "polish": False, "seed": 0}
    de.minimize(valley, BOX, max_generations=12, **options)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    (run := json.loads(parts["run.json"]))["state"]["cycle"] = cycle
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (parts | {"run.json": json.dumps(run)}).items():
            archive.writestr(name, content)
    with pytest.raises(optidyno.InvalidInput, match="wave does not fit"):
        de.minimize(valley, BOX, **options)
