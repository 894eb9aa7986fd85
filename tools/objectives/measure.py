"""The objective compiler on a corpus, beside plain Python and against its targets.

    python -m tools.objectives.measure FILE staging speed calls scalars gpu [--held-out]

`--held-out` takes 50 objectives that played no part in building the compiler.
"""

import argparse
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import loky
import numpy as np

from benchmarks.objectives import case
from optidyno import de
from optidyno.compiler.math_errors import or_nan
from optidyno.core import files
from optidyno.harness import machine
from optidyno.harness.compare import de_kernels
from optidyno.harness.compare.workers import ONE_THREAD, Workers

Cases = dict[str, case.Case]
Rows = Iterator[dict[str, Any]]

_SECONDS, _CALL_SECONDS, _TIMEOUT = 0.3, 4.0, 600
_LEAST_SHARE, _LEAST_SPEEDUP, _LEAST_ODE_SPEEDUP = 0.85, 20, 200
_LEAST_CALL_SPEEDUP, _MOST_CALL_SLOWDOWN = 3, 1.2


def _cases(is_held_out: bool) -> Cases:
    if not is_held_out:
        return case.load()
    from tools.objectives.held_out import CASES

    return {name: case.Case(name, *each) for name, each in CASES.items()}


def _minimize(problem: case.Case, **options: Any) -> de.Result:
    with warnings.catch_warnings(action="ignore"):
        return de.minimize(problem.func, problem.bounds, args=problem.args, seed=1, **options)


def _each(
    work: Callable[..., Any], is_held_out: bool, workers: int = 0, device: str = "cpu"
) -> Rows:
    """By default on half the cores, so that they hardly slow each other."""
    with Workers(workers or max(loky.cpu_count() // 2, 1), device) as pool:
        names = list(_cases(is_held_out))
        for name, row in zip(
            names, pool.map(partial(work, is_held_out), names, _TIMEOUT), strict=True
        ):
            yield {"name": name, **row}


def staging(is_held_out: bool) -> Rows:
    found = {n: de.explain(c.func, c.bounds, c.args) for n, c in _cases(is_held_out).items()}
    staged = [name for name, each in found.items() if each.path == "staged"]
    yield {
        "python": platform.python_version(),
        "objectives": len(found),
        "staged": len(staged),
        "for_the_gpu": sum(each.on_gpu for each in found.values()),
        "reasons": {name: each.reason for name, each in found.items() if each.reason},
        "is_met": len(staged) >= _LEAST_SHARE * len(found),
    }


def _python_rate(problem: case.Case) -> float:
    """Of the bare function in a loop, with no search around it."""
    points = np.random.default_rng(0).uniform(
        *np.transpose(problem.bounds), (50, len(problem.bounds))
    )
    count, began = 0, time.perf_counter()
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        while (seconds := time.perf_counter() - began) < _SECONDS:
            for point in points:
                or_nan(lambda x: problem.func(x, *problem.args), point)
            count += len(points)
    return count / seconds


def _rate(problem: case.Case, **options: Any) -> float:
    """With a budget that lasts about `_SECONDS`, compiling apart."""
    sized = _minimize(problem, max_seconds=_SECONDS / 2, threads=1, **options)
    result = _minimize(problem, max_evals=max(2 * sized.evaluations, 200), threads=1, **options)
    return result.evaluations / result.seconds


def _speed_of(is_held_out: bool, name: str) -> dict[str, Any]:
    problem = _cases(is_held_out)[name]
    de_kernels.build_default()
    de_kernels.build_classic()
    rates = {"default": _rate(problem), "rand1bin": _rate(problem, method="rand1bin")}
    return rates | {"python": _python_rate(problem)}


def speed(is_held_out: bool) -> Rows:
    rows = list(_each(_speed_of, is_held_out))
    gains = {
        n: {each["name"]: each[n] / each["python"] for each in rows}
        for n in ("default", "rand1bin")
    }
    medians = {method: statistics.median(each.values()) for method, each in gains.items()}
    summary = {"median_speedup": medians, "is_met": medians["default"] >= _LEAST_SPEEDUP}
    if "sir_fit" in gains["default"]:
        summary |= {"ode_speedup": {method: each["sir_fit"] for method, each in gains.items()}}
        summary |= {"is_ode_met": gains["default"]["sir_fit"] >= _LEAST_ODE_SPEEDUP}
    yield summary | {"runs": rows}


def whole_call(is_held_out: bool, name: str, backend: str, evaluations: int) -> None:
    """For a fresh process. It prints the seconds, optidyno's own imports included."""
    problem = _cases(is_held_out)[name]
    began = time.perf_counter()
    _minimize(problem, backend=backend, max_evals=evaluations, threads=1)
    print(time.perf_counter() - began)


def _in_new_process(code: str, cache: str) -> str:
    environment = os.environ | ONE_THREAD | {"NUMBA_CACHE_DIR": cache}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode
    command = [sys.executable, "-c", f"from tools.objectives.measure import *; {code}"]
    return subprocess.check_output(command, env=environment, text=True)


def _call_of(kernels: str, is_held_out: bool, name: str) -> dict[str, Any]:
    problem = _cases(is_held_out)[name]
    sized = _minimize(problem, backend="numpy", max_seconds=_CALL_SECONDS / 2)
    evaluations = int(_CALL_SECONDS * sized.evaluations / sized.seconds)
    row = {
        "evaluations": evaluations,
        "path": de.explain(problem.func, problem.bounds, problem.args).path,
    }
    for column, backend in {
        "numpy": "numpy",
        "auto": "auto",
        "auto_with_no_kernel": "auto",
    }.items():
        with tempfile.TemporaryDirectory() as cache:
            if column == "auto":
                shutil.copytree(kernels, cache, dirs_exist_ok=True)
            call = f"whole_call({is_held_out}, {name!r}, {backend!r}, {evaluations})"
            row[column] = float(_in_new_process(call, cache).split()[-1])
    return row


def calls(is_held_out: bool) -> Rows:
    """Each is the first call of a new process, and compiles its objective."""
    with tempfile.TemporaryDirectory() as kernels:
        _in_new_process("de_kernels.build_default()", kernels)
        rows = list(_each(partial(_call_of, kernels), is_held_out))
    cold = {each["name"]: each["numpy"] / each["auto_with_no_kernel"] for each in rows}
    gains = {each["name"]: each["numpy"] / each["auto"] for each in rows}
    staged = [gains[each["name"]] for each in rows if each["path"] == "staged"]
    yield {
        "staged": len(staged),
        "median_speedup": statistics.median(staged),
        "fast_enough": sum(each >= _LEAST_CALL_SPEEDUP for each in staged),
        "least_speedup": min(gains.values()),
        "with_no_kernel": {
            "median_speedup": statistics.median(
                cold[n["name"]] for n in rows if n["path"] == "staged"
            ),
            "least_speedup": min(cold.values()),
        },
        "is_met": min(staged) >= _LEAST_CALL_SPEEDUP
        and min(gains.values()) * _MOST_CALL_SLOWDOWN >= 1,
        "runs": rows,
    }


def _shifted_rosenbrock(x: Any, a: float, b: float) -> float:
    return float(np.sum(b * (x[1:] - x[:-1] ** 2) ** 2 + (a - x[:-1]) ** 2))


def scalars(is_held_out: bool) -> Rows:
    """The set-up of a call that differs from the last only by numbers in `args`."""
    options = {"max_evals": 2000, "backend": "numba"}
    runs = [
        de.minimize(_shifted_rosenbrock, [(-5, 5)] * 5, args=(1.1 + n / 7, 90.5 + n), **options)
        for n in range(21)
    ]
    yield {"setup_seconds": statistics.median(each.compile_seconds for each in runs[1:])}


def _on_gpu(is_held_out: bool, name: str) -> dict[str, Any]:
    problem = _cases(is_held_out)[name]
    if de.explain(problem.func, problem.bounds, problem.args).path != "staged":
        return {"is_staged": False}
    try:
        result = _minimize(
            problem, backend="cupy", method="rand1bin", population=4096, max_evals=10 * 4096
        )
    except Exception as error:
        return {"is_staged": True, "error": str(error)}
    return {"is_staged": True, "value": result.value, "compile_seconds": result.compile_seconds}


def gpu(is_held_out: bool) -> Rows:
    """Ten generations of each. Its answer is checked against Python, as every compiled run's is."""
    rows = [each for each in _each(_on_gpu, is_held_out, 4, "cuda") if each["is_staged"]]
    errors = {each["name"]: each["error"] for each in rows if "error" in each}
    yield {
        "staged": len(rows),
        "ran": len(rows) - len(errors),
        "errors": errors,
        "is_met": not errors,
        "runs": rows,
    }


PARTS = {each.__name__: each for each in (staging, speed, calls, scalars, gpu)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="for the results, as JSON")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--held-out", action="store_true")
    arguments = parser.parse_args()
    files.check_writable(arguments.file)
    found: dict[str, Any] = {"machine": machine.describe()}
    for part in arguments.parts:
        (row,) = found[part] = list(PARTS[part](arguments.held_out))
        print(part, {name: each for name, each in row.items() if name != "runs"}, flush=True)
        files.write_atomically(arguments.file, json.dumps(found) + "\n")
