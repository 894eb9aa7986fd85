"""`auto` runs anything, loses nothing on the way, and says why when it is slow."""

import itertools
import random
import sys
from unittest import mock

import numpy as np
import pytest
import scipy.optimize

from optidyno import BackendUnavailable, de
from optidyno.compiler.objective import Objective
from optidyno.compiler.values.scalar import scalars
from optidyno.de.backends import selection
from optidyno.devices.cuda.nvrtc import CompileError

BOX = [(-1, 1)] * 6
calls = 0
centre = 0.0


def run(func, **options):
    return de.minimize(func, BOX, **({"population": 10, "max_evals": 200, "seed": 0} | options))


def counts_in_a_global(x, state):
    global calls
    calls += 1
    state["seen"] = calls
    return x[0]


def counts_in_an_array(x, state):
    state["array"][0] += 1
    return x[0]


def counts_through_a_view(x, state):
    view = np.asarray(state["array"]).reshape(1, 1)
    view += 1
    return x[0]


def counts_through_out(x, state):
    np.add(state["array"], 1, out=state["array"])
    return x[0]


def counts_in_a_list(x, state):
    state["list"].append(1)
    return x[0]


def counts_by_extending(x, state):
    log = state["list"]
    log += [1]
    return x[0]


def counts_with_an_iterator(x, state):
    return x[0] + 0 * next(state["iterator"])


@pytest.mark.parametrize(
    "func",
    [
        counts_in_a_global,
        counts_in_an_array,
        counts_through_a_view,
        counts_through_out,
        counts_in_a_list,
        counts_by_extending,
        counts_with_an_iterator,
    ],
)
def test_side_effects_happen_exactly_once_for_each_evaluation(func):
    state = {"seen": 0, "array": np.zeros(1), "list": [], "iterator": itertools.count()}
    result = run(func, args=(state,))
    assert (
        state["seen"] + state["array"][0] + len(state["list"]) + next(state["iterator"])
        == result.evaluations
    )
    assert result.backend == "numpy"
    assert "could not compile" in result.notes[0]


def test_printing_is_kept(capsys):
    result = run(lambda x: print("called") or x[0])
    assert capsys.readouterr().out == "called\n" * result.evaluations


_generator = np.random.default_rng(0)


@pytest.mark.parametrize(
    "func",
    [
        lambda x: x[0] + 1e-9 * np.random.rand(),
        lambda x: x[0] + 1e-9 * random.gauss(0, 1),
        lambda x: x[0] + 1e-9 * _generator.normal(),
        lambda x: np.median(x) + 1e-9 * np.random.rand(),
    ],
)
def test_noise_is_not_frozen(func):
    assert run(func).backend == "numpy"


def test_a_changed_global_is_seen_by_the_next_run(monkeypatch):
    def func(x):
        return (x[0] - centre) ** 2

    for value in (0.25, -0.5):
        monkeypatch.setattr(sys.modules[__name__], "centre", value)
        result = run(func, population=30, max_evals=6000)
        assert (result.backend, result.solution[0]) == ("numba", pytest.approx(value, abs=1e-6))


def test_the_note_names_the_cause_and_the_line():
    def func(x):
        return scipy.optimize.rosen_der(x)[0]

    result = run(func)
    assert result.backend == "numpy"
    assert (
        f"calls rosen_der (test_auto.py, line {func.__code__.co_firstlineno + 1})"
        in result.notes[0]
    )


def test_numba_by_name_runs_in_python_what_only_lacks_a_piece_of_numpy():
    def func(x, weights):
        return np.abs(np.linalg.qr(np.outer(x, weights)).R).max()

    weights = np.arange(6.0)
    result = run(func, args=(weights,), backend="numba")
    assert result.backend == "numba"
    assert "without SIMD" in result.notes[0] and "qr" in result.notes[0]
    assert result.value == run(func, args=(weights,), backend="numpy").value
    assert run(func, args=(weights,), max_evals=2000).backend == "numpy"


def test_adding_booleans_keeps_numpys_meaning():
    assert run(lambda x: -float((x[0] > 0) + (x[1] > 0))).value == -1


def test_a_compiler_mistake_is_caught_before_the_run(monkeypatch):
    real_call = scalars.call
    monkeypatch.setattr(scalars, "call", lambda name, *args: real_call("cbrt", *args))
    result = run(lambda x: (x[0] + 2) ** 0.5, max_evals=20_000)
    assert result.backend == "numpy"
    assert "when compiled" in result.notes[0]


def test_an_error_that_only_python_meets_is_named(monkeypatch):
    """As when CuPy has no cuBLAS for `@`, which the compiled code does not need."""
    monkeypatch.setattr(Objective, "_call", mock.Mock(side_effect=ImportError("no such library")))
    with pytest.raises(BackendUnavailable, match="raised ImportError in Python: no such library"):
        run(lambda x: x @ x, backend="numba")
    with pytest.raises(ImportError, match="no such library"):
        run(lambda x: x @ x)


def test_a_batch_function_that_mixes_its_rows_is_not_compiled():
    assert (
        run(lambda x: x[:, 0] - x[:, 0].mean(), vectorized=True, max_evals=20_000).backend
        == "numpy"
    )


def test_a_gpu_that_does_not_start_leaves_the_cpu(monkeypatch):
    broken = mock.Mock(**{"why_not.return_value": None, "start.side_effect": CompileError("old")})
    monkeypatch.setattr(selection, "gpu_would_win", lambda job, limits, problems: True)
    monkeypatch.setattr(selection, "_fused_backend", lambda: broken)
    result = run(de.problems.sphere, max_evals=20_000)
    assert result.backend == "numba"
    assert result.notes[0].endswith("did not start: old.")


def test_torch_objectives_go_to_torch():
    torch = pytest.importorskip("torch")
    layer = torch.nn.Linear(6, 1).double()
    for func in (lambda x: torch.sum(x**2, dim=1), layer):
        result = run(func, vectorized=True)
        assert result.backend == "torch"
        assert result.value == pytest.approx(func(torch.tensor(result.solution)[None]).item())
