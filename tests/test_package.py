import subprocess
import sys

import pytest

import optidyno


def modules_after(statement):
    script = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_import_loads_nothing_heavy():
    assert not modules_after("import optidyno, optidyno.cli") & {"numpy", "numba", "rich"}
    loaded = modules_after("import optidyno; optidyno.de.minimize; optidyno.boolgp.evolve")
    loaded |= modules_after("import optidyno; optidyno.bayes.minimize; optidyno.nemo.tune")
    assert not loaded & {"optuna", "numba", "torch", "cupy", "pycuda", "scipy", "pysat"}
    assert not loaded & {"matplotlib", "simpleeval"}


@pytest.mark.parametrize(
    ("call", "unused"),
    [
        (
            "de.minimize(lambda x: x @ x, [(-1, 1)] * 2, max_evals=2000, seed=0)",
            "numba scipy optidyno.de.fitting optidyno.de.many optidyno.de.scipy_compat numpy.ma",
        ),
        (
            "de.fit(lambda x, a, b: a * x**b, [1, 2, 3], [2, 8, 19], [(0, 9)] * 2, seed=0).stderr",
            "numba scipy optidyno.de.search",
        ),
        (
            "de.differential_evolution(lambda x: x @ x, [(-1, 1)] * 2, maxiter=9)",
            "numba llvmlite optidyno.de.fitting optidyno.de.search.adaptive",
        ),
        (
            "nemo.tune(lambda c: {'t': c['n']}, {'n': [1, 2, 3]}, prefer='t')",
            "numba optidyno.nemo.autotuning",
        ),
    ],
    ids=["minimize", "fit", "differential_evolution", "tune"],
)
def test_a_small_first_run_imports_only_what_it_needs(call, unused, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert not modules_after(f"from optidyno import de, nemo; {call}") & set(unused.split())


@pytest.mark.parametrize("package", [optidyno.de, optidyno.bayes, optidyno.nemo])
def test_names_that_load_on_first_use_act_as_any_others(package):
    script = f"import {package.__name__} as it; assert set(it.__all__) <= set(dir(it))"
    modules_after(script)
    assert all(getattr(package, each).__name__.endswith(each) for each in package.__all__)
    with pytest.raises(AttributeError, match=f"'{package.__name__}' has no attribute 'minimise'"):
        _ = package.minimise


def test_lists_the_backends():
    names = [backend.name for backend in optidyno.backends("de")]
    assert names == ["numpy", "numba", "torch", "pycuda-stepwise", "cupy", "pycuda"]
    names = [backend.name for backend in optidyno.backends("boolgp")]
    assert names == ["scalar", "numpy", "numba", "cupy", "pycuda"]
    names = [backend.name for backend in optidyno.backends("bayes")]
    assert names == ["sequential", "stacked", "processes", "greenlet", "numba", "cuda"]
    names = [backend.name for backend in optidyno.backends("nemo")]
    assert names == ["model", "simplex", "parego", "random", "exhaustive"]
    with pytest.raises(optidyno.InvalidInput, match="unknown system 'ga'"):
        optidyno.backends("ga")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_person_is_told_once_of_a_kernel_s_compiling(capsys, monkeypatch, is_terminal):
    import numba

    from optidyno.devices.cpu import jit

    ours, other = numba.njit(lambda x: x + 1), numba.njit(lambda x: x)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    jit.announce("a kernel", ours)
    assert (other(1), capsys.readouterr().err) == (1, "")
    assert (ours(1), ours(1.0)) == (2, 2)
    assert capsys.readouterr().err.count("compiling a kernel") == is_terminal
