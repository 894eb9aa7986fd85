import math
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import Bounds

from optidyno import BackendUnavailable, InvalidInput, ObjectiveError, bayes
from optidyno.bayes import backends
from tests.bayes.helpers import BOX, available, evaluated, sphere


def test_it_reports_the_best_of_exactly_its_budget(distinct_backend):
    seen = []

    def recorded(x):
        seen.append(sphere(x))
        x[:] = 99  # the objective's own copy
        return seen[-1]

    result = bayes.minimize(recorded, BOX, max_evals=22, backend=distinct_backend, seed=3)
    assert result.value == min(seen) == sphere(result.solution) < 0.02
    assert (result.evaluations, len(seen), result.stop) == (22, 22, "max_evals")
    assert (result.backend, result.seed, result.notes) == (distinct_backend, 3, ())


def test_the_reported_seed_repeats_the_run():
    first = bayes.minimize(sphere, Bounds([-5, -5], [5, 5]), max_evals=15)
    again = bayes.minimize(sphere, BOX, max_evals=15, seed=first.seed)
    np.testing.assert_array_equal(first.solution, again.solution)


def test_a_variable_with_equal_bounds_is_held():
    result = bayes.minimize(sphere, [(-5, 5), (2, 2)], max_evals=25, seed=0)
    assert result.solution == pytest.approx([1, 2], abs=0.02)
    result = bayes.minimize(sphere, [(3, 3)], max_evals=25)
    assert (result.solution.tolist(), result.value, result.evaluations) == ([3], 4, 1)


def test_nan_is_avoided_and_never_wins():
    result = bayes.minimize(
        lambda x: math.nan if x[0] < 0 else sphere(x), BOX, max_evals=40, seed=0
    )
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
        ({"max_evals": 100_001}, "max_evals must be from 1 to 100,000"),
        ({"x0": [0, 6]}, "is outside"),
        ({"backend": "numba", "device": "cuda:0"}, "does not run on device"),
        ({"backend": "cuda", "device": "cpu"}, "does not run on device"),
        ({"backend": ["numba"]}, "unknown backend"),
    ],
)
def test_bad_arguments(changes, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        bayes.minimize(**{"func": sphere, "bounds": BOX, "max_evals": 5, **changes})


def test_auto_moves_to_the_gpu_as_the_study_grows(monkeypatch):
    available("cuda")
    monkeypatch.setattr(backends, "_GPU_WINS_FROM", 15)
    early, late = (bayes.minimize(sphere, BOX, max_evals=count, seed=0) for count in (15, 30))
    assert (early.backend, late.backend) == ("numba", "cuda") and late.value < 0.01


def test_auto_leaves_a_full_gpu_and_cuda_by_name_says_so(monkeypatch):
    torch = pytest.importorskip("torch")

    from optidyno.bayes.backends.cuda.algebra import TorchAlgebra
    from optidyno.bayes.backends.cuda.engine import TorchEngine

    def full(*_):
        raise torch.OutOfMemoryError

    engines = {"cuda": TorchEngine("cpu"), "numba": backends._engine("numba")}
    monkeypatch.setattr(backends, "_engine", engines.get)
    monkeypatch.setattr(backends._CUDA, "why_not", lambda: None)
    monkeypatch.setattr(backends, "_GPU_WINS_FROM", 15)
    monkeypatch.setattr(TorchAlgebra, "gram", full)
    with pytest.warns(RuntimeWarning, match="back to the CPU") as caught:
        result = bayes.minimize(sphere, BOX, max_evals=30, seed=0)
    assert (result.backend, len(caught)) == ("numba", 1) and result.value < 0.01
    with pytest.raises(BackendUnavailable, match="too little free memory"):
        bayes.minimize(sphere, BOX, max_evals=12, backend="cuda")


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


def test_ctrl_c_before_any_result_is_raised():
    def interrupted(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bayes.minimize(interrupted, BOX, max_evals=5)


def test_any_one_limit_will_do_and_with_none_there_is_a_budget():
    result = bayes.minimize(sphere, BOX, target=0.01, seed=0)
    assert (result.stop, result.success) == ("target", True)
    assert result.history.value[-2] > 0.01 >= result.value
    assert bayes.minimize(sphere, BOX, max_seconds=0).stop == "max_seconds"
    result = bayes.minimize(sphere, BOX, x0=[0, 0], seed=0)
    assert (result.evaluations, result.success) == (101, True) and "101" in result.notes[0]
    assert result.history.evaluations.tolist() == list(range(1, 102))


@pytest.mark.parametrize("count", [1, 3, 12])
def test_x0_comes_first_exactly_as_given(count):
    x0 = np.random.default_rng(0).uniform(-5, 5, (count, 2)) / 3
    x0[-1] = 1
    result, points = evaluated(x0=x0.squeeze(), max_evals=14, seed=0)
    np.testing.assert_array_equal(points[:count], x0)
    assert (result.solution.tolist(), result.value, len(points)) == ([1, 1], 0, 14)


def test_a_budget_that_leaves_out_some_of_x0_is_noted():
    result, points = evaluated(x0=[[0, 0], [2, 3], [1, 1]], max_evals=2)
    assert points.tolist() == [[0, 0], [2, 3]] and "3 points of x0" in result.notes[0]


def test_the_cpu_device_keeps_auto_off_the_gpu(monkeypatch):
    monkeypatch.setattr(backends._CUDA, "why_not", lambda: None)
    monkeypatch.setattr(backends, "_GPU_WINS_FROM", 0)
    assert bayes.minimize(sphere, BOX, max_evals=11, device="cpu").backend == "numba"


def test_a_gpu_device_never_falls_back(monkeypatch):
    monkeypatch.setattr(backends._CUDA, "why_not", lambda: "there is no driver")
    with pytest.raises(BackendUnavailable, match="there is no driver"):
        bayes.minimize(sphere, BOX, max_evals=1, device="cuda")


def test_the_device_s_number_reaches_torch(monkeypatch):
    torch = pytest.importorskip("torch")

    from optidyno.bayes.backends.cuda import engine as cuda

    monkeypatch.setattr(backends, "_engine", backends._engine.__wrapped__)
    monkeypatch.setattr(backends._CUDA, "why_not", lambda: None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 2)
    for kind in ("TorchEngine", "KernelEngine"):
        monkeypatch.setattr(cuda, kind, str)
    engines = [backends.Choice("auto", each).engine(0) for each in ("cuda", "cuda:0", "cuda:1")]
    assert engines == ["cuda:2", "cuda:0", "cuda:1"]
    with pytest.raises(BackendUnavailable, match="there is no GPU 3; torch sees 3"):
        bayes.minimize(sphere, BOX, max_evals=1, device="cuda:3")


@pytest.mark.parametrize("device", ["cuda", "cuda:0"])
def test_a_gpu_device_runs_the_model_there(device):
    available("cuda")
    result = bayes.minimize(sphere, BOX, max_evals=22, seed=3, device=device)
    assert result.backend == "cuda" and result.value < 0.02
