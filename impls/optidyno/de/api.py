"""`de.minimize`."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any, Unpack

from numpy.typing import ArrayLike, DTypeLike

from optidyno.core.errors import InvalidInput
from optidyno.core.run.controls import Controls, RunControls, takes
from optidyno.core.run.loop import Loop
from optidyno.core.workers import checked_workers
from optidyno.de.arguments import make_job
from optidyno.de.result import Result
from optidyno.de.search import checkpoint, single
from optidyno.de.workers import Caller


@takes(RunControls)
def minimize(
    func: Callable[..., Any] | str,
    bounds: Any,
    *,
    args: Any = (),
    method: str = "auto",
    population: int | None = None,
    x0: ArrayLike | None = None,
    mutation: float | None = None,
    recombination: float | None = None,
    dtype: DTypeLike = "float64",
    vectorized: bool = False,
    threads: int | None = None,
    constraints: Any = None,
    integrality: ArrayLike | None = None,
    polish: bool = True,
    tol: float | None = None,
    patience: int | None = None,
    noisy: bool = False,
    max_generations: int | None = None,
    history: bool = False,
    workers: Any = None,
    **controls: Unpack[RunControls],
) -> Result:
    """Find the least value of `func(x, *args)` in a box.

    With neither `max_evals` nor `max_seconds`, it runs until it has converged, up to a limit that
    grows with the number of variables. Ctrl-C returns the best so far.

    Args:
        func: A function of one point, or CUDA C that defines `objective`. NaN ranks worst.
        bounds: A (lower, upper) pair for each variable, or SciPy's `Bounds`. Equal ends fix a
            variable, and (lower, upper, "log") searches it on a log scale.
        args: Passed to `func` after the point.
        method: "auto", "lshade", "jso", or a classic strategy: rand1, best1, rand2, best2,
            randtobest1 or currenttobest1, followed by "bin" or "exp".
        population: The number of members, or for an adaptive method, how many it starts with.
        x0: A point, or rows of points, to put in the starting population.
        mutation: A classic strategy's scale F, from 0 to 2.
        recombination: A classic strategy's crossover rate CR, from 0 to 1.
        dtype: "float64" or "float32", for the population and the objective's arithmetic.
        vectorized: `func` takes an array of shape (members, dim) and returns a value for each row.
        threads: CPU threads for the numba and torch backends.
        constraints: SciPy's `LinearConstraint`, `NonlinearConstraint` or dict, or a list of them.
        integrality: True for each variable that takes only whole numbers.
        polish: Whether "auto" makes local searches. They are wasted on a stepped objective.
        tol: Converge once values agree to within this, rather than to rounding. With `patience`,
            it is the least improvement that counts.
        patience: Stop after so many generations in a row with no improvement.
        noisy: `func` gives another value at each call, and its mean is to be minimised. The
            result's `value` is then a mean of fresh evaluations, with a `stderr`.
        max_generations: Cuts the run short without changing its course, as Ctrl-C does.
        callback: Gets a `Progress` after each generation. A true result stops the run.
        history: Record every generation, which slows the fastest runs, rather than a sample.
        workers: A number of processes (-1 for all cores), or an executor, to call `func` on.
    """
    checked = Controls.of(controls)
    if (workers := checked_workers(workers)) is not None:
        if checked.backend not in ("auto", "numpy"):
            raise InvalidInput(
                f'workers call Python, so need backend "auto" or "numpy", not {checked.backend!r}'
            )
        checked = replace(checked, backend="numpy")
    loop = Loop(checked, checkpoint.FORMAT)
    job, loop.limits = make_job(
        func,
        bounds,
        replace(checked, seed=loop.seed),
        args=args,
        method=method,
        population=population,
        x0=x0,
        mutation=mutation,
        recombination=recombination,
        dtype=dtype,
        vectorized=vectorized,
        threads=threads,
        constraints=constraints,
        integrality=integrality,
        tol=tol,
        patience=patience,
        noisy=noisy,
        max_generations=max_generations,
        workers=workers,
        saved=loop.saved,
    )
    assert isinstance(job.call, Caller)
    with closing(job.call), loop.showing():
        return single.solve(job, loop, bool(polish), bool(history))
