"""A whole script that solves a small problem: a new process, with its imports and compiling.

The problem is a preamble of Python. A contender gives the rest of the script, which sets `x`.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import BadAnswer
from optidyno.harness.compare.workload import Goal, Request, Run, Workload, timed

SECONDS = "process_seconds"
SCIPY, CURVE_FIT, GP = "scipy", "scipy curve_fit", "optuna GPSampler"

_VALLEY = """
bounds = [(-5, 5), (-5, 5)]
def func(x):
    return 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2
"""
_BOWL = """
bounds, trials = [(-5, 5), (-5, 5)], 20
def func(x):
    return (x[0] - 2) ** 2 + (x[1] + 1) ** 2
"""
_DECAY = """
import numpy as np
def model(t, height, rate, base):
    return height * np.exp(-rate * t) + base
bounds, times = [(0, 10), (0, 5), (-2, 2)], np.linspace(0, 4, 32)
y = model(times, 3, 1.2, 0.5)
def func(x):
    return np.sum((y - model(times, *x)) ** 2)
"""
_MULTIPLEXER = "inputs = 11"
_WARM_RUNS, _FIRST_RUNS = 15, 5
_WARM_LIMIT, _FIRST_LIMIT = 1.2, 3


class _Problem(NamedTuple):
    name: str
    task: str
    preamble: str
    peer: str | None
    figure: str
    """The key of the answer's figure."""
    score: str = "func(x)"


_PROBLEMS = (
    _Problem("a function of 2 variables", "de.script", _VALLEY, SCIPY, "error"),
    _Problem("one decay", "de.fit_script", _DECAY, CURVE_FIT, "error"),
    _Problem("a study of 20 trials", "bayes.script", _BOWL, GP, "regret"),
    _Problem("mux11", "boolgp.script", _MULTIPLEXER, None, "gates", "x.gate_count"),
)


def _run(script: str, cache: str) -> Any:
    variables = os.environ | {"NUMBA_CACHE_DIR": cache}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode
    ended = subprocess.run(
        [sys.executable, "-P", "-c", script], env=variables, capture_output=True, text=True
    )
    if ended.returncode:
        raise BadAnswer(f"its script failed: {''.join(ended.stderr.splitlines()[-1:])}")
    return json.loads(ended.stdout.splitlines()[-1])


def _measure(problem: _Problem, is_first: bool, contender: Contender, seed: int) -> list[Run]:
    """A first run has an empty cache of compiled code. A warm one has what earlier runs left."""
    solving = contender(preamble=problem.preamble, seed=seed)
    script = f"{problem.preamble}\n{solving}\nprint(float({problem.score}))"
    with tempfile.TemporaryDirectory() as folder:

        def run(cache: object) -> Callable[[], Any]:
            return partial(_run, script, os.path.join(folder, str(cache)))

        run("warm")()  # which also brings the libraries into memory
        caches = range(_FIRST_RUNS) if is_first else ["warm"] * _WARM_RUNS
        timings = [timed(run(each)) for each in caches]
    return [{SECONDS: seconds, problem.figure: score} for seconds, score in timings]


def plan(request: Request) -> Iterator[Workload]:
    """For every system. `--quick` has none, since one first run can take seconds."""
    for problem in _PROBLEMS * (not request.is_quick):
        for is_first, limit in ((False, _WARM_LIMIT), (True, _FIRST_LIMIT)):
            least = 1 / limit
            goal = Goal(f"speed ≥ {least:.2f}× {problem.peer}", SECONDS, least, peer=problem.peer)
            yield Workload(
                f"new process, {'first run' if is_first else 'warm cache'}: {problem.name}",
                (problem.task,),
                partial(_measure, problem, is_first),
                [1],
                is_timed=True,
                goals=[goal] * bool(problem.peer),
            )
