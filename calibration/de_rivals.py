"""Each library's differential evolution, behind one signature.

With a budget, one that stops early is started again until the budget is spent. With none, each runs
once at its defaults. `costs` takes a batch of rows.
"""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

Bounds = list[tuple[float, float]]

_PYGMO_MEMBERS, _USUAL_BUDGET = 50, 100_000


class Finished(Exception):
    pass


class Counted:
    """Keeps the best cost within the budget, whatever the library reports."""

    def __init__(self, costs: Callable[[Any], Any], budget: float, target: float) -> None:
        self._costs, self.left, self._target, self.best = costs, budget, target, np.inf

    def __call__(self, rows: Any) -> Any:
        if self.is_over:
            raise Finished
        with np.errstate(all="ignore"):
            found = np.fmin(self._costs(np.asarray(rows)), 1e300)
        self.best = min(self.best, found[: int(min(self.left, len(found)))].min())
        self.left -= len(found)
        return found

    @property
    def is_over(self) -> bool:
        return self.left <= 0 or self.best <= self._target


def _scipy(costs: Counted, bounds: Bounds, budget: int | None, seed: int) -> None:
    from scipy.optimize import differential_evolution

    limits = {"tol": 0, "atol": 1e-10, "maxiter": budget} if budget else {}
    with np.errstate(all="ignore"):
        differential_evolution(lambda x: costs(x[None])[0], bounds, rng=seed, **limits)


def _pygmo(costs: Counted, bounds: Bounds, budget: int | None, seed: int) -> None:
    import pygmo

    class Problem:
        def fitness(self, x: Any) -> Any:
            return costs(x[None])

        def get_bounds(self) -> Any:
            return tuple(zip(*bounds, strict=True))

    generations = (budget or _USUAL_BUDGET) // _PYGMO_MEMBERS
    algorithm = pygmo.de1220(generations, ftol=1e-12, xtol=1e-12, seed=seed)
    pygmo.algorithm(algorithm).evolve(pygmo.population(Problem(), _PYGMO_MEMBERS, seed=seed))


def _minion(name: str, costs: Counted, bounds: Bounds, budget: int | None, seed: int) -> None:
    import minionpy

    options = {"algo": name, "maxevals": budget or _USUAL_BUDGET, "seed": seed}
    tolerances = {"x_tol": 1e-12, "f_tol": -1.0}
    minionpy.Minimizer(
        lambda rows: costs(rows).tolist(), bounds, options=tolerances, **options
    ).optimize()


RIVALS: dict[str, Callable[..., None]] = {
    "scipy": _scipy,
    "pygmo de1220": _pygmo,
    **{f"minionpy {name}": partial(_minion, name) for name in ("LSHADE", "ARRDE")},
}


def least_cost(
    rival: str, costs: Any, bounds: Bounds, seed: int, budget: int | None, target: float = -np.inf
) -> float:
    counted = Counted(costs, budget or np.inf, target)
    for restart in itertools.count():
        try:
            RIVALS[rival](
                counted, bounds, budget and max(int(counted.left), 1000), 1000 * seed + restart
            )
        except Exception:  # some wrap `Finished` in an error of their own
            if not counted.is_over:
                raise
        if counted.is_over or not budget:
            break
    return float(counted.best)
