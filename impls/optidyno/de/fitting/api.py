"""`de.fit`."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Unpack

from optidyno.core import memory
from optidyno.core.errors import ObjectiveError
from optidyno.core.result import Stop
from optidyno.core.run.controls import Controls, RunControls, takes
from optidyno.core.run.loop import Loop
from optidyno.core.workers import checked_workers
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.arguments import make_job
from optidyno.de.fitting.inputs.parameters import Parameters
from optidyno.de.fitting.job import Job


@takes(RunControls)
def fit(
    model: Callable[..., Any],
    x: Any,
    y: Any,
    bounds: Any = None,
    *,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    loss: str = "linear",
    f_scale: float = 1.0,
    method: str = "auto",
    effort: float | None = None,
    nan_policy: str = "raise",
    threads: int | None = None,
    workers: Any = None,
    **controls: Unpack[RunControls],
) -> Any:
    """Fit `model(x, *params)` to `y`, with no need for a starting guess.

    It returns a `Fit`. If `y` has more axes than the model's result, the leading ones count
    separate fits, and it returns `Fits`. Ctrl-C returns what has been found.

    Args:
        model: A function of x and the parameters, as for SciPy's `curve_fit`.
        x: Passed to the model. It may hold several predictors.
        y: Real or complex. It may be memory-mapped, and is then read in pieces.
        bounds: For each parameter, a (lower, upper) pair, (lower, upper, "log"), or a number that
            fixes it; or a dict of those by name. A bound may be an array, with a value for each
            fit. It may be infinite or left out where there is a `p0`.
        p0: A guess for each parameter, a row of them for each fit, or a dict by name.
        sigma: The standard deviation of each point of y, or their covariance matrix.
        absolute_sigma: The errors come from `sigma` as it stands, not scaled by the residuals.
        loss: "linear" for least squares; "soft_l1", "huber", "cauchy" or "arctan" against
            outliers; or "poisson" for counts.
        f_scale: For the losses against outliers, the size of residual at which one begins.
        method: "auto" searches the whole box. "lm" is one local search from `p0`.
        effort: How much evidence "auto" wants before it stops. By default it is 16 for one small
            fit, and falls to 1 as the data grows.
        nan_policy: "raise" refuses NaN in the data, and "omit" leaves those points out.
        threads: CPU threads, in this process or in each worker.
        workers: For many fits: a number of processes, an executor or a Dask client.
        max_evals: For each fit. An evaluation is the model and its derivatives at one point.
        target: A fit ends at the first minimum whose value is this low.
        backend: "auto", "numpy", "numba", "cupy" or "pycuda". A named one never falls back.
        callback: Gets a `Progress` after each evaluation, or for many fits, after each piece.
            A true result stops the run.
    """
    from optidyno.de.fitting import checkpoint

    loop = Loop(Controls.of(controls), checkpoint.FORMAT)
    job, parameters = make_job(
        model,
        x,
        y,
        bounds,
        loop,
        p0=p0,
        sigma=sigma,
        absolute_sigma=absolute_sigma,
        loss=loss,
        f_scale=f_scale,
        method=method,
        effort=effort,
        nan_policy=nan_policy,
        threads=threads,
    )
    count, loop.heeds_target = job.observations.count, False
    memory.require(8 * count * layout.answer_size(job.dim), by=f"the results of {count:,} fits")
    with loop.showing():
        run, stop = _solved(job, parameters, loop, workers if checked_workers(workers) else None)
    return run.result(stop)


def _solved(job: Job, parameters: Parameters, loop: Loop, workers: Any) -> tuple[Any, Stop]:
    """It begins again in Python if compiled code proves unable to match that."""
    from optidyno.de.fitting import audit, fitter, runs

    def attempt(choice: runs.Choice) -> tuple[runs.Run, Stop]:
        with ExitStack() as stack:
            with loop.clock.timing("compile"):
                if job.observations.fits:
                    run: runs.Run = runs.ManyFits(job, parameters, loop, choice, workers, stack)
                else:
                    run = runs.OneFit(job, parameters, loop, choice, stack)
            stop = loop.run(run)
            run.finish()
        return run, stop

    try:
        return attempt((loop.controls.backend, loop.controls.device))
    except runs.Faulted:
        loop.notes.append(fitter.HANDED_OVER)
    except audit.Disagreement as found:
        if loop.controls.backend != "auto":
            raise ObjectiveError(f'the compiled model {found}; use backend="numpy"') from None
        loop.notes.append(f"The model ran in Python, since the compiled model {found}.")
    loop.saved = None
    loop.rewind()
    return attempt(("numpy", None))
