"""evosax, with the whole run compiled as one `lax.scan`."""

from functools import cache, partial
from typing import Any

import numpy as np

from optidyno.core.backend import DEVICES
from optidyno.core.errors import BackendUnavailable
from optidyno.harness.compare.contender import contender
from optidyno.harness.compare.contenders.jax import load
from optidyno.harness.compare.workloads.throughput import MUTATION, PROBLEM, RECOMBINATION

_MOST_MEMBERS = 1024
_evosax = partial(contender, name="evosax", needs=("evosax",), is_slow=True)


@cache
def _compiled(
    generations: int, population: int, dim: int, dtype: str, device: str, runs: int
) -> Any:
    """A function from a seed to the best point, or with `runs`, to that of each."""
    if population > _MOST_MEMBERS:
        raise BackendUnavailable("evosax's memory and time grow with the square of the population")
    jax = load(device, dtype)
    from evosax.algorithms import DifferentialEvolution

    jnp = jax.numpy
    algorithm = DifferentialEvolution(population, jnp.zeros(dim))
    settings = algorithm.default_params.replace(
        elitism=False, crossover_rate=RECOMBINATION, differential_weight=MUTATION
    )

    def rastrigin(x: Any) -> Any:
        return 10 * dim + jnp.sum(x**2 - 10 * jnp.cos(2 * jnp.pi * x), axis=-1)

    def generation(state: Any, key: Any) -> tuple[Any, None]:
        trials, state = algorithm.ask(key, state, settings)
        state, _ = algorithm.tell(key, trials, rastrigin(trials), state, settings)
        return state, None

    def run(seed: Any) -> Any:
        keys = jax.random.split(jax.random.key(seed), generations + 1)
        points = jax.random.uniform(
            keys[0], (population, dim), minval=PROBLEM.low, maxval=PROBLEM.high
        )
        state = algorithm.init(keys[0], points, rastrigin(points), settings)
        return jax.lax.scan(generation, state, keys[1:])[0].best_solution

    return jax.jit((lambda seed: jax.vmap(run)(seed * runs + jnp.arange(runs))) if runs else run)


@_evosax("de.rand1bin", devices=DEVICES, setup="lax.scan")
@_evosax("de.many_runs", devices=("cuda",), setup="lax.scan under vmap")
def rand1bin(
    generations: int, population: int, dim: int, dtype: str, seed: int, device: str, runs: int = 0
) -> Any:
    return np.asarray(_compiled(generations, population, dim, dtype, device, runs)(seed))
