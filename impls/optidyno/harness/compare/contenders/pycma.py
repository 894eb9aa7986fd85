"""CMA-ES, from pycma."""

from typing import Any

import numpy as np

from optidyno.harness.compare.contender import contender


@contender("de.minimize", "pycma", needs=("cma",), restarts=True, setup="BIPOP restarts")
def minimize(func: Any, lower: Any, upper: Any, seed: int) -> None:
    """As `fmin2`'s page advises: scaled variables, a quarter of the box as the step, new starts."""
    import cma

    cma.fmin2(
        None,
        lambda: np.random.uniform(0.1, 0.9, len(lower)),
        0.25,
        {"bounds": [0, 1], "seed": seed + 1, "verbose": -9},  # to pycma, a seed of 0 is the time
        # NaN would ask for another point, for ever if the model overflows all around.
        parallel_objective=lambda rows: np.fmin(
            func(lower + rows * (upper - lower)), 1e300
        ).tolist(),
        restarts=9,
        bipop=True,
    )
