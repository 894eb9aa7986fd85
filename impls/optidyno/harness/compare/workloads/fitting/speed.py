"""How fast stacks of curves, one small curve and one long curve are fitted, and how well.

A fit is good if its sum of squares is no more than that of the true parameters.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import Answer, BadAnswer
from optidyno.harness.compare.workload import (
    BEST_PEER,
    Goal,
    Request,
    Run,
    Workload,
    energy,
    faster,
    place,
    repeated,
    warm_up,
)
from optidyno.harness.compare.workloads.fitting import models
from optidyno.harness.compare.workloads.fitting.models import Simulation

LOCAL = "optidyno, lm"
CURVE_FIT, LEAST_SQUARES, LMFIT = "scipy curve_fit", "scipy least_squares", "lmfit"
FITS = "fits_per_second"
GOOD = Goal("≥ 99.5% good", "good", 0.995)

_STACKS = {  # and the fits a second that the default should reach on a GPU
    "spots": (models.SPOT, 2_000_000),
    "decays": (models.DECAY, 2_000_000),
    "damped waves": (models.WAVE, 1_000_000),
}
_COUNTS = {"cpu": 10_000, "cuda": 100_000}
_SHARE_FOR_A_LOOP = 25
_LONG_CURVE, _GUESS_ERROR = 1_000_000, 0.1


def good(simulation: Simulation, found: Any, truth: Any, curves: Any) -> float:
    """The share of the fits that are good."""
    if np.shape(found) != truth.shape:
        raise BadAnswer(f"it must return parameters of shape {truth.shape}, not {np.shape(found)}")
    ours, theirs = (simulation.squares(np.asarray(each), curves) for each in (found, truth))
    return float(np.mean(ours <= theirs))


def stack(
    simulation: Simulation, count: int, device: str, contender: Contender, seconds: float
) -> list[Run]:
    """Whole calls, from NumPy's arrays to NumPy's arrays."""
    truth, curves = simulation.draw(count)
    if contender.loops:
        count = max(count // _SHARE_FOR_A_LOOP, 1)
        truth, curves = truth[:count], curves[:count]

    def work(seed: int, some: Any = curves) -> Any:
        given = contender(**simulation.offered, curves=some, seed=seed * count, device=device)
        return np.asarray(Answer.of(given).x)

    first = warm_up(contender, partial(work, 0, curves[:1] if contender.loops else curves))
    calls, reading = repeated(work, device, seconds)
    shared = energy(reading, "fit", count) | {"compile_seconds": None if contender.loops else first}
    return [
        shared | {FITS: count / taken, "good": good(simulation, found, truth, curves)}
        for taken, found in calls
    ]


def _single(points: int | None, device: str, contender: Contender, seconds: float) -> list[Run]:
    """A decay; or a spectrum of so many points, where a local search gets a fair guess."""
    simulation = models.long_spectrum(points) if points else models.DECAY
    (truth,), (curve,) = simulation.draw(1)
    offered = simulation.offered | {"curve": curve, "device": device}
    if points:
        offered["p0"] = truth * (1 + _GUESS_ERROR * np.resize([1, -1], len(truth)))

    def work(seed: int) -> Any:
        return Answer.of(contender(**offered, seed=seed)).x

    first = warm_up(contender, partial(work, 0))
    calls, _ = repeated(work, device, seconds)
    return [
        {"seconds_per_fit": taken, "good": good(simulation, found, truth, curve)}
        | {"compile_seconds": first}
        for taken, found in calls
    ]


def _stacks(seconds: float) -> Iterator[Workload]:
    for device, count in _COUNTS.items():
        for name, (simulation, rate) in _STACKS.items():
            on_a_gpu = [
                Goal("lm's speed ≥ 1.5× JAX", FITS, 1.5, peer=BEST_PEER, of=LOCAL),
                Goal(f"≥ {rate:,} a second", FITS, rate),
            ]
            yield Workload(
                f"{place(device)}, fitting {count:,} {name}",
                ("de.fit",),
                partial(stack, simulation, count, device),
                [seconds],
                device=device,
                is_timed=True,
                goals=[*(on_a_gpu if device == "cuda" else [faster(10, CURVE_FIT, FITS)]), GOOD],
            )


def plan(request: Request) -> Iterator[Workload]:
    """The one case is how long the work is repeated for."""
    if request.is_quick:
        return
    yield from _stacks(request.seconds)
    long_curve = f"one curve of {_LONG_CURVE:,} points"
    for where, device, name, points, left_out in (
        (place("cpu"), "cpu", "one decay", None, ()),
        (place("cpu"), "cpu", long_curve, _LONG_CURVE, (LEAST_SQUARES, LMFIT)),
        ("all CPU cores", "cpu", long_curve, _LONG_CURVE, (LEAST_SQUARES, LMFIT)),
        (place("cuda"), "cuda", long_curve, _LONG_CURVE, ()),
    ):
        yield Workload(
            f"{where}, fitting {name}",
            ("de.fit_one",),
            partial(_single, points, device),
            [request.seconds],
            device=device,
            is_timed=True,
            has_all_cores=where == "all CPU cores",
            leaves_out=left_out,
        )
