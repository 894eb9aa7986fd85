"""evosax, with the whole run compiled as one `lax.scan`."""

import time
from typing import Any

import jax
import jax.numpy as jnp
from evosax.algorithms import DifferentialEvolution

from optidyno.core.errors import BackendUnavailable
from optidyno.harness.bench.de_contenders import Outcome, Prepared
from optidyno.harness.bench.de_workloads import MUTATION, PROBLEM, RECOMBINATION, Workload


def _rastrigin(x: Any) -> Any:
    return 10 * x.shape[-1] + jnp.sum(x**2 - 10 * jnp.cos(2 * jnp.pi * x), axis=-1)


def _algorithm(population: int, dim: int) -> tuple[Any, Any]:
    """Functions that begin a run from a key, and that run it for as many generations as keys."""
    algorithm = DifferentialEvolution(population, jnp.zeros(dim))
    settings = algorithm.default_params.replace(
        elitism=False, crossover_rate=RECOMBINATION, differential_weight=MUTATION
    )

    def generation(state: Any, key: Any) -> tuple[Any, None]:
        trials, state = algorithm.ask(key, state, settings)
        state, _ = algorithm.tell(key, trials, _rastrigin(trials), state, settings)
        return state, None

    def start(key: Any) -> Any:
        points = jax.random.uniform(key, (population, dim), minval=PROBLEM.low, maxval=PROBLEM.high)
        return algorithm.init(key, points, _rastrigin(points), settings)

    return start, lambda state, keys: jax.lax.scan(generation, state, keys)[0]


def rate_of_many(runs: int, population: int, dim: int, generations: int) -> float:
    """Evaluations a second, for independent float32 runs under `vmap`."""
    start, search = _algorithm(population, dim)
    keys = jax.random.split(jax.random.key(0), (runs, generations + 1))
    begun = jax.block_until_ready((jax.vmap(start)(keys[:, 0]), keys[:, 1:]))
    compiled, times = jax.jit(jax.vmap(search)).lower(*begun).compile(), []
    for _ in range(3):
        started = time.perf_counter()
        jax.block_until_ready(compiled(*begun))
        times.append(time.perf_counter() - started)
    return runs * population * generations / min(times)


def prepare(workload: Workload) -> Prepared:
    jax.config.update("jax_enable_x64", workload.dtype == "float64")
    if workload.device == "cpu":
        jax.config.update("jax_platforms", "cpu")
    elif jax.default_backend() != "gpu":
        raise BackendUnavailable("JAX is installed without CUDA support")
    start, search = _algorithm(workload.population, workload.dim)

    def begin(seed: int) -> tuple[Any, Any]:
        keys = jax.random.split(jax.random.key(seed), workload.generations + 1)
        return jax.block_until_ready((start(keys[0]), keys[1:]))  # type: ignore[no-any-return]

    compiled = jax.jit(search).lower(*begin(0)).compile()

    def run(seed: int) -> Outcome:
        state, keys = begin(seed)
        started = time.perf_counter()
        best = float(compiled(state, keys).best_fitness)
        return Outcome(
            time.perf_counter() - started, workload.generations * workload.population, best
        )

    return Prepared(run, "lax.scan")
