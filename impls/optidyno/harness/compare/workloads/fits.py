"""Many small curve fits in one call: how fast, and how many of them are right."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import Answer, BadAnswer
from optidyno.harness.compare.workload import Goal, Request, Run, Workload, place, repeated, warm_up

TIMES, BOUNDS = np.linspace(0, 4, 32), [(0.0, 10.0), (0.0, 5.0), (-2.0, 2.0)]

_NOISE, _CHECKED, _TOLERANCE = 0.05, 1000, 1e-4


def decay(x: Any, height: Any, rate: Any, base: Any, xp: Any = np) -> Any:
    """The model. `xp` is NumPy, or a library like it."""
    return height * xp.exp(-rate * x) + base


def _squares(parameters: Any, curves: Any) -> Any:
    return ((decay(TIMES, *parameters.T[..., None]) - curves) ** 2).sum(-1)


def _fitting(count: int, device: str, contender: Contender, seconds: float) -> list[Run]:
    """A fit is right if its residual is as low as that of a fit begun at the true parameters."""
    from scipy.optimize import curve_fit

    random = np.random.default_rng(0)
    truth = random.uniform((1, 0.3, -1), (8, 3, 1), (count, 3))
    curves = decay(TIMES, *truth.T[..., None]) + random.normal(0, _NOISE, (count, len(TIMES)))
    checked = np.arange(0, count, max(count // _CHECKED, 1))
    box = np.transpose(BOUNDS)
    best = [curve_fit(decay, TIMES, curves[n], truth[n], bounds=box)[0] for n in checked]
    enough = (1 + _TOLERANCE) * _squares(np.array(best), curves[checked])
    offered = {"model": decay, "x": TIMES, "curves": curves, "bounds": BOUNDS, "p0": box.mean(0)}

    def work(seed: int) -> Any:
        return Answer.of(contender(**offered, seed=seed * count, device=device)).x

    first = warm_up(contender, partial(work, 0))
    calls, _ = repeated(work, device, seconds)
    if any(np.shape(found) != truth.shape for _, found in calls):
        raise BadAnswer("it must return a row of parameters for each curve")
    return [
        {
            "fits_per_second": count / taken,
            "right": np.mean(_squares(np.asarray(found)[checked], curves[checked]) <= enough),
            "compile_seconds": first,
        }
        for taken, found in calls
    ]


def plan(request: Request) -> Iterator[Workload]:
    """On a core, and on the GPU."""
    counts = {"cpu": 100} if request.is_quick else {"cpu": 1000, "cuda": 100_000}
    for device, count in counts.items():
        yield Workload(
            f"{place(device)}, {count:,} curve fits",
            ("de.fit",),
            partial(_fitting, count, device),
            [request.seconds],
            device=device,
            is_timed=True,
            goals=[Goal("within 2 s", "fits_per_second", count / 2)] * (device == "cuda"),
        )
