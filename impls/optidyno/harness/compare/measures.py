"""The figures that a bench gives, and how each is read and written."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from optidyno.harness import units


class Measure(NamedTuple):
    key: str
    heading: str
    """For a narrow column."""
    meaning: str
    write: Callable[[float], str] = units.plain
    higher_is_better: bool = False


_SECONDS, _JOULES = (partial(units.with_prefix, unit=each) for each in "sJ")
_COUNT = partial(units.with_prefix, unit="")
_LEAST_REGRET = 1e-8
_SHARE = "{:.0%}".format
_MEMORY = Measure("gpu_bytes", "memory", "Peak GPU memory", units.mebibytes)


def _energy(key: str, device: str, each: str) -> Measure:
    return Measure(key, f"{device} energy", f"{device} energy for {each}", _JOULES)


def _ratio(key: str) -> Measure:
    return Measure(key, "vs peer", "Speed over the fastest peer's", units.times, True)


MEASURES = {
    "de": (
        Measure("evaluations_per_second", "evals/s", "Evaluations a second", _COUNT, True),
        Measure("seconds_per_generation", "time/gen", "Time for a generation", _SECONDS),
        _energy("gpu_joules_per_evaluation", "GPU", "an evaluation"),
        _energy("cpu_joules_per_evaluation", "CPU", "an evaluation"),
        Measure("error", "error", "Error"),
        _ratio("ratio_to_best_peer"),
        Measure("share", "targets", "Share of the targets reached", "{:.3f}".format, True),
        Measure("solved", "solved", "Runs that found the certified fit", "{:.0f}".format, True),
        Measure("fits_per_second", "fits/s", "Fits a second", _COUNT, True),
        Measure("seconds_each", "time/eval", "Time for an evaluation", _SECONDS),
    ),
    "boolgp": (
        Measure("operations_per_second", "GPop/s", "GPop/s", units.scientific, True),
        Measure("seconds", "time", "Time", _SECONDS),
        _energy("gpu_joules_per_operation", "GPU", "an operation"),
        _MEMORY,
    ),
    "bayes": (
        Measure("seconds", "time", "Time", _SECONDS),
        Measure("regret_ratio", "regret", "Regret over Optuna's", "{:.2f}".format),
        _ratio("speed_ratio"),
        Measure("cold_seconds", "cold", "Time for the first suggestion", _SECONDS),
        _energy("gpu_joules", "GPU", "a suggestion"),
        _MEMORY,
    ),
    "nemo": (
        Measure("hit_rate", "hits", "Runs that hit the answer", _SHARE, True),
        Measure("slowdown", "slowdown", "The answer's time over the best", "{:.2f}×".format),
        Measure("quality", "quality", "The answer's distance from the ideal"),
        Measure("efficiency", "efficiency", "Mean distance from the ideal"),
        Measure("seconds", "time/eval", "The tuner's own time for an evaluation", _SECONDS),
    ),
}
"""A workload is ranked by the first of these that it has."""


def measure(system: str, key: str) -> Measure:
    return next(each for each in MEASURES[system] if each.key == key)


def regret_over(ours: float, theirs: float) -> float:
    return max(ours, _LEAST_REGRET) / max(theirs, _LEAST_REGRET)
