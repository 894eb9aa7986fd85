"""One short run of each system, for the gate. Raise a class's `version` whenever its work changes.

A machine's speed drifts within a second, so the gate tells two commits apart far sooner by many
short runs of each, in turn, than by a few long ones.
"""

from collections.abc import Callable
from typing import Any

from . import bayes, boolgp, de, nemo
from .tracking import Suite, meter, skip_without, tracked, tracked_energy

_ENERGY_SECONDS = 0.4  # four ticks of an H100's counter


class _ShortRun(Suite):
    version, number = "1", 1
    _run: Callable[[], Any]

    @tracked("time", "seconds")
    def time_run(self) -> None:
        self._run()


class _OnGpu(_ShortRun):
    device, backend = "cuda", "cupy"


class _FillsGpu(_OnGpu):
    @tracked_energy("gpu", "run")
    def track_gpu_energy(self) -> float:
        self._run()
        return float(meter.measure(self._run, seconds=_ENERGY_SECONDS, idle=False).gpu.joules)


class _De:
    def setup(self) -> None:
        skip_without("de", self.backend)

    def _run(self) -> Any:
        return de._Rastrigin._run(self, self.backend)


class _BoolGp:
    def setup(self) -> None:
        boolgp.skip_without_settings(self.backend)

    def _run(self) -> Any:
        return boolgp._Run._run(self, self.backend)


class CpuDe(_De, _ShortRun):
    title = "A short run of DE, one core"
    backend, dtype, population, dim, generations = "numba", "float64", 256, 30, 1000


class CpuBoolGp(_BoolGp, _ShortRun):
    title = "A short run of GP, one core"
    backend, population, generations = "numba", 256, 10


class CpuBayes(_ShortRun):
    title = "A short study, 10 parameters"
    dim, trials, suggestions = 10, 40, 6

    def setup(self) -> None:
        bayes.require("numba")

    def _run(self) -> Any:
        study = bayes.Study(15, self.dim, 0, backend="numba", n_startup_trials=self.trials)
        return study.seconds_each(self.trials + self.suggestions)


class CpuNemo(_ShortRun):
    title = "A short run of the tuner"
    budget = 24

    def setup(self) -> None:
        skip_without("nemo", "model")

    def _run(self) -> Any:
        return nemo.CpuOverhead()._seconds_each("model", 0, self.budget)


class GpuDeResident(_De, _OnGpu):
    title = "A short run of DE, 256 × 30, GPU"
    dtype, population, dim, generations = "float32", 256, 30, 20_000


class GpuDeStreaming(_De, _FillsGpu):
    title = "A short run of DE, 2²⁰ × 128, GPU"
    dtype, population, dim, generations = "float32", 2**20, 128, 50


class GpuBoolGp(_BoolGp, _FillsGpu):
    title = "A short run of GP, GPU"
    population, generations = 2**16, 100
