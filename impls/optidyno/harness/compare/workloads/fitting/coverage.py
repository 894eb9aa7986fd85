"""How often each parameter's 95% interval holds its true value, over many simulated curves."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import BadAnswer
from optidyno.harness.compare.workload import Goal, Request, Run, Workload
from optidyno.harness.compare.workloads.fitting.models import DECAY, SPOT, Simulation

_CURVES = 4000  # so that a share near 95% has a standard error of 0.35%
_OUTLIERS, _OUTLIER_SIZE = 0.1, 20
_FEW = DECAY._replace(x=np.linspace(0, 4, 8))

Noise = Callable[[np.random.Generator, Any, float], dict[str, Any]]
"""From the exact curves and the usual noise, the data and what a fit is told of them."""


def _even(random: np.random.Generator, exact: Any, noise: float) -> dict[str, Any]:
    return {"replicates": random.normal(exact, noise)}


def _uneven(random: np.random.Generator, exact: Any, noise: float) -> dict[str, Any]:
    sigma = noise * np.geomspace(3, 0.3, exact.shape[-1])
    return {"replicates": random.normal(exact, sigma), "sigma": sigma}


def _outliers(random: np.random.Generator, exact: Any, noise: float) -> dict[str, Any]:
    sizes = np.where(random.random(exact.shape) < _OUTLIERS, _OUTLIER_SIZE, 1)
    return {"replicates": random.normal(exact, noise * sizes), "loss": "soft_l1", "f_scale": noise}


def _counts(random: np.random.Generator, exact: Any, noise: float) -> dict[str, Any]:
    return {"replicates": random.poisson(exact).astype(float), "loss": "poisson"}


_DIM_SPOT = SPOT._replace(truths=[(20, 60), *SPOT.truths[1:4], (1, 4)])
_LONG_DECAY = DECAY._replace(x=np.linspace(0, 4, 128))
_KINDS: dict[str, tuple[Simulation, Noise]] = {
    "decays": (DECAY, _even),
    "decays of 8 points": (_FEW, _even),
    "decays with a known sigma": (DECAY, _uneven),
    "decays with outliers, by soft_l1": (_LONG_DECAY, _outliers),
    "spots of Poisson counts": (_DIM_SPOT, _counts),
}


def _covered(kind: str, contender: Contender, count: int) -> list[Run]:
    """An interval that is not finite says nothing, so it counts as a miss."""
    simulation, add_noise = _KINDS[kind]
    truth, _ = simulation.draw(count)
    data = add_noise(np.random.default_rng(1), simulation.curves(truth), simulation.noise)
    offered = simulation.offered | {"sigma": None, "loss": "linear", "f_scale": 1.0} | data
    ends = np.asarray(contender(**offered, seed=0, device="cpu"), float)
    if ends.shape != (2, *truth.shape):
        raise BadAnswer("it must return the lower and the upper ends, with a row for each curve")
    shares = np.mean(np.isfinite(ends).all(0) & (ends[0] <= truth) & (truth <= ends[1]), axis=0)
    return [{"least_covered": shares.min(), "most_covered": shares.max()}]


def plan(request: Request) -> Iterator[Workload]:
    """The one case is the number of curves."""
    goals = [
        Goal("every parameter ≥ 93%", "least_covered", 0.93),
        Goal("every parameter ≤ 97%", "most_covered", most=0.97),
    ]
    for kind in () if request.is_quick else _KINDS:
        name = f"95% intervals from fitting {_CURVES:,} {kind}"
        yield Workload(name, ("de.intervals",), partial(_covered, kind), [_CURVES], goals=goals)
