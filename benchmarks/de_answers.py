"""Differential evolution on real work. Raise a class's `version` whenever its work changes."""

import inspect
from typing import Any

import numpy as np

from optidyno import de

from . import de_problems as problems
from .de import rastrigin
from .tracking import (
    Suite,
    joules,
    samples,
    skip_if,
    skip_unless_long,
    skip_without,
    skip_without_modules,
    tracked,
    tracked_energy,
)

MISSED_FLOOR = 1e-3


def skip_without_many(backend: str) -> None:
    skip_if(None if hasattr(de, "minimize_many") else "this commit has no de.minimize_many")
    skip_without("de", backend)


class Bbob(Suite):
    """The error is the share of the 51 targets that are missed. Each sample is an instance."""

    title = "BBOB's 24 functions"
    version, functions, instances, timeout = "1", problems.BBOB_FUNCTIONS, 5, 3600
    per_variable = problems.BBOB_EVALUATIONS_PER_VARIABLE
    param_names = ("dim",)
    params = ([10, 20],)

    def setup(self, dim: int) -> None:
        skip_unless_long()
        skip_without_modules("ioh")

    def share(self, function: int, instance: int, dim: int) -> float:
        import ioh

        problem = ioh.get_problem(function, instance, dim)
        result = de.minimize(
            lambda rows: problem(rows.tolist()),
            [(-5, 5)] * dim,
            vectorized=True,
            max_evals=self.per_variable * dim,
            target=problem.optimum.y + 0.9 * problems.BBOB_TARGETS[-1],
            backend="numpy",
            seed=instance,
        )
        return problems.bbob_share(result.value - problem.optimum.y)

    @tracked("share of targets missed", "error")
    def track_error(self, dim: int) -> dict[str, Any]:
        shares = (
            np.mean([self.share(each, instance, dim) for each in self.functions])
            for instance in range(1, self.instances + 1)
        )
        return samples(max(1 - float(share), MISSED_FLOOR) for share in shares)


class Nist(Suite):
    """The eight hard fits, with every argument at its default."""

    title = "NIST's hard fits"
    version, names, seeds = "1", list(problems.NIST_MODELS), 5

    def setup(self) -> None:
        skip_unless_long()
        folder = problems.nist_folder()
        skip_if(None if folder else "NIST's files were not found; set OPTIDYNO_DATA")
        self._fits = [problems.nist_fit(folder, name) for name in self.names]

    @tracked("runs for each success", "runs/success")
    def track_runs_per_success(self) -> float:
        """With no success at all, it counts half of one."""
        solved = [
            fit.is_solved_by(de.minimize(fit.residual, fit.bounds, seed=seed).value)
            for fit in self._fits
            for seed in range(self.seeds)
        ]
        return len(solved) / (sum(solved) or 0.5)


class Valley(Suite):
    """With no local search, so the default must learn the covariance. Each sample is a seed."""

    title = "A rotated valley with no local search, 10 variables"
    version, device, dim, max_evals, seeds = "1", "cpu", 10, 100_000, 31

    def setup(self) -> None:
        has_option = "polish" in inspect.signature(de.minimize).parameters
        skip_if(None if has_option else "this commit's minimize takes no polish")
        skip_without("de", "numba")
        self._valley = problems.rotated_valley(self.dim)
        self.run(0)

    def run(self, seed: int, target: float | None = None) -> Any:
        options = {"max_evals": self.max_evals, "polish": False, "backend": "numba", "threads": 1}
        return de.minimize(self._valley, [(-5, 5)] * self.dim, target=target, seed=seed, **options)

    @tracked("evaluations to reach 10⁻⁸", "evaluations")
    def track_evaluations(self) -> dict[str, Any]:
        return samples(self.run(seed, 1e-8).evaluations for seed in range(self.seeds))

    @tracked("time", "seconds/evaluation")
    def track_time(self) -> dict[str, Any]:
        return samples(each.seconds / each.evaluations for each in map(self.run, range(5)))

    @tracked_energy("cpu", "evaluation")
    def track_cpu_energy(self) -> float:
        return float(joules("cpu", lambda: self.run(0)) / self.run(0).evaluations)


class LongPolish(Suite):
    """Most of the evaluations are a polish's, with derivatives. Each sample is a seed."""

    title = "Rosenbrock's valley to 10⁻¹⁰, 60 variables"
    version, device, dim, max_evals, seeds = "1", "cpu", 60, 1_000_000, 15

    def setup(self) -> None:
        skip_without("de", "numba")
        self.run(0)

    def run(self, seed: int) -> Any:
        problem, options = de.problems.rosenbrock, {"backend": "numba", "threads": 1, "seed": seed}
        limits = {"max_evals": self.max_evals, "target": 1e-10}
        return de.minimize(problem, problem.bounds(self.dim), **options, **limits)

    @tracked("evaluations", "evaluations")
    def track_evaluations(self) -> dict[str, Any]:
        return samples(self.run(seed).evaluations for seed in range(self.seeds))

    @tracked("time", "seconds/run")
    def track_time(self) -> dict[str, Any]:
        return samples(self.run(seed).seconds for seed in range(5))

    @tracked_energy("cpu", "run")
    def track_cpu_energy(self) -> float:
        return joules("cpu", lambda: self.run(0))


class NoBudget(Suite):
    """A decay with its rate in (0, `rate`). With a million, most of the box is a plateau."""

    title = "A curve fit with no budget"
    version, seeds = "1", 15
    param_names = ("rate",)
    params = ([5, 1_000_000],)

    def setup(self, rate: int) -> None:
        skip_without("de", "numba")
        (self._curve,), (self._noise,) = problems.decay_curves(1)

    def _results(self, rate: int) -> list[Any]:
        bounds = [problems.DECAY_BOUNDS[0], (0, rate), problems.DECAY_BOUNDS[2]]
        options = {"args": (self._curve,), "backend": "numba"}
        return [
            de.minimize(problems.decay_residual, bounds, seed=seed, **options)
            for seed in range(self.seeds)
        ]

    @tracked("evaluations until it stops", "evaluations")
    def track_evaluations(self, rate: int) -> dict[str, Any]:
        return samples(each.evaluations for each in self._results(rate))

    @tracked("runs for each success", "runs/success")
    def track_runs_per_success(self, rate: int) -> float:
        return self.seeds / (sum(each.value <= self._noise for each in self._results(rate)) or 0.5)


class Cluster(Suite):
    """The time to the 13-atom cluster's least energy. A miss counts as the whole limit."""

    title = "13-atom cluster"
    version, device, seeds, seconds = "1", None, 5, 10
    param_names = ("backend",)
    params = (["numba", "cupy"],)

    def setup(self, backend: str) -> None:
        skip_unless_long()
        skip_without("de", backend)

    def run(self, backend: str, seed: int) -> Any:
        options = {"target": problems.CLUSTER_TARGET, "max_seconds": self.seconds, "seed": seed}
        return de.minimize(
            problems.cluster_energy, problems.CLUSTER_BOUNDS, backend=backend, **options
        )

    @tracked("time", "seconds/run")
    def track_time(self, backend: str) -> dict[str, Any]:
        return samples(self.run(backend, seed).seconds for seed in range(self.seeds))


class GpuManyRuns(Suite):
    """4,096 runs of 256 × 30 Rastrigin under rand/1/bin, in float32."""

    title = "4,096 runs at once, GPU"
    version, device, runs, generations, seeds = "1", "cuda", 4096, 1000, 5
    param_names = ("backend",)
    params = (["cupy", "pycuda"],)

    def setup(self, backend: str) -> None:
        skip_without_many(backend)
        self.run(backend, 0)

    def run(self, backend: str, seed: int) -> Any:
        options = {"method": "rand1bin", "mutation": 0.5, "recombination": 0.9, "dtype": "float32"}
        size = {"runs": self.runs, "population": 256, "max_evals": 256 * self.generations}
        bounds, first = [(-5.12, 5.12)] * 30, seed * self.runs
        return de.minimize_many(rastrigin, bounds, seed=first, backend=backend, **options, **size)

    @tracked("time", "seconds/evaluation")
    def track_time(self, backend: str) -> dict[str, Any]:
        results = (self.run(backend, seed) for seed in range(self.seeds))
        return samples(each.seconds / each.evaluations.sum() for each in results)

    @tracked_energy("gpu", "evaluation")
    def track_gpu_energy(self, backend: str) -> float:
        used = joules("gpu", lambda: self.run(backend, 0))
        return float(used / self.run(backend, 0).evaluations.sum())


class _Fits(Suite):
    """Three parameters to 32 points, with every argument at its default."""

    version, seeds = "1", 3
    param_names = ("backend",)
    fits: int

    def setup(self, backend: str) -> None:
        skip_without_many(backend)
        self.curves, self.noise = problems.decay_curves(self.fits)

    def run(self, backend: str, seed: int) -> Any:
        options = {"data": self.curves, "seed": seed * self.fits, "backend": backend}
        return de.minimize_many(problems.decay_residual, problems.DECAY_BOUNDS, **options)

    @tracked("time", "seconds/fit")
    def track_time(self, backend: str) -> dict[str, Any]:
        return samples(self.run(backend, seed).seconds / self.fits for seed in range(self.seeds))

    @tracked("runs for each success", "runs/success")
    def track_runs_per_success(self, backend: str) -> float:
        return self.fits / (np.count_nonzero(self.run(backend, 0).value <= self.noise) or 0.5)

    @tracked("evaluations until it stops", "evaluations")
    def track_evaluations(self, backend: str) -> float:
        return float(self.run(backend, 0).evaluations.mean())


class CpuFits(_Fits):
    title = "100 curve fits, CPU"
    params = (["numba"],)
    device, fits = "cpu", 100


class GpuFits(_Fits):
    title = "100,000 curve fits, GPU"
    params = (["cupy"],)
    device, fits = "cuda", 100_000


class _OwnBoxes(_Fits):
    """Each curve suggests its own box and start. The rate is on a log scale."""

    def setup(self, backend: str) -> None:
        super().setup(backend)
        has_boxes = "polish" in inspect.signature(de.minimize_many).parameters
        skip_if(None if has_boxes else "this commit's minimize_many has one box for all")

    def run(self, backend: str, seed: int) -> Any:
        first, last = self.curves[:, 0], self.curves[:, -1]
        bounds = [(0, 2 * (first - last) + 1), (0.01, 100, "log"), (last - 4, last + 1)]
        x0 = np.column_stack([first - last, np.ones_like(last), last])[:, None]
        options = {"data": self.curves, "x0": x0, "seed": seed * self.fits, "backend": backend}
        return de.minimize_many(problems.decay_residual, bounds, **options)


class CpuOwnBoxes(_OwnBoxes):
    title = "1,000 curve fits, each in its own box, CPU"
    params = (["numba"],)
    device, fits = "cpu", 1000

    @tracked_energy("cpu", "fit")
    def track_cpu_energy(self, backend: str) -> float:
        return joules("cpu", lambda: self.run(backend, 0)) / self.fits


class GpuOwnBoxes(_OwnBoxes):
    title = "100,000 curve fits, each in its own box, GPU"
    params = (["cupy"],)
    device, fits = "cuda", 100_000

    @tracked_energy("gpu", "fit")
    def track_gpu_energy(self, backend: str) -> float:
        return joules("gpu", lambda: self.run(backend, 0)) / self.fits
