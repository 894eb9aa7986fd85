"""evosax, with the whole run compiled as one `lax.scan`."""

import time
from typing import Any

import jax
import jax.numpy as jnp
from evosax.algorithms import DifferentialEvolution

from optidyno.errors import BackendUnavailable
from optidyno.harness.contenders import Outcome, Prepared
from optidyno.harness.workloads import MUTATION, PROBLEM, RECOMBINATION, Workload


def _rastrigin(x: Any) -> Any:
    return 10 * x.shape[-1] + jnp.sum(x**2 - 10 * jnp.cos(2 * jnp.pi * x), axis=-1)


def prepare(workload: Workload) -> Prepared:
    jax.config.update("jax_enable_x64", workload.dtype == "float64")
    if workload.device == "cpu":
        jax.config.update("jax_platforms", "cpu")
    elif jax.default_backend() != "gpu":
        raise BackendUnavailable("JAX is installed without CUDA support")
    algorithm = DifferentialEvolution(workload.population, jnp.zeros(workload.dim))
    settings = algorithm.default_params.replace(
        elitism=False, crossover_rate=RECOMBINATION, differential_weight=MUTATION
    )

    def generation(state: Any, key: Any) -> tuple[Any, None]:
        trials, state = algorithm.ask(key, state, settings)
        state, _ = algorithm.tell(key, trials, _rastrigin(trials), state, settings)
        return state, None

    def begin(seed: int) -> tuple[Any, Any]:
        keys = jax.random.split(jax.random.key(seed), workload.generations + 1)
        shape = (workload.population, workload.dim)
        points = jax.random.uniform(keys[0], shape, minval=PROBLEM.low, maxval=PROBLEM.high)
        state = algorithm.init(keys[0], points, _rastrigin(points), settings)
        return jax.block_until_ready((state, keys[1:]))  # type: ignore[no-any-return]

    search = jax.jit(lambda state, keys: jax.lax.scan(generation, state, keys)[0])
    compiled = search.lower(*begin(0)).compile()

    def run(seed: int) -> Outcome:
        state, keys = begin(seed)
        started = time.perf_counter()
        best = float(compiled(state, keys).best_fitness)
        return Outcome(
            time.perf_counter() - started, workload.generations * workload.population, best
        )

    return Prepared(run, "lax.scan")
