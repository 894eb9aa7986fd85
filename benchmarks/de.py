"""Differential evolution. Raise a class's `version` whenever its work changes."""

import inspect
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import optidyno
from optidyno import de

from .tracking import (
    ERROR_FLOOR,
    Suite,
    and_new,
    joules,
    meter,
    samples,
    skip_if,
    skip_without,
    tracked,
    tracked_energy,
    tracked_gpu_memory,
)


def rastrigin(x: Any) -> float:
    """As a user would write it, and out of the package's reach."""
    total = 10.0 * len(x)
    for value in x:
        total += value * value - 10 * math.cos(2 * math.pi * value)
    return total


def rastrigin_of_rows(x: Any) -> Any:
    """For the backends that call Python."""
    angles = 2 * math.pi * x
    cosines = np.cos(angles) if isinstance(x, np.ndarray) else angles.cos()
    return 10.0 * x.shape[1] + (x * x - 10 * cosines).sum(1)


class _Rastrigin(Suite):
    """rand/1/bin for a fixed number of generations."""

    param_names = ("backend",)
    dtype: str
    population: int
    dim: int
    generations: int
    seeds: int

    def setup(self, backend: str) -> None:
        skip_without("de", backend)
        try:
            self._run(backend, generations=2)
        except optidyno.BackendUnavailable as reason:
            if backend != "torch":  # which is present without a GPU too
                raise
            skip_if(str(reason))

    def _run(self, backend: str, seed: int = 0, generations: int | None = None) -> Any:
        calls_python = backend in ("numpy", "torch")
        return de.minimize(
            rastrigin_of_rows if calls_python else rastrigin,
            [(-5.12, 5.12)] * self.dim,
            vectorized=calls_python,
            method="rand1bin",
            mutation=0.5,
            recombination=0.9,
            population=self.population,
            max_evals=self.population * (generations or self.generations),
            dtype=self.dtype,
            backend=backend,
            device=self.device,
            threads=1,
            seed=seed,
        )

    def _joules(self, backend: str, counter: str) -> float:
        return joules(counter, lambda: self._run(backend)) / (self.population * self.generations)

    @tracked("time", "seconds/evaluation")
    def track_time(self, backend: str) -> dict[str, Any]:
        results = [self._run(backend, seed) for seed in range(self.seeds)]
        return samples(result.seconds / result.evaluations for result in results)

    @tracked("error", "error")
    def track_error(self, backend: str) -> dict[str, Any]:
        return samples(
            max(self._run(backend, seed).value, ERROR_FLOOR) for seed in range(self.seeds)
        )


class _OnCpu(_Rastrigin):
    params = (and_new("de", "cpu", "numpy", "numba", "torch"),)
    device, dtype, dim, seeds = "cpu", "float64", 30, 11

    def setup_cache(self) -> None:
        """Fills Numba's disk cache, so that no benchmark's peak memory includes compiling."""
        de.minimize(rastrigin, [(-1, 1)], max_evals=100, backend="numba")

    @tracked_energy("cpu", "evaluation")
    def track_cpu_energy(self, backend: str) -> float:
        return self._joules(backend, "cpu")

    @tracked("peak memory", "bytes")
    def peakmem_process(self, backend: str) -> None:
        self._run(backend)


class _OnGpu(_Rastrigin):
    params = (and_new("de", "cuda", "torch", "pycuda-stepwise", "cupy", "pycuda"),)
    device, dtype = "cuda", "float32"

    @tracked_energy("gpu", "evaluation")
    def track_gpu_energy(self, backend: str) -> float:
        return self._joules(backend, "gpu")

    @tracked_gpu_memory
    def track_gpu_memory(self, backend: str) -> int | None:
        return meter.gpu_memory(lambda: self._run(backend)).peak


class Cpu256(_OnCpu):
    title = "Rastrigin 256 × 30, one core"
    version, population, generations = "1", 256, 500


class Cpu4096(_OnCpu):
    title = "Rastrigin 4,096 × 30, one core"
    version, population, generations = "1", 4096, 30


class GpuSmall(_OnGpu):
    title = "Rastrigin 256 × 30, GPU"
    version, population, dim, generations, seeds = "1", 256, 30, 2000, 7


class GpuLarge(_OnGpu):
    title = "Rastrigin 2²⁰ × 128, GPU"
    version, population, dim, generations, seeds = "1", 2**20, 128, 50, 5


class GpuSmallFloat64(GpuSmall):
    title = "Rastrigin 256 × 30, GPU, float64"
    params = (["cupy"],)
    dtype = "float64"


class GpuLargeFloat64(GpuLarge):
    title = "Rastrigin 2²⁰ × 128, GPU, float64"
    params = (["cupy"],)
    dtype = "float64"


PROBLEMS = ["sphere", "rosenbrock", "rastrigin", "schwefel", "ackley", "griewank"]


class _DefaultMethod(Suite):
    """Each sample is a seed."""

    param_names = ("problem",)
    params = (PROBLEMS,)
    dim: int
    max_evals: int
    seeds: int
    polish: bool

    def _results(self, name: str, **options: Any) -> Iterator[Any]:
        problem = getattr(de.problems, name)  # whose minimum is 0
        options |= {"max_evals": self.max_evals, "backend": "numba"}
        if not self.polish:
            options["polish"] = False
        for seed in range(self.seeds):
            yield de.minimize(problem, problem.bounds(self.dim), seed=seed, **options)

    @tracked("error", "error")
    def track_error(self, name: str) -> dict[str, Any]:
        return samples(max(each.value, ERROR_FLOOR) for each in self._results(name))


class Defaults(_DefaultMethod):
    """The budget is ample, so the error is at its floor, and it is the effort that can move."""

    title = "The default method, 10 variables"
    version, dim, max_evals, seeds, polish = "1", 10, 100_000, 31, True

    @tracked("evaluations to reach 10⁻⁸", "evaluations")
    def track_evaluations(self, name: str) -> dict[str, Any]:
        """A miss counts as the whole budget."""
        results = self._results(name, target=1e-8)
        return samples(n.evaluations if n.stop == "target" else self.max_evals for n in results)


class Unpolished(_DefaultMethod):
    """The population alone, stopped long before it converges, so that any worse step shows."""

    title = "The default method with no local search, 30 variables"
    version, dim, max_evals, seeds, polish = "1", 30, 10_000, 80, False

    def setup(self, name: str) -> None:
        has_option = "polish" in inspect.signature(de.minimize).parameters
        skip_if(None if has_option else "this commit's minimize takes no polish")
