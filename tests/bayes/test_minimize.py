import math
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import Bounds

from optidyno import BackendUnavailable, InvalidInput, ObjectiveError, bayes
from optidyno.bayes import backends
from tests.bayes.helpers import available

BOX = [(-5, 5)] * 2


def bowl(x):
    return ((x - 1) ** 2).sum()


def test_it_reports_the_best_of_exactly_its_budget(distinct_backend):
    seen = []

    def recorded(x):
        seen.append(bowl(x))
        x[:] = 99  # the objective's own copy
        return seen[-1]

    result = bayes.minimize(recorded, BOX, max_evals=22, backend=distinct_backend, seed=3)
    assert result.value == min(seen) == bowl(result.solution) < 0.02
    assert (result.evaluations, len(seen), result.stop) == (22, 22, "max_evals")
    assert (result.backend, result.seed, result.notes) == (distinct_backend, 3, ())


def test_the_reported_seed_repeats_the_run():
    first = bayes.minimize(bowl, Bounds([-5, -5], [5, 5]), max_evals=15)
    again = bayes.minimize(bowl, BOX, max_evals=15, seed=first.seed)
    np.testing.assert_array_equal(first.solution, again.solution)


def test_a_variable_with_equal_bounds_is_held():
    result = bayes.minimize(bowl, [(-5, 5), (2, 2)], max_evals=25, seed=0)
    assert result.solution == pytest.approx([1, 2], abs=0.02)
    result = bayes.minimize(bowl, [(3, 3)], max_evals=25)
    assert (result.solution.tolist(), result.value, result.evaluations) == ([3], 4, 1)


def test_nan_is_avoided_and_never_wins():
    result = bayes.minimize(lambda x: math.nan if x[0] < 0 else bowl(x), BOX, max_evals=40, seed=0)
    assert result.value < 0.01
    result = bayes.minimize(lambda x: math.nan, BOX, max_evals=14)
    assert result.value == math.inf and "NaN" in result.notes[0]


def test_ctrl_c_keeps_the_best_so_far():
    values = iter(range(12, 0, -1))

    def interrupted(x):
        if (value := next(values, None)) is None:
            raise KeyboardInterrupt
        return value

    result = bayes.minimize(interrupted, BOX, max_evals=50)
    assert (result.stop, result.evaluations, result.value) == ("interrupted", 12, 1)


@pytest.mark.parametrize("returned", [None, "1", [1, 2], np.ones(2), 1j])
def test_what_is_not_a_number_is_named(returned):
    with pytest.raises(ObjectiveError, match="must return one real number"):
        bayes.minimize(lambda x: returned, BOX, max_evals=3)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"func": 3}, "func must be callable"),
        ({"bounds": [(1, 0)]}, "lower bound above its upper"),
        ({"bounds": [(0, 1)] * 1001}, "the limit is 1,000"),
        ({"max_evals": 0}, "max_evals must be from 1 to 100,000"),
        ({"backend": None}, "unknown backend"),
        ({"backend": ["numba"]}, "unknown backend"),
    ],
)
def test_bad_arguments(changes, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        bayes.minimize(**{"func": bowl, "bounds": BOX, "max_evals": 5, **changes})


def test_auto_moves_to_the_gpu_as_the_study_grows(monkeypatch):
    available("cuda")
    monkeypatch.setattr(backends, "_GPU_WINS_FROM", 15)
    early, late = (bayes.minimize(bowl, BOX, max_evals=count, seed=0) for count in (15, 30))
    assert (early.backend, late.backend) == ("numba", "cuda") and late.value < 0.01


def test_auto_leaves_a_full_gpu_and_cuda_by_name_says_so(monkeypatch):
    import torch

    from optidyno.bayes.backends.cuda import TorchAlgebra, TorchEngine

    def full(*_):
        raise torch.OutOfMemoryError

    engines = {"cuda": TorchEngine("cpu"), "numba": backends._engine("numba")}
    monkeypatch.setattr(backends, "_engine", engines.get)
    monkeypatch.setattr(backends._CUDA, "why_not", lambda: None)
    monkeypatch.setattr(backends, "_GPU_WINS_FROM", 15)
    monkeypatch.setattr(TorchAlgebra, "gram", full)
    with pytest.warns(RuntimeWarning, match="back to the CPU") as caught:
        result = bayes.minimize(bowl, BOX, max_evals=30, seed=0)
    assert (result.backend, len(caught)) == ("numba", 1) and result.value < 0.01
    with pytest.raises(BackendUnavailable, match="too little free memory"):
        bayes.minimize(bowl, BOX, max_evals=12, backend="cuda")


def test_the_first_run_says_that_it_compiles_and_needs_neither_torch_nor_optuna(tmp_path):
    script = (
        "import sys; from optidyno import bayes; bayes.minimize(sum, [(0, 1)], max_evals=12);"
        "assert not {'torch', 'optuna'} & set(sys.modules)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True, check=True
        )
        for _ in range(2)
    )
    assert first.stderr.count(b"once per install") == 1 and second.stderr == b""


def test_args_and_a_time_limit():
    result = bayes.minimize(lambda x, y: x[0] + y, [(0, 1)], args=(7,), max_evals=99, max_seconds=0)
    assert (result.stop, result.evaluations) == ("max_seconds", 1)
    assert result.value == result.solution[0] + 7
