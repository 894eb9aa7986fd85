"""What a descent is, and the version in which the host takes every step.

A descent is one precise search of bfgs.py. It starts from a given point, or from the best of a few
random ones. A point that breaks a constraint costs infinity. No descent knows of any other.
"""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from optidyno.core import rng
from optidyno.core.run.clock import Clock
from optidyno.de.backends.contract import Engine, MustStop
from optidyno.de.backends.stepper import Stepper
from optidyno.de.job import Problems, Task
from optidyno.de.methods import rules
from optidyno.de.search import scales
from optidyno.de.search.local.bfgs import Bfgs
from optidyno.de.search.local.differences import Differences
from optidyno.de.search.local.evaluations import Spent

# Matches Descent in descents.cu. The names mean what an epoch's do.
DESCENT = np.dtype(
    [
        *((name, np.int64) for name in ("key", "samples", "allowance", "evaluations", "ending")),
        ("stalls", np.int64),  # batches in a row that have crawled
        *((name, np.float64) for name in ("best", "first_best")),
    ]
)
Descents = NDArray[Any]
"""Records of `DESCENT`, with a row for each problem."""

SAMPLES = 16
"""Random points come in batches of so many, and a descent's `samples` is a multiple of it."""
SMALL_PERIOD = 4
"""In one sample of so many, about half of the variables that span decades are drawn small."""
MOST_STALLS, LEAST_GAIN = 20, 0.01
"""At a cost that is next to zero, the error of differences would let it crawl on for ever."""


def new_descents(keys: NDArray[np.int64], samples: int, allowances: ArrayLike) -> Descents:
    """With no `samples`, they start from given points. An allowance must cover the samples."""
    descents = np.zeros(keys.shape, DESCENT)
    descents["key"], descents["samples"], descents["allowance"] = keys, samples, allowances
    descents["best"] = descents["first_best"] = np.inf
    return descents


class Descender(ABC):
    @abstractmethod
    def finish(
        self, descents: Descents, points: NDArray[Any], problems: Problems, must_stop: MustStop
    ) -> None:
        """Runs them, and turns their starts in `points` into the best points that they evaluated.

        As `Engine.finish`, it may stop early.
        """


class HostDescender(Descender):
    def __init__(self, engine: Engine, clock: Clock) -> None:
        self._engine, self._clock = engine, clock

    def finish(
        self, descents: Descents, points: NDArray[Any], problems: Problems, must_stop: MustStop
    ) -> None:
        for row in range(len(descents)):
            engine = self._engine.of_problem(one := problems[row])
            differences = Differences(self._engine.job.of_problem(one))
            for descent, point in zip(descents[row], points[row], strict=True):
                run = _Run(engine, descent, point, self._clock, must_stop)
                with suppress(Spent):
                    for first in range(0, descent["samples"], SAMPLES):
                        run.costs(_samples(differences.job, descent["key"], first))
                    Bfgs(differences, 1, True, math.inf).run(run, iter([point]))
                    descent["ending"] = rules.CONVERGED
                if must_stop():
                    return


def _samples(job: Task, key: int, first: int) -> NDArray[Any]:
    places, lower, upper = first + np.arange(SAMPLES), job.objective.lower, job.objective.upper
    words = rng.draw(rng.draw(key, places)[:, None], np.arange(job.dim))
    shares, is_small = rng.uniform(words), (places[:, None] % SMALL_PERIOD == 0) & (words & 1 > 0)
    wide = lower.astype(float), upper.astype(float)
    shares = np.select(
        [
            is_small & (np.abs(wide[0]) < wide[1] / scales.DECADES),
            is_small & (np.abs(wide[1]) < -wide[0] / scales.DECADES),
        ],
        [small := np.square(np.square(np.square(shares))), 1 - small],
        shares,
    )
    with np.errstate(over="ignore", invalid="ignore"):  # clipping deals with both
        return job.clipped(rng.between(shares, lower, upper).astype(job.dtype))


class _Run:
    """Evaluates one descent's points, and keeps the first of the best in `point`."""

    def __init__(
        self, engine: Engine, descent: Any, point: NDArray[Any], clock: Clock, must_stop: MustStop
    ) -> None:
        self._engine, self._descent, self._point = engine, descent, point
        self._clock, self._must_stop = clock, must_stop

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        descent, job = self._descent, self._engine.job
        if descent["evaluations"] + len(points) > descent["allowance"]:
            descent["ending"] = rules.SPENT
            raise Spent
        costs, before = self._engine.costs(points), float(descent["best"])
        if not descent["evaluations"] or costs.min() < descent["best"]:
            descent["best"], self._point[:] = costs.min(), points[costs.argmin()]
        best = float(descent["best"])
        if descent["evaluations"] < descent["samples"] or descent["first_best"] == np.inf:
            descent["first_best"] = best
        is_tiny = abs(best) < float(np.finfo(job.dtype).eps) * abs(descent["first_best"])
        is_crawling = is_tiny and before - best <= LEAST_GAIN * abs(best)
        descent["stalls"] = (descent["stalls"] + 1) * is_crawling
        descent["evaluations"] += len(points)
        if job.target is not None and descent["best"] <= job.target:
            descent["ending"] = rules.ON_TARGET
        elif descent["stalls"] == MOST_STALLS:
            descent["ending"] = rules.CONVERGED
        if descent["ending"] != rules.RUNNING or self._must_stop():
            raise Spent
        return np.where(costs <= job.problem.ceiling, costs, np.inf)

    def run(self, stepper: Stepper) -> None:
        stepper.advance(self._clock)
        while count := stepper.count:
            stepper.costs[:count] = self.costs(stepper.points[:count, : len(self._point)].copy())
            stepper.advance(self._clock)
