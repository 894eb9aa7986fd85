"""A new process that solves a small problem. Raise `version` whenever the work changes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import optidyno

from .tracking import Suite, joules, part, samples, skip_if, tracked, tracked_energy

_SCRIPTS = {
    "de.minimize": """
from optidyno import de
found = de.minimize(lambda x: 100 * (x[1] - x[0]**2)**2 + (1 - x[0])**2, [(-5, 5)] * 2, seed=1)
assert found.value < 1e-6
""",
    "de.fit": """
from optidyno import de
found = de.fit(lambda x, a, b: a * x**b, [1, 2, 3, 4], [2, 8, 18, 32], [(0, 9)] * 2, seed=1)
assert found.value < 1e-6
""",
    "boolgp.evolve": """
from optidyno import boolgp
assert boolgp.evolve(boolgp.multiplexer(11), seed=1).value == 0
""",
    "bayes.GPSampler": """
import optuna
from optidyno import bayes
study = optuna.create_study(sampler=bayes.GPSampler(seed=1))
study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=20)
assert study.best_value < 0.1
""",
    "nemo.tune": """
from optidyno import nemo
nemo.tune(nemo.problems.matmul(), prefer=[("time_ms", 0.2), "power_w"], max_evals=20, seed=1)
""",
}


class _NewProcess(Suite):
    """Each script checks its answer, and runs with no GPU."""

    version, params, param_names = "1", list(_SCRIPTS), ("function",)
    processes: int
    is_first: bool

    def setup(self, function: str) -> None:
        system, name = function.split(".")
        skip_if(None if hasattr(part(system), name) else f"this commit has no {function}")

    def warm_up(self, function: str) -> None:
        if not self.is_first:
            self.run(function)

    def run(self, function: str) -> float:
        path = [str(Path(optidyno.__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, path))}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode
        with tempfile.TemporaryDirectory() as empty:
            variables |= {"NUMBA_CACHE_DIR": empty} if self.is_first else {}
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, "-P", "-c", _SCRIPTS[function]],
                env=variables | {"CUDA_VISIBLE_DEVICES": ""},
                capture_output=True,
                check=True,
            )
            return time.perf_counter() - began

    @tracked("time", "seconds")
    def track_time(self, function: str) -> dict[str, Any]:
        self.warm_up(function)
        return samples(self.run(function) for _ in range(self.processes))

    @tracked_energy("cpu", "run")
    def track_cpu_energy(self, function: str) -> float:
        self.warm_up(function)
        return joules("cpu", lambda: self.run(function))


class WarmCache(_NewProcess):
    title, processes, is_first = "A new process on a small problem", 5, False


class FirstRun(_NewProcess):
    title, processes, is_first = "The first run after installing", 1, True
