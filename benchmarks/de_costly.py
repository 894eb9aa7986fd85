"""DE on costly objectives. Raise a class's `version` whenever its work changes."""

import math
from functools import cache
from typing import Any

import numpy as np

from optidyno import de

from .de import rastrigin
from .tracking import Suite, joules, samples, skip_if, skip_without, tracked, tracked_energy


def two_peaks(p: Any, t: Any, y: Any) -> Any:
    first = p[0] * np.exp(-0.5 * ((t - p[1]) / p[2]) ** 2)
    return np.sum((first + p[3] * np.exp(-0.5 * ((t - p[4]) / p[5]) ** 2) - y) ** 2)


def sigmoid_loss(b: Any, rows: Any, signs: Any) -> Any:
    return np.mean(1 / (1 + np.exp(signs * (rows @ b))))


def lennard_jones(x: Any, i: Any, j: Any) -> Any:
    """Above the least energy known for 75 atoms."""
    atoms = x.reshape(-1, 3)
    sixths = 1 / ((atoms[i] - atoms[j]) ** 2).sum(1) ** 3
    return 4 * np.sum(sixths * sixths - sixths) + 397.492331


def damped_wave(p: Any, t: Any, y: Any) -> Any:
    return np.sum(np.abs(p[0] * np.exp(-p[1] * t) * np.cos(p[2] * t + p[3]) - y))


def epidemic(p: Any, seen: Any) -> Any:
    """One step after another, so no part of it can be split."""
    well, ill, misses = 0.99, 0.01, 0.0
    for count in seen:
        caught = 0.01 * p[0] * well * ill
        well, ill = well - caught, ill + caught - 0.01 * p[1] * ill
        misses += (ill - count) ** 2
    return misses


def diffusion(p: Any, start: Any) -> Any:
    heat = start.copy()
    for _ in range(20):
        heat[1:-1] += p[0] * (heat[2:] - 2 * heat[1:-1] + heat[:-2]) - p[1] * heat[1:-1]
    return np.sum((heat - 0.8 * start) ** 2)


@cache
def problem(name: str) -> dict[str, Any]:
    """The objective, its bounds and its args, and any other settings."""
    random = np.random.default_rng(0)
    t, rows = np.linspace(0, 10, 200_000), random.normal(size=(50_000, 20))
    y = 3 * np.exp(-0.5 * ((t - 3) / 0.4) ** 2) + 2 * np.exp(-0.5 * ((t - 7) / 0.8) ** 2)
    y += random.normal(0, 0.1, len(t))
    signs = np.sign(rows @ random.normal(size=20) + random.normal(size=len(rows)))
    wave, classic = [(0, 5), (0, 2), (0, 9), (-4, 4)], {"method": "rand1bin"}
    func, bounds, args, *settings = {
        "peaks": (two_peaks, [(0, 10), (0, 10), (0.05, 5)] * 2, (t, y)),
        "sigmoid": (sigmoid_loss, [(-5, 5)] * 20, (rows, signs)),
        "cluster": (lennard_jones, [(-2.5, 2.5)] * 225, np.triu_indices(75, 1)),
        "wave, 500": (damped_wave, wave, (t[::400], y[::400])),
        "wave, 5,000": (damped_wave, wave, (t[::40], y[::40])),
        "wave, 50,000": (damped_wave, wave, (t[::4], y[::4])),
        "wave, 5,000, classic": (damped_wave, wave, (t[::40], y[::40]), classic),
        "diffusion": (diffusion, [(0, 0.4), (0, 0.1)], (y[::10].copy(),)),
        "epidemic": (epidemic, [(0, 5)] * 2, (y[::40] / 10,)),
        "epidemic, 8,192 members": (epidemic, [(0, 5)] * 2, (y[::40] / 10,), {"population": 8192}),
        "rastrigin": (rastrigin, [(-5, 5)] * 30, ()),
        "rastrigin, classic": (rastrigin, [(-5, 5)] * 30, (), classic | {"population": 256}),
    }[name]
    return {"func": func, "bounds": bounds, "args": args, **(settings[0] if settings else {})}


class _Costly(Suite):
    """The default search, for a fixed number of evaluations."""

    version = "1"
    params, param_names = (["peaks", "sigmoid", "cluster"],), ("objective",)
    backend, threads = "numba", None
    budgets: tuple[int, ...]
    max_evals, seeds, seconds = math.inf, 3, 0.2

    def setup(self, name: str) -> None:
        skip_without("de", self.backend)
        # An earlier release would take hours on a GPU.
        skip_if(None if self._seconds(name) < 60 else "a run would take minutes at this commit")

    def _seconds(self, name: str) -> float:
        trial = self._run(name, 0, max_seconds=self.seconds)
        return float(trial.seconds / trial.evaluations * self._budget(name))

    def _budget(self, name: str) -> int:
        return int(min(self.budgets[self.params[0].index(name)], self.max_evals))

    def _run(self, name: str, seed: int, **limits: Any) -> Any:
        options = {"backend": self.backend, "threads": self.threads, "seed": seed}
        return de.minimize(**problem(name), max_evals=self._budget(name), **options, **limits)

    def _results(self, name: str) -> list[Any]:
        return [self._run(name, seed) for seed in range(self.seeds)]

    @tracked("time", "seconds/evaluation")
    def track_time(self, name: str) -> dict[str, Any]:
        return samples(each.seconds / each.evaluations for each in self._results(name))

    @tracked("least cost", "error")
    def track_error(self, name: str) -> dict[str, Any]:
        return samples(each.value for each in self._results(name))

    def _joules(self, name: str, counter: str) -> float:
        return joules(counter, lambda: self._run(name, 0)) / self._budget(name)


class OneCore(_Costly):
    title, threads, budgets = "DE, costly objectives on one core", 1, (1500, 5000, 200_000)

    @tracked_energy("cpu", "evaluation")
    def track_cpu_energy(self, name: str) -> float:
        return self._joules(name, "cpu")


class AllCores(OneCore):
    title, threads, budgets = "DE, costly objectives on all cores", None, (6000, 20_000, 800_000)


class Gpu(_Costly):
    title, device, backend = "DE, costly objectives on the GPU", "cuda", "cupy"
    budgets = 300_000, 500_000, 800_000

    @tracked_energy("gpu", "evaluation")
    def track_gpu_energy(self, name: str) -> float:
        return self._joules(name, "gpu")


class Choice(Suite):
    """What `auto` loses by its choice of device, on a run that takes the better one 5 s."""

    version, title, device = "1", "DE, auto against the best backend", "cuda"
    param_names, seconds = ("workload",), 0.8
    params = (
        [
            *("peaks", "sigmoid", "cluster", "wave, 500", "wave, 5,000", "wave, 50,000"),
            *("wave, 5,000, classic", "diffusion", "epidemic", "epidemic, 8,192 members"),
            *("rastrigin", "rastrigin, classic"),
        ],
    )

    def setup(self, name: str) -> None:
        skip_without("de", "cupy")

    @tracked("time over the best", "seconds/best")
    def track_ratio(self, name: str) -> float:
        rates = {each: _rate(name, each, self.seconds) for each in ("numba", "cupy")}
        budget = math.ceil(5 * max(rates.values()))
        chosen = de.minimize(**problem(name), max_evals=budget, max_seconds=5, max_generations=1)
        return max(rates.values()) / rates["cupy" if chosen.backend == "cupy" else "numba"]


def _rate(name: str, backend: str, seconds: float) -> float:
    runs = [
        de.minimize(**problem(name), backend=backend, max_seconds=n, seed=0)
        for n in (seconds / 4, seconds)
    ]
    return float(runs[-1].evaluations / runs[-1].seconds)
