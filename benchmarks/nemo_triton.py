"""Tuning Triton kernels, and priors. Raise a class's `version` whenever its work changes."""

import math
import tempfile
import time
from itertools import product
from typing import Any

from .tracking import (
    Suite,
    joules,
    meter,
    part,
    samples,
    skip_if,
    skip_without,
    skip_without_modules,
    tracked,
    tracked_energy,
)

nemo = part("nemo")

RESOLUTION = 0.005
"""The least error that counts, since the tables' times are no more exact than this."""


def skip_without_autotune() -> None:
    skip_if(None if hasattr(nemo, "autotune") else "this commit has no nemo.autotune")


class Tables(Suite):
    """Each further shape of a recorded kernel: 30 evaluations, or 10 with the first as prior."""

    title = "Triton's tables"
    version, seeds, budget = "1", 4, 30
    param_names = ("kernel", "prior")
    params = (["matmul", "attention"], ["none", "first shape"])

    def setup(self, kernel: str, prior: str) -> None:
        skip_without_autotune()
        first, *self._tables = nemo.problems.triton(kernel).values()
        has_prior = prior != "none"
        self._options = {"prefer": "time_ms", "prior": first if has_prior else None}
        self._options["max_evals"] = max(self.budget // 3, 4) if has_prior else self.budget

    def _values(self, seed: int) -> list[float]:
        return [nemo.tune(each, seed=seed, **self._options).value for each in self._tables]

    @tracked("answer's distance from the best", "error")
    def track_error(self, kernel: str, prior: str) -> dict[str, Any]:
        """Each sample is a seed's mean over the shapes."""
        bests = [nemo.tune(n, prefer="time_ms", backend="exhaustive").value for n in self._tables]

        def error(seed: int) -> float:
            gaps = (math.log(a / b) for a, b in zip(self._values(seed), bests, strict=True))
            return max(sum(gaps) / len(bests), RESOLUTION)

        return samples(map(error, range(self.seeds)))

    @tracked("time", "seconds/evaluation")
    def track_time(self, kernel: str, prior: str) -> float:
        self._values(0)
        started = time.perf_counter()
        evaluations = len(self._values(1)) * self._options["max_evals"]
        return (time.perf_counter() - started) / evaluations

    @tracked_energy("cpu", "run")
    def track_cpu_energy(self, kernel: str, prior: str) -> float:
        return joules("cpu", lambda: self._values(0)) / len(self._tables)


def transposition() -> Any:
    """A new kernel, with nothing compiled."""
    import triton
    import triton.language as tl

    @triton.jit
    def transpose(
        out: tl.tensor, x: tl.tensor, n: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr
    ) -> None:
        rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
        columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
        tl.store(out + columns * n + rows, tl.load(x + rows * n + columns))

    return transpose


class GpuAutotune(Suite):
    """A transposition of 100 configurations, from a cold cache, with its output checked."""

    title = "Tuning a Triton kernel, GPU"
    version, device, budget, size = "1", "cuda", 24, 4096

    def setup(self) -> None:
        skip_without_autotune()
        skip_without("de", "cupy")
        skip_without_modules("triton", "torch")
        import torch

        self._x = torch.rand(self.size, self.size, device="cuda")
        self._out, self._wait = torch.empty_like(self._x), torch.cuda.synchronize
        sizes = [8, 16, 32, 64, 128]
        self._space = {"ROWS": sizes, "COLUMNS": sizes, "num_warps": [2, 4, 8, 16]}

    def _launch(self, kernel: Any, **config: int) -> None:
        def grid(meta: dict[str, int]) -> tuple[int, int]:
            return self.size // meta["ROWS"], self.size // meta["COLUMNS"]

        kernel[grid](self._out, self._x, self.size, **config)

    def _tuned(self) -> Any:
        import triton

        options = {"max_evals": self.budget, "seed": 1, "reference": lambda n: {"out": n["x"].T}}
        with tempfile.TemporaryDirectory() as folder, triton.knobs.cache.scope():
            triton.knobs.cache.dir = folder
            tuner = nemo.autotune(space=self._space, key=["n"], cache=folder, **options)
            self._launch(kernel := tuner(transposition()))
            self._wait()
        return kernel

    @tracked("time", "seconds/run")
    def track_time(self) -> float:
        started = time.perf_counter()
        self._tuned()
        return time.perf_counter() - started

    @tracked_energy("gpu", "run")
    def track_gpu_energy(self) -> float:
        with meter.Meter() as block:
            self._tuned()
        return float(block.gpu.joules)

    @tracked("answer's distance from the best", "error")
    def track_error(self) -> float:
        """Against the square tiles, each timed by Triton."""
        from triton.testing import do_bench

        def milliseconds(config: dict[str, int]) -> float:
            return float(do_bench(lambda: self._launch(kernel.fn, **config), 5, 20))

        kernel = self._tuned()
        squares = product([32, 64, 128], [4, 8])
        best = min(milliseconds({"ROWS": n, "COLUMNS": n, "num_warps": w}) for n, w in squares)
        return max(math.log(milliseconds(kernel.best_config.all_kwargs()) / best), RESOLUTION)
