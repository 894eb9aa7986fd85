"""minionpy's adaptive differential evolution, in C++."""

from functools import partial
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import contender


def minimize(algorithm: str, func: Any, bounds: Any, max_evals: int, seed: int) -> None:
    import minionpy

    minionpy.Minimizer(
        lambda rows: np.fmin(func(rows), 1e300).tolist(),
        bounds,
        algo=algorithm,
        maxevals=max(max_evals, 1000),  # a last start needs room for its population
        seed=seed,
        options={"x_tol": 1e-12, "f_tol": -1.0},
    ).optimize()


for _name in ("LSHADE", "ARRDE"):
    _enter = contender("de.minimize", f"minionpy {_name}", needs=("minionpy",), restarts=True)
    _enter(partial(minimize, _name))
