"""The local searches of `de.minimize` go on with exact derivatives, where those hold."""

import shutil
import zipfile

import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint

from optidyno import de
from optidyno.de.backends import stepper
from optidyno.de.backends.numba import batches
from optidyno.de.backends.tiers import Tiers
from optidyno.de.search.local import bfgs, derivatives, slsqp
from tests import released
from tests.contract.helpers import assert_same_run

BOX = [(-5, 10)] * 12


def valley(x):
    """Rosenbrock's, in a form that rounds alike in Python."""
    total = 0.0
    for n in range(len(x) - 1):
        across, along = x[n + 1] - x[n] * x[n], 1 - x[n]
        total += 1e4 * across * across + along * along
    return total


def bisected(x):
    """The same, but x[0] reaches it only through branches, so its derivative seems to be zero."""
    low, high = -5.0, 10.0
    for _ in range(55):
        middle = (low + high) / 2
        low, high = (middle, high) if middle < x[0] else (low, middle)
    return valley(np.concatenate([[low], x[1:]]))


def solve(func=valley, bounds=BOX, **options):
    return de.minimize(func, bounds, **{"seed": 1, "backend": "numba", "max_evals": 6000} | options)


@pytest.fixture
def verdicts(monkeypatch):
    found = []

    def match(*args):
        found.append(derivatives.match_differences(*args))
        return found[-1]

    for module in (bfgs, slsqp):
        monkeypatch.setattr(module, "match_differences", match)
    return found


def test_they_save_evaluations_and_find_more_digits(compiled_adaptive):
    options = {"max_evals": 10**5, "target": 1e-12}
    exact, differenced = solve(**options, **compiled_adaptive), solve(**options, backend="numpy")
    assert exact.success and exact.evaluations < 0.8 * differenced.evaluations
    assert_same_run(exact, solve(**options))


@pytest.mark.parametrize(
    "options",
    [
        {"bounds": [(1e-3, 10, "log"), (1, 1), *BOX[2:]]},
        {"bounds": [*BOX[:-1], (-5, 0.5)]},
        {"integrality": [1] + [0] * 11},
        {"constraints": NonlinearConstraint(np.sum, -np.inf, 11), "max_evals": 2500},
    ],
    ids=["log and fixed", "on a bound", "integer", "constraint"],
)
def test_they_hold_with_every_kind_of_variable(verdicts, options):
    result = solve(**options)
    assert verdicts and all(verdicts) and result.value == valley(result.solution)


def test_wrong_ones_are_not_used(verdicts):
    result = solve(bisected, BOX[:5], max_evals=30_000, target=1e-12)
    assert result.success and verdicts and not any(verdicts)


def test_one_that_is_not_finite_sends_it_back_to_differences(monkeypatch, verdicts):
    def spoilt(x):
        """Near the minimum, the derivative is infinity times zero."""
        return valley(x) + 0 * np.cbrt(max(0.9 - x[-1], 0.0))

    found = solve(spoilt, BOX[:4], max_evals=30_000, target=1e-14)
    assert found.success and any(verdicts)
    monkeypatch.setattr(Tiers, "kernel", lambda own: None)
    monkeypatch.setattr(stepper.Stepper, "compile", lambda own, clock: None)
    at, seen = derivatives.Derivatives.at, []
    monkeypatch.setattr(derivatives.Derivatives, "at", lambda *n: seen.append(at(*n)) or seen[-1])
    assert_same_run(solve(spoilt, BOX[:4], max_evals=30_000, target=1e-14, backend="auto"), found)
    assert np.isinf(seen).any()


def test_the_course_depends_on_neither_the_tier_nor_the_threads(monkeypatch, verdicts):
    bounds = BOX * 3
    wanted = solve(bounds=bounds, max_evals=20_000, threads=1)
    assert any(verdicts)
    monkeypatch.setattr(batches, "WORTH_STARTING_HELPERS", 0)
    monkeypatch.setattr(batches, "nanoseconds_per_thread", lambda _: 1)
    monkeypatch.setattr(derivatives, "_OPERATIONS_PER_NANOSECOND", 1e-3)
    assert_same_run(solve(bounds=bounds, max_evals=20_000, threads=3), wanted)
    monkeypatch.setattr(Tiers, "kernel", lambda own: None)
    monkeypatch.setattr(stepper.Stepper, "compile", lambda own, clock: None)
    assert_same_run(solve(bounds=bounds, max_evals=20_000, backend="auto"), wanted)


def has_derivatives(path):
    with zipfile.ZipFile(path) as archive, archive.open("log.npy") as file:
        return np.isnan(np.load(file)).any()


@pytest.mark.parametrize("constraints", [None, NonlinearConstraint(np.sum, -np.inf, 11)])
def test_a_stop_anywhere_changes_nothing(tmp_path, constraints):
    options = {"constraints": constraints, "max_evals": 2500 if constraints else 6000}
    whole, seen = solve(**options), []
    for generations in range(7, whole.generations, whole.generations // 25):
        solve(checkpoint=tmp_path / "run", max_generations=generations, **options)
        seen.append(has_derivatives(tmp_path / "run"))
    assert any(seen)
    assert_same_run(solve(checkpoint=tmp_path / "run", **options), whole)


@pytest.mark.parametrize("backend", ["numba", "numpy"])
def test_version_4_resumes_among_derivatives(tmp_path, backend):
    path = shutil.copy(released.FIXTURES / "de-checkpoint-version-4-auto.zip", tmp_path)
    assert has_derivatives(path)
    before = solve(checkpoint=path, backend=backend, max_generations=1)
    result = solve(checkpoint=path, backend=backend)
    assert result.value == valley(result.solution) < before.value
    assert result.evaluations <= 6000


def test_each_counts_as_an_evaluation(verdicts):
    sizes = []
    result = solve(callback=lambda progress: sizes.append(progress.population))
    assert sum(sizes) == result.evaluations <= 6000
    checked = [place for place, size in enumerate(sizes) if size == 2 * len(BOX)][19] + 1
    assert any(verdicts) and set(sizes[checked : checked + 30]) == {1, len(BOX)}


def test_a_long_program_waits_for_a_long_run(monkeypatch, verdicts):
    monkeypatch.setattr(derivatives, "_SHORT", 0)
    solve()
    assert not verdicts
    monkeypatch.setattr(derivatives, "_WORK_TO_COMPILE", 1e4)
    solve()
    assert verdicts
