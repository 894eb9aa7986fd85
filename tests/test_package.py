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
