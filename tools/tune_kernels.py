"""Tunes optidyno's own GPU kernels with `nemo`, for time and then energy.

    python -m tools.tune_kernels de|boolgp FILE

One setting serves every problem, so a configuration is measured on a mix of them, and its answers
are checked against the present defaults'. What it chooses goes in that system's `Tuning`.
"""

import argparse
import statistics
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from optidyno import boolgp, de, meter, nemo
from optidyno.boolgp.backends.cuda import layout as gpu_layout
from optidyno.core import files
from optidyno.de.backends.cuda import layout as fused_layout

Work = Callable[[], tuple[float, object]]
"""Gives its seconds, and its answer."""

PREFER = [("time", 0.02), "energy"]


def _evolve_vectors(population: int, dim: int, dtype: str, generations: int) -> tuple[float, float]:
    problem, size = de.problems.rastrigin, {"population": population, "dtype": dtype}
    options = {"max_evals": population * generations, "method": "rand1bin", "backend": "cupy"}
    result = de.minimize(problem, problem.bounds(dim), seed=1, **size, **options)
    return result.seconds, result.value


def _evolve_programs(inputs: int, generations: int) -> tuple[float, int]:
    options = {"max_generations": generations, "shrink": 0, "progress": False, "backend": "cupy"}
    result = boolgp.evolve(boolgp.multiplexer(inputs), seed=1, **options)
    return result.seconds, result.operations


SYSTEMS: dict[str, tuple[Any, dict[str, list[int]], list[Work]]] = {
    "de": (
        fused_layout,
        {
            "threads": [128, 256, 512],
            "tile_kib": [5, 10, 20, 40],
            "blocks_at_once": [1, 2, 4, 8],
            "unroll": [1, 2, 4],
        },
        [
            partial(_evolve_vectors, 2**20, 128, "float32", 100),
            partial(_evolve_vectors, 2**18, 128, "float64", 200),
            partial(_evolve_vectors, 2**20, 30, "float64", 200),
        ],
    ),
    "boolgp": (
        gpu_layout,
        {
            "most_words": [2, 4, 8],
            "enough_warps": [4, 7, 10, 16, 24],
            "most_warps": [8, 12, 16, 24, 32],
            "most_held": [7, 9, 12, 16],
            "spare_registers": [16, 24],
            "idle_turns": [0, 1, 4],
        },
        [partial(_evolve_programs, 20, 200), partial(_evolve_programs, 37, 150)],
    ),
}


def tune(system: str, max_evals: int, max_seconds: float | None) -> nemo.Result:
    layout, space, works = SYSTEMS[system]
    expected = [work()[1] for work in works]

    def run() -> float:
        seconds, answers = zip(*(work() for work in works), strict=True)
        if list(answers) != expected:
            raise nemo.WrongOutput(f"it gave {answers} for {expected}")
        return sum(seconds)

    def objective(config: dict[str, int]) -> dict[str, float | None]:
        times: list[float] = []
        with mock.patch.object(layout, "TUNING", layout.Tuning(**config)):
            run()  # compiles
            reading = meter.measure(lambda: times.append(run()), seconds=0.9, idle=False)
        return {"time": statistics.median(times), "energy": reading.gpu.joules}

    return nemo.tune(
        objective,
        space,
        prefer=PREFER,
        start=asdict(layout.TUNING),
        max_evals=max_evals,
        max_seconds=max_seconds,
        noisy=True,
        repeats=3,
        seed=1,
        callback=print,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", choices=SYSTEMS)
    parser.add_argument("file", type=Path, help="for the result, as JSON")
    parser.add_argument("--max-evals", type=int, default=24)
    parser.add_argument("--max-seconds", type=float)
    arguments = parser.parse_args()
    files.check_writable(arguments.file)
    result = tune(arguments.system, arguments.max_evals, arguments.max_seconds)
    files.write_atomically(arguments.file, result.to_json())
    print(result.explain(), *result.notes, sep="\n")
