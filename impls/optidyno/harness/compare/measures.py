"""The figures that a comparison gives, and how each is averaged and written."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from optidyno.harness import units

Average = Callable[[Sequence[float]], float]


class Measure(NamedTuple):
    """One kind of figure."""

    key: str
    heading: str
    """For a narrow column."""
    meaning: str
    write: Callable[[float], str] = units.plain
    higher_is_better: bool = False
    average: Average = statistics.median


_SECONDS, _JOULES = (partial(units.with_prefix, unit=each) for each in "sJ")
_COUNT = partial(units.with_prefix, unit="")
_LEAST_REGRET = 1e-8
_MEAN = statistics.fmean
_MEMORY = Measure("gpu_bytes", "memory", "Peak GPU memory", units.mebibytes)
_PROCESS = Measure("process_seconds", "process", "Time for the whole process", _SECONDS)
_SPENT = Measure("evaluations", "evals", "Evaluations in a run", _COUNT, average=_MEAN)


def _share(share: float) -> str:
    """With no rounding up to 100%."""
    return "99.9%" if 0.999 < share < 1 else f"{100 * share:.3g}%"


def _energy(key: str, device: str, each: str) -> Measure:
    return Measure(key, f"{device} energy", f"{device} energy for {each}", _JOULES)


def _ratio(key: str) -> Measure:
    return Measure(key, "vs peer", "Speed over the fastest peer's", units.times, True)


def _for_each_budget(
    key: str, heading: str, meaning: str, write: str, *budgets: int
) -> Iterator[Measure]:
    for each in budgets:
        texts = f"{key}_{each}", f"{heading} {each}", f"{meaning} {each} evaluations"
        yield Measure(*texts, write.format, average=_MEAN)


MEASURES = {
    "de": (
        _PROCESS,
        Measure("evaluations_per_second", "evals/s", "Evaluations a second", _COUNT, True),
        Measure("fits_per_second", "fits/s", "Fits a second", _COUNT, True),
        Measure("seconds_each", "time/eval", "Time for an evaluation", _SECONDS),
        Measure("seconds_per_fit", "time/fit", "Time for a fit", _SECONDS),
        Measure("peak_bytes", "memory", "Peak memory", units.mebibytes),
        Measure("least_covered", "least", "The least coverage of any parameter", _share, True),
        Measure("most_covered", "most", "The greatest coverage of any parameter", _share),
        Measure("share", "targets", "Share of the targets reached", "{:.3f}".format, True, _MEAN),
        Measure(
            "solved", "solved", "Runs that found the certified fit", "{:.0f}".format, True, sum
        ),
        Measure(
            "certified", "errors", "Runs with the certified errors too", "{:.0f}".format, True, sum
        ),
        Measure("usual_evaluations", "median evals", "Median evaluations in a run", _COUNT),
        Measure("right", "right", "Fits that are right", _share, True, _MEAN),
        Measure("good", "good", "Fits no worse than the true parameters", _share, True, _MEAN),
        Measure("seconds_per_generation", "time/gen", "Time for a generation", _SECONDS),
        _energy("gpu_joules_per_evaluation", "GPU", "an evaluation"),
        _energy("cpu_joules_per_evaluation", "CPU", "an evaluation"),
        _energy("gpu_joules_per_fit", "GPU", "a fit"),
        _energy("cpu_joules_per_fit", "CPU", "a fit"),
        Measure("error", "error", "Error"),
        _ratio("ratio_to_best_peer"),
        Measure("compile_seconds", "first call", "Time for the first call", _SECONDS),
        _SPENT,
    ),
    "boolgp": (
        _PROCESS,
        Measure(
            "size_ratio",
            "size",
            "AND gates over the record's, or the input's",
            "{:.3f}".format,
            average=statistics.geometric_mean,
        ),
        Measure("smaller", "smaller", "Circuits smaller than every peer's", _share, True, _MEAN),
        Measure("moves_per_second", "moves/s", "Annealing moves a second", _COUNT, True),
        Measure("seconds", "time", "Time", _SECONDS),
        Measure("operations_per_second", "GPop/s", "GPop/s", units.scientific, True),
        Measure("right", "right", "Circuits that are right", _share, True, _MEAN),
        Measure("gates", "gates", "Gates in a right circuit"),
        _ratio("ratio_to_best_peer"),
        _energy("gpu_joules_per_operation", "GPU", "an operation"),
        _energy("gpu_joules_per_move", "GPU", "a move"),
        _MEMORY,
    ),
    "bayes": (
        _PROCESS,
        Measure("seconds", "time", "Time", _SECONDS, average=_MEAN),
        Measure("regret_ratio", "vs regret", "Regret over the best peer's", "{:.2f}".format),
        Measure("regret", "regret", "Regret"),
        Measure("mean_regret", "mean", "Mean regret"),
        Measure("baseline_ratio", "vs baseline", "Regret over the best that the target names"),
        Measure("mean_rank", "rank", "Mean rank", "{:.2f}".format),
        Measure("error", "error", "Mean cross-validated error", "{:.4f}".format),
        Measure("behind_tpe", "behind TPE", "Standard errors behind TPE", "{:.1f}".format),
        _ratio("speed_ratio"),
        Measure("cold_seconds", "cold", "Time for the first suggestion", _SECONDS),
        _energy("gpu_joules", "GPU", "a suggestion"),
        _MEMORY,
        _SPENT,
    ),
    "nemo": (
        Measure("hit_rate", "hits", "Runs that hit the answer", "{:.0%}".format, True, _MEAN),
        Measure(
            "slowdown",
            "slowdown",
            "The answer's time over the best",
            "{:.2f}×".format,
            average=_MEAN,
        ),
        *_for_each_budget(
            "after", "after", "Time over the best, after", "{:.3f}", 10, 20, 30, 50, 100, 200
        ),
        *_for_each_budget(
            "share",
            "share of",
            "Evaluations with a prior over without, at",
            "{:.2f}",
            50,
            100,
        ),
        *_for_each_budget(
            "extra", "extra at", "Evaluations that a prior adds, at", "{:.0f}", 50, 100
        ),
        Measure("tuning_seconds", "tuning", "Time to tune", _SECONDS, average=_MEAN),
        Measure("over_best", "over best", "Time over the best", "{:.3f}×".format, average=_MEAN),
        Measure("launch_seconds", "launch", "The host's time for a tuned launch", _SECONDS),
        Measure("quality", "quality", "The answer's distance from the ideal", average=_MEAN),
        Measure("efficiency", "efficiency", "Mean distance from the ideal", average=_MEAN),
        Measure("seconds", "time/eval", "The tuner's own time for an evaluation", _SECONDS),
        _SPENT,
    ),
    "gate": (
        Measure("caught", "caught", "Slowdowns caught", "{:.0f}".format, True, sum),
        Measure("planted", "of", "Slowdowns planted", "{:.0f}".format, average=sum),
        Measure("red", "red", "Runs that blamed unchanged work", "{:.0f}".format, average=sum),
        Measure("inconclusive", "inconclusive", "Inconclusive runs", "{:.0f}".format, average=sum),
        Measure("gates", "runs", "Runs", "{:.0f}".format, average=sum),
        Measure("gate_time", "time", "Time for a run", _SECONDS, average=_MEAN),
    ),
}
"""A workload is ranked by the first of these that it has."""

_OF_ENERGY = "gpu_idle_watts why_no_gpu_energy cpu_idle_watts why_no_cpu_energy"
UNSHOWN = {"de": ["spread", "gpu_bytes", *_OF_ENERGY.split()]}
"""Other keys that each of a system's rows has."""


def measure(system: str, key: str) -> Measure:
    """The one with that key."""
    return next(each for each in MEASURES[system] if each.key == key)


def error_of(key: str) -> str:
    """The key of a figure's standard error."""
    return f"{key}_stderr"


def average(system: str, key: str) -> Average:
    """How the runs' values become the row's."""
    return next((n.average for n in MEASURES[system] if n.key == key), statistics.median)


def regret_over(ours: float, theirs: float) -> float:
    """Their ratio, with a floor under both."""
    return max(ours, _LEAST_REGRET) / max(theirs, _LEAST_REGRET)
