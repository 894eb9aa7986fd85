"""Curve fitting with `de.fit`. Raise a class's `version` whenever its work changes."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from optidyno import de

from . import de_problems as problems
from .tracking import (
    Suite,
    joules,
    samples,
    skip_if,
    skip_unless_long,
    skip_without,
    tracked,
    tracked_energy,
)

TIMES, PIXELS = np.linspace(0, 4, 32), np.indices((7, 7), float)


def spot(xy: Any, height: Any, x0: Any, y0: Any, width: Any, base: Any) -> Any:
    return height * np.exp(-((xy[0] - x0) ** 2 + (xy[1] - y0) ** 2) / (2 * width**2)) + base


def decay(t: Any, height: Any, rate: Any, base: Any) -> Any:
    return height * np.exp(-rate * t) + base


def wave(t: Any, height: Any, rate: Any, frequency: Any, phase: Any) -> Any:
    return height * np.exp(-rate * t) * np.cos(frequency * t + phase)


MODELS = {  # the model, x, the bounds, the ranges of the true parameters, and the noise
    "spot": (
        spot,
        PIXELS,
        [(0, 500), (0, 6), (0, 6), (0.3, 3), (0, 50)],
        [(50, 300), (2, 4), (2, 4), (0.8, 1.6), (5, 30)],
        5,
    ),
    "decay": (decay, TIMES, [(0, 10), (0, 5), (-2, 2)], [(1, 8), (0.3, 3), (-1, 1)], 0.05),
    "wave": (
        wave,
        TIMES,
        [(0, 10), (0, 1), (0, 16), (-np.pi, np.pi)],
        [(1, 5), (0.05, 0.5), (1, 15), (-3, 3)],
        0.05,
    ),
}


def skip_without_fit(backend: str) -> None:
    skip_if(None if hasattr(de, "fit") else "this commit has no de.fit")
    skip_without("de", backend)


def seconds(work: Callable[[int], object], seed: int) -> float:
    """For the whole call, so with any upload."""
    began = time.perf_counter()
    work(seed)
    return time.perf_counter() - began


class _Simulated(Suite):
    """Noisy curves of one model, and the call that fits them."""

    version, seeds = "1", 5
    backend, threads = "numba", 1
    fits: int

    def simulate(self, name: str, x: Any = None) -> None:
        skip_without_fit(self.backend)
        self.model, usual_x, self.bounds, ranges, noise = MODELS[name]
        self.x, random = usual_x if x is None else x, np.random.default_rng(0)
        self.truth = random.uniform(*np.transpose(ranges), (self.fits, len(ranges)))
        columns = self.truth.T[..., None]
        exact = self.model(self.x, *(columns[..., None] if name == "spot" else columns))
        self.y = random.normal(exact, noise)
        self.squares = ((self.y - exact) ** 2).reshape(self.fits, -1).sum(axis=1)

    def run(self, seed: int, method: str = "auto") -> Any:
        start = np.mean(self.bounds, axis=1) if method == "lm" else None
        options = {"backend": self.backend, "threads": self.threads, "progress": False}
        return de.fit(
            self.model, self.x, self.y, self.bounds, p0=start, method=method, seed=seed, **options
        )


class _Stacks(_Simulated):
    """The default has no start, and `lm` begins in the middle of the box."""

    params, param_names = (list(MODELS), ["auto", "lm"]), ("model", "method")

    def setup(self, name: str, method: str) -> None:
        self.simulate(name)
        self.run(0, method)

    @tracked("time", "seconds/fit")
    def track_time(self, name: str, method: str) -> dict[str, Any]:
        taken = (seconds(lambda n: self.run(n, method), seed) for seed in range(self.seeds))
        return samples(each / self.fits for each in taken)

    @tracked("runs for each success", "runs/success")
    def track_runs_per_success(self, name: str, method: str) -> float:
        """A success is no worse than the true parameters."""
        return self.fits / (np.count_nonzero(self.run(0, method).value <= self.squares) or 0.5)

    def joules(self, counter: str, method: str) -> float:
        return joules(counter, lambda: self.run(0, method)) / self.fits


class CpuStacks(_Stacks):
    title, fits = "de.fit, 2,000 curves on one core", 2000

    @tracked("evaluations for a fit", "evaluations")
    def track_evaluations(self, name: str, method: str) -> float:
        return float(np.mean(self.run(0, method).evaluations))

    @tracked_energy("cpu", "fit")
    def track_cpu_energy(self, name: str, method: str) -> float:
        return self.joules("cpu", method)


class GpuStacks(_Stacks):
    title, fits = "de.fit, 100,000 curves on the GPU", 100_000
    device, backend, threads = "cuda", "cupy", None

    @tracked_energy("gpu", "fit")
    def track_gpu_energy(self, name: str, method: str) -> float:
        return self.joules("gpu", method)


class _OneCurve(_Simulated):
    """One decay, with no start."""

    fits, threads = 1, None
    rows: int

    def setup(self) -> None:
        self.simulate("decay", np.linspace(0, 4, self.rows))
        self.y = self.y[0]
        self.run(0)

    @tracked("time", "seconds/fit")
    def track_time(self) -> dict[str, Any]:
        return samples(seconds(self.run, seed) for seed in range(self.seeds))


class ShortCurve(_OneCurve):
    title, rows, seeds = "de.fit, one curve of 32 points", 32, 25


class CpuLongCurve(_OneCurve):
    title, rows, seeds = "de.fit, one curve of a million points on all cores", 1_000_000, 3

    @tracked_energy("cpu", "fit")
    def track_cpu_energy(self) -> float:
        return joules("cpu", lambda: self.run(0))


class GpuLongCurve(_OneCurve):
    title, rows = "de.fit, one curve of a million points on the GPU", 1_000_000
    device, backend = "cuda", "cupy"

    @tracked_energy("gpu", "fit")
    def track_gpu_energy(self) -> float:
        return joules("gpu", lambda: self.run(0))


class Intervals(_Simulated):
    """Chance alone leaves an error of about 0.003."""

    title, fits = "de.fit, 95% intervals on 10,000 decays", 10_000

    def setup(self) -> None:
        self.simulate("decay")

    @tracked("greatest distance of a parameter's coverage from 95%", "error")
    def track_error(self) -> float:
        """With a floor of 0.01, so that chance is not taken for a change."""
        lower, upper = self.run(0).interval(0.95)
        shares = np.mean((lower <= self.truth) & (self.truth <= upper), axis=0)
        return max(float(np.abs(shares - 0.95).max()), 0.01)


class Nist(Suite):
    """The eight hard fits, from bounds alone."""

    title = "de.fit on NIST's hard fits"
    version, names, seeds = "1", list(problems.NIST_MODELS), 5

    def setup(self) -> None:
        skip_without_fit("numba")
        skip_unless_long()
        folder = problems.nist_folder()
        skip_if(None if folder else "NIST's files were not found; set OPTIDYNO_DATA")
        self._fits = [problems.nist_fit(folder, name) for name in self.names]

    def _runs(self) -> list[tuple[problems.Fit, Any]]:
        return [
            (fit, de.fit(fit.model, fit.x, fit.y, fit.bounds, seed=seed, device="cpu"))
            for fit in self._fits
            for seed in range(self.seeds)
        ]

    @tracked("runs for each success", "runs/success")
    def track_runs_per_success(self) -> float:
        """A success has the certified sum of squares, and the certified deviations to 1%."""
        solved = [
            fit.is_solved_by(found.value) and np.allclose(found.stderr, fit.deviations, 0.01, 0)
            for fit, found in self._runs()
        ]
        return len(solved) / (sum(solved) or 0.5)

    @tracked("evaluations until it stops", "evaluations")
    def track_evaluations(self) -> float:
        return float(np.median([found.evaluations for _, found in self._runs()]))
