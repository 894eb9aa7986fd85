"""JAX in float64: Levenberg–Marquardt for all the curves at once, and an objective under vmap."""

from functools import cache, partial
from typing import Any

import numpy as np

from optidyno.core.backend import DEVICES
from optidyno.core.errors import BackendUnavailable
from optidyno.harness.compare.contender import contender
from optidyno.harness.compare.contenders.numpy import sample
from optidyno.harness.compare.workloads.costly import JAX

_MOST_STEPS, _FEW_STEPS, _TOLERANCE = 100, 20, 1.5e-8  # the tolerance is curve_fit's
_MEMBERS = 64
_fits = partial(contender, "de.fit", needs=("jax",), devices=DEVICES, is_slow=True, setup="vmap")


def load(device: str, dtype: str) -> Any:
    """JAX, set to that precision."""
    import jax

    if device == "cuda" and jax.default_backend() != "gpu":
        raise BackendUnavailable("JAX is installed without CUDA support")
    jax.config.update("jax_enable_x64", dtype == "float64")
    return jax


@cache
def _compiled(model: Any, most_steps: int, device: str) -> Any:
    jax = load(device, "float64")
    jnp = jax.numpy

    def one(curve: Any, x: Any, p0: Any) -> Any:
        def residuals(p: Any) -> Any:
            return model(x, *p, xp=jnp) - curve

        def step(state: Any) -> Any:
            p, cost, damping, steps, _ = state
            slopes = jax.jacfwd(residuals)(p)
            # Written out, these fuse; `@` and `solve` would call BLAS on tiny matrices.
            sides = jnp.column_stack([slopes, residuals(p)])
            system = (slopes[:, :, None] * sides[:, None]).sum(0)
            system *= 1 + damping * jnp.eye(*system.shape)
            for n in range(len(p)):  # Gauss–Jordan, with no pivoting as it is positive definite
                row, is_own = system[n] / system[n, n], jnp.arange(len(p))[:, None] == n
                system = jnp.where(is_own, row, system - system[:, n, None] * row)
            trial = p - system[:, -1]
            new = jnp.sum(residuals(trial) ** 2)
            is_better, is_done = new < cost, abs(cost - new) <= _TOLERANCE * cost
            p, cost = jnp.where(is_better, trial, p), jnp.where(is_better, new, cost)
            return p, cost, damping * jnp.where(is_better, 0.1, 10), steps + 1, is_done

        start = p0, jnp.sum(residuals(p0) ** 2), 1e-2, 0, False
        return jax.lax.while_loop(lambda n: ~n[4] & (n[3] < most_steps), step, start)[0]

    return jax.jit(jax.vmap(one, (0, None, None)))


@_fits("jax Levenberg–Marquardt")
def fit(curves: Any, model: Any, x: Any, p0: Any, device: str) -> Any:
    return np.asarray(_compiled(model, _MOST_STEPS, device)(curves, x, p0))


@_fits(f"jax, {_FEW_STEPS} steps")
def fit_briefly(curves: Any, model: Any, x: Any, p0: Any, device: str) -> Any:
    """Under `vmap` every curve takes as many steps as the slowest, so a low limit is quicker."""
    return np.asarray(_compiled(model, _FEW_STEPS, device)(curves, x, p0))


@cache
def _batched(objective: Any, count: int, device: str) -> Any:
    jax = load(device, "float64")
    return jax.jit(jax.vmap(partial(objective, xp=jax.numpy), (0, *[None] * count)))


@contender("de.costly", JAX, needs=("jax",), devices=("cuda",), setup=f"{_MEMBERS} members")
def evaluate(objective: Any, args: Any, bounds: Any, max_seconds: float, seed: int) -> Any:
    """The data stays on the device."""
    costs, data = _batched(objective, len(args), "cuda"), load("cuda", "float64").device_put(args)
    return sample(lambda rows: costs(rows, *data), _MEMBERS, bounds, max_seconds, seed)
