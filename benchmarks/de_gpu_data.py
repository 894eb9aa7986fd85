"""Objectives whose data is on the GPU already. Raise `version` whenever the work changes."""

import importlib
from typing import Any

import numpy as np

from optidyno import de

from .tracking import (
    Suite,
    joules,
    samples,
    skip_if,
    skip_without,
    skip_without_modules,
    tracked,
    tracked_energy,
)


def squared_error(b: Any, inputs: Any, outputs: Any) -> Any:
    return ((inputs @ b - outputs) ** 2).mean()


class GpuData(Suite):
    """A linear fit to 50,000 × 20, whose least error is known."""

    title = "Data on the GPU"
    version, device, rows, dim, max_evals, seeds = "1", "cuda", 50_000, 20, 50_000, 3
    param_names = ("library",)
    params = (["cupy", "torch"],)

    def setup(self, library: str) -> None:
        skip_without("de", "cupy")
        skip_without_modules(library)
        module, rng = importlib.import_module(library), np.random.default_rng(0)
        skip_if("torch has no CUDA" if library == "torch" and not module.version.cuda else None)
        inputs = rng.normal(size=(self.rows, self.dim))
        outputs = inputs @ np.linspace(-1, 1, self.dim) + rng.normal(size=self.rows)
        self.least = np.linalg.lstsq(inputs, outputs)[1][0] / self.rows
        where = {"device": "cuda"} if library == "torch" else {}
        self.args = tuple(module.asarray(each, **where) for each in (inputs, outputs))
        self.bounds = [(-5, 5)] * self.dim
        is_taken = (
            hasattr(de, "explain") and de.explain(squared_error, self.bounds, self.args).on_gpu
        )
        skip_if(None if is_taken else "this commit takes no data on the GPU")
        self.run(0)

    def run(self, seed: int, **options: Any) -> Any:
        options = {"args": self.args, "max_evals": self.max_evals, "seed": seed} | options
        return de.minimize(squared_error, self.bounds, **options)

    @tracked("time", "seconds/evaluation")
    def track_time(self, library: str) -> dict[str, Any]:
        return samples(each.seconds / each.evaluations for each in map(self.run, range(self.seeds)))

    @tracked_energy("gpu", "evaluation")
    def track_gpu_energy(self, library: str) -> float:
        return float(joules("gpu", lambda: self.run(0)) / self.run(0).evaluations)

    @tracked("evaluations to the least error", "evaluations")
    def track_evaluations(self, library: str) -> dict[str, Any]:
        target = self.least * (1 + 1e-6)
        return samples(self.run(seed, target=target).evaluations for seed in range(self.seeds))
