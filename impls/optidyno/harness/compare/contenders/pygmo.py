"""pygmo: its self-adaptive `de1220`, and its classic `de`."""

from typing import Any

import numpy as np

from optidyno.harness.compare.contender import contender
from optidyno.harness.compare.counting import Answer
from optidyno.harness.compare.workloads.throughput import MUTATION, RECOMBINATION

_MEMBERS, _RAND_1_BIN = 50, 7


@contender("de.minimize", "pygmo de1220", needs=("pygmo",), restarts=True, setup="50 members")
def minimize(func: Any, lower: Any, upper: Any, max_evals: int, seed: int) -> None:
    import pygmo

    class Problem:
        def fitness(self, x: Any) -> Any:
            return [np.fmin(func(x), 1e300)]

        def get_bounds(self) -> Any:
            return lower, upper

    algorithm = pygmo.de1220(max_evals // _MEMBERS, ftol=1e-12, xtol=1e-12, seed=seed)
    pygmo.algorithm(algorithm).evolve(pygmo.population(Problem(), _MEMBERS, seed=seed))


@contender("de.rand1bin", "pygmo", needs=("pygmo",), setup="C++ objective")
def rand1bin(generations: int, population: int, dim: int, seed: int) -> Any:
    import pygmo

    algorithm = pygmo.de(
        generations, MUTATION, RECOMBINATION, _RAND_1_BIN, ftol=0, xtol=0, seed=seed
    )
    start = pygmo.population(pygmo.rastrigin(dim), population, seed=seed)
    end = pygmo.algorithm(algorithm).evolve(start)
    return Answer(end.champion_x, None, end.problem.get_fevals())
