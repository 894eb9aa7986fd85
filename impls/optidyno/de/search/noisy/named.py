"""A named method, run a generation at a time to find where the noisy search is to begin.

Every backend makes the same trials, so NumPy makes them here, and the engine evaluates them.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.de.backends.contract import EPOCH, Members, new_epochs
from optidyno.de.backends.numpy.adaptive import NumpyEngine
from optidyno.de.backends.numpy.classic import NumpyRun
from optidyno.de.job import AdaptiveJob, Costs, Job
from optidyno.de.methods import rules

State = dict[str, NDArray[Any]]
"""It has `points` and `costs`, once a generation has run."""


def size(job: Job | AdaptiveJob, state: State) -> int:
    """Of the next generation, or 0 if there is none."""
    if "epoch" not in state:
        return job.population
    (epoch,) = state["epoch"]
    return int(epoch["size"]) if epoch["ending"] == rules.RUNNING else 0


def advanced(
    job: Job | AdaptiveJob, state: State, generation: int, allowance: int, rank: Costs
) -> State:
    """After one more generation. The state that it is given stays as it was."""
    job = replace(job, target=None, objective=replace(job.objective, func=rank))
    state = {name: each.copy() for name, each in state.items()}
    if isinstance(job, Job):
        run = NumpyRun(job, rank)
        if state:
            run.restore(state["points"], state["costs"], generation)
        run.advance(1)
        return dict(zip(("points", "costs"), run.members(job.population), strict=True))
    engine = NumpyEngine(job, rank=rank)
    if state:
        engine.restore(Members(*(state[name] for name in Members._fields)))
        epoch = state["epoch"].astype(EPOCH)
    else:
        keys, allowance = rng.draw(job.key, np.zeros(1, np.int64)), max(allowance, job.population)
        epoch = new_epochs(job, keys, allowance, job.population, len(job.x0))
    engine.advance(epoch, 1)
    return engine.members(int(epoch["size"][0]))._asdict() | {"epoch": epoch}
