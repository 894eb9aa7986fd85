"""Four ways to run SciPy's L-BFGS-B from many starts, as compared by Irie et al. (2025).

Each takes a function of a batch of points, which gives their losses and gradients.
"""

import pickle
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import scipy.optimize

from optidyno.bayes.acquisition.function import GRADIENT_TOLERANCE, MOST_ITERATIONS
from optidyno.bayes.arrays import Floats

Batched: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
End: TypeAlias = tuple[Floats, int]
"""Where a search ended, and its iterations."""

_IDLE_SECONDS = 60


def stacked(evaluate: Batched, starts: Floats, lower: Floats, upper: Floats) -> list[End]:
    """One L-BFGS-B problem: the sum of the losses at all these starts.

    They share one estimate of the curvature, which couples what is really separate.
    """

    def total(flat: Floats) -> tuple[float, Floats]:
        losses, gradients = evaluate(flat.reshape(starts.shape))
        return float(losses.sum()), gradients.ravel()

    end, _, report = scipy.optimize.fmin_l_bfgs_b(
        total,
        starts.ravel(),
        bounds=list(zip(lower.ravel(), upper.ravel(), strict=True)),
        pgtol=GRADIENT_TOLERANCE,
        maxiter=MOST_ITERATIONS,
    )
    return [(point, report["nit"]) for point in end.reshape(starts.shape)]


def _one_by_one(*arrays: Floats) -> list[tuple[Floats, ...]]:
    return list(zip(*(each[:, None] for each in arrays), strict=True))


def sequential(evaluate: Batched, *problem: Floats) -> list[End]:
    """One start after another."""
    return [end for each in _one_by_one(*problem) for end in stacked(evaluate, *each)]


def _in_worker(pickled: bytes, *problem: Floats) -> list[End]:
    return sequential(pickle.loads(pickled), *problem)


def processes(evaluate: Batched, *problem: Floats) -> list[End]:
    """Each start in a worker process."""
    import loky  # its workers do not import the user's script again, as multiprocessing's would

    each_start = _one_by_one(*problem)
    pool = loky.get_reusable_executor(
        min(loky.cpu_count(), len(each_start)),
        timeout=_IDLE_SECONDS,
        env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"},
    )
    work = partial(_in_worker, pickle.dumps(evaluate))
    return [end for ends in pool.map(work, *zip(*each_start, strict=True)) for end in ends]


def greenlet(evaluate: Batched, *problem: Floats) -> list[End]:
    """Each search pauses when it wants a point evaluated, until all that remain have one."""
    from greenlet import getcurrent
    from greenlet import greenlet as coroutine

    pause = getcurrent().switch
    searches = [coroutine(partial(stacked, pause, *each)) for each in _one_by_one(*problem)]
    latest = [search.switch() for search in searches]
    while waiting := [place for place, search in enumerate(searches) if not search.dead]:
        losses, gradients = evaluate(np.concatenate([latest[place] for place in waiting]))
        for row, place in enumerate(waiting):
            latest[place] = searches[place].switch(losses[row], gradients[row])
    return [end for ends in latest for end in ends]
