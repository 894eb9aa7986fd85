"""Compiled code on disk."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from optidyno import cli, de
from optidyno.compiler.codegen.cpu import machine_code
from optidyno.de import arguments
from optidyno.devices import cache
from optidyno.devices.cuda import nvrtc

DAMAGE = {
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "flipped": lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:],
}


@pytest.fixture(autouse=True)
def compilations(tmp_path, monkeypatch):
    """In an empty cache, as in a new process."""
    de.minimize(np.sum, [(0, 1)], max_evals=99, backend="numba")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(machine_code, "_loaded", {})
    made, compile_ = [], machine_code._compile
    monkeypatch.setattr(machine_code, "_compile", lambda text: made.append(1) or compile_(text))
    return made


def fit(x, centre, data, options):
    return (x[0] - centre) ** 2 * options["gain"] + np.sum((data - x[1]) ** 2)


def solve(centre, data=(1.0, 2, 3, 4, 5), gain=3.5):
    args = centre, np.array(data), {"gain": gain}
    return de.minimize(fit, [(-9, 9)] * 2, args=args, seed=1, backend="numba").solution


def damage_all(how):
    for path in cache.folder().iterdir():
        path.write_bytes(DAMAGE[how](path.read_bytes()) if path.stat().st_size > 99 else b"")


def test_new_numbers_reuse_the_code(compilations):
    np.testing.assert_allclose(solve(2.5), [2.5, 3], atol=1e-6)
    np.testing.assert_allclose(solve(-4.25, (0.0, 0, 1, 2, 2), 7.25), [-4.25, 1], atol=1e-6)
    np.testing.assert_allclose(solve(5), [5, 3], atol=1e-6)
    assert len(compilations) == 1


def test_the_next_process_loads_it(compilations):
    solve(2.5)
    machine_code._loaded.clear()
    np.testing.assert_allclose(solve(1.5), [1.5, 3], atol=1e-6)
    assert len(compilations) == 1


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_objective_is_reported_and_rebuilt(how, compilations, capsys):
    solve(2.5)
    damage_all(how)
    machine_code._loaded.clear()
    assert cli.main(["doctor"]) == 0 and "damaged" in capsys.readouterr().out
    np.testing.assert_allclose(solve(2.5), [2.5, 3], atol=1e-6)
    assert len(compilations) == 2 and cache.survey()[1] == 0


KERNEL = """
from optidyno.devices.cpu import jit
def _double(n): return 2 * n
double = jit.cached(_double, ())
print(double(21), sum(double.stats.cache_hits.values()))
"""


def test_a_damaged_kernel_is_rebuilt(tmp_path):
    (script := tmp_path / "kernel.py").write_text(KERNEL)

    def run():
        return subprocess.check_output([sys.executable, script], text=True).split()

    assert [run(), run()] == [["42", "0"], ["42", "1"]]
    damage_all("flipped")
    assert run() == ["42", "0"] and cache.survey() == (1, 0)


@pytest.mark.skipif(bool(nvrtc.why_no_compiler()), reason=str(nvrtc.why_no_compiler()))
def test_a_gpu_kernel_is_kept_and_rebuilt(monkeypatch):
    made, compile_ = [], nvrtc.compile_source
    monkeypatch.setattr(
        nvrtc, "compile_source", lambda *a, **k: made.append(1) or compile_(*a, **k)
    )
    kernel = Path(__file__).parents[2] / "tools/differential/evaluate.cu"
    problem = arguments.make_job(np.sum, [(0, 1)])[0].objective.for_gpu().source

    def cubin():
        return nvrtc.compile_cubin.__wrapped__(kernel, problem, 90)

    assert cubin() == cubin() and len(made) == 1
    damage_all("cut")
    assert cubin().startswith(b"\x7fELF") and len(made) == 2


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    np.testing.assert_allclose(solve(2.5), [2.5, 3], atol=1e-6)
    assert cli.main(["doctor"]) == 0 and "compiles afresh" in capsys.readouterr().out


def test_the_least_recently_used_files_go_first(monkeypatch):
    keys = [cache.key_of(each) for each in range(4)]
    for age, key in enumerate(keys):
        cache.save(key, bytes(968))
        os.utime(cache.folder() / key, (age, age))
    cache.load(keys[0])
    monkeypatch.setattr(cache, "MOST_BYTES", 2500)
    cache.evict()
    assert [cache.load(key) is not None for key in keys] == [True, False, False, True]
