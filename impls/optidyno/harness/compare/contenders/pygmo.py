"""pygmo, with its own C++ Rastrigin, so that no Python runs during the search."""

import time

import pygmo

from optidyno.harness.bench.de_contenders import Outcome, Prepared
from optidyno.harness.bench.de_workloads import MUTATION, RECOMBINATION, Workload

_RAND_1_BIN = 7


def prepare(workload: Workload) -> Prepared:
    def run(seed: int) -> Outcome:
        population = pygmo.population(pygmo.rastrigin(workload.dim), workload.population, seed=seed)
        algorithm = pygmo.algorithm(
            pygmo.de(
                workload.generations,
                MUTATION,
                RECOMBINATION,
                _RAND_1_BIN,
                ftol=0,
                xtol=0,
                seed=seed,
            )
        )
        started = time.perf_counter()
        population = algorithm.evolve(population)
        seconds = time.perf_counter() - started
        evaluations = population.problem.get_fevals() - workload.population
        return Outcome(seconds, evaluations, float(population.champion_f[0]))

    return Prepared(run, "C++ objective")
