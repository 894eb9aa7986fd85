"""SciPy, with the whole population evaluated in one vectorised call."""

import time
from typing import Any

import numpy as np
from scipy.optimize import differential_evolution

from optidyno.harness.bench.de_contenders import Outcome, Prepared
from optidyno.harness.bench.de_workloads import MUTATION, PROBLEM, RECOMBINATION, Workload


def prepare(workload: Workload) -> Prepared:
    def run(seed: int) -> Outcome:
        call_times = []

        def objective(columns: Any) -> Any:
            costs = PROBLEM(columns.T)
            call_times.append(time.perf_counter())
            return costs

        random = np.random.default_rng(seed)
        result = differential_evolution(
            objective,
            PROBLEM.bounds(workload.dim),
            strategy="rand1bin",
            maxiter=workload.generations,
            init=random.uniform(PROBLEM.low, PROBLEM.high, (workload.population, workload.dim)),
            mutation=MUTATION,
            recombination=RECOMBINATION,
            tol=0,
            polish=False,
            updating="deferred",
            vectorized=True,
            seed=random,
        )
        return Outcome(call_times[-1] - call_times[0], result.nit * workload.population, result.fun)

    return Prepared(run, "vectorized=True")
