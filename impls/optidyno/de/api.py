"""`de.minimize`."""

import math
import os
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from optidyno.compiler.agreement import Disagreement
from optidyno.compiler.codegen.cuda import NeedsCpu
from optidyno.core import checks, files, rng
from optidyno.core.errors import InvalidInput
from optidyno.core.progress import bar
from optidyno.core.result import Stop
from optidyno.de import audit, jobs
from optidyno.de import checkpoint as checkpoints
from optidyno.de import workers as pools
from optidyno.de.attempt import Attempt
from optidyno.de.result import Progress, Result
from optidyno.de.watch import Watch


def minimize(
    func: Callable[..., Any] | str,
    bounds: Any,
    *,
    args: Any = (),
    method: str = "auto",
    population: int | None = None,
    x0: ArrayLike | None = None,
    max_evals: float | None = None,
    max_seconds: float | None = None,
    target: float | None = None,
    backend: str = "auto",
    seed: int | None = None,
    mutation: float | None = None,
    recombination: float | None = None,
    dtype: DTypeLike = "float64",
    vectorized: bool = False,
    device: str | None = None,
    threads: int | None = None,
    constraints: Any = None,
    integrality: ArrayLike | None = None,
    polish: bool = True,
    max_generations: int | None = None,
    callback: Callable[[Progress], object] | None = None,
    progress: bool | None = None,
    history: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    workers: Any = None,
) -> Result:
    """Find the least value of `func(x, *args)` in a box.

    Args:
        func: A function of one point, or CUDA C that defines `objective`. NaN ranks worst.
        bounds: A (lower, upper) pair for each variable, or SciPy's `Bounds`.
        args: Passed to `func` after the point.
        method: "auto", "lshade", "jso", or a classic strategy: rand1, best1, rand2, best2,
            randtobest1 or currenttobest1, followed by "bin" or "exp".
        population: The number of members, or for an adaptive method, how many it starts with.
        x0: A point to put in the starting population.
        max_evals: Never exceeded, local searches included.
        max_seconds: Stop at the end of the generation in which this much search time is up.
        target: Stop at the end of the first generation with a value at or below this.
        backend: "auto", or a name from `optidyno.backends("de")`, which never falls back.
        seed: With none, one is drawn and reported in the result.
        mutation: A classic strategy's scale F, from 0 to 2.
        recombination: A classic strategy's crossover rate CR, from 0 to 1.
        dtype: "float64" or "float32", for the population and the objective's arithmetic.
        vectorized: `func` takes an array of shape (members, dim) and returns a value for each row.
        device: "cpu", "cuda" or "cuda:N".
        threads: CPU threads for the numba and torch backends.
        constraints: SciPy's `LinearConstraint`, `NonlinearConstraint` or dict, or a list of them.
        integrality: True for each variable that takes only whole numbers.
        polish: Whether "auto" makes local searches. They are wasted on a noisy objective.
        max_generations: Cuts the run short without changing its course, as Ctrl-C does.
        callback: Gets a `Progress` after each generation. A true result stops the run.
        progress: Whether to show a bar. By default a long run in a terminal has one.
        history: Record every generation, which slows the fastest runs, rather than a sample.
        checkpoint: A file that the run is saved to as it goes, and resumed from if it exists.
        workers: A number of processes (-1 for all cores), or an executor, to call `func` on.

    With neither `max_evals` nor `max_seconds`, it runs until it has converged, up to a limit that
    grows with the number of variables. Ctrl-C returns the best so far.
    """
    began = time.perf_counter()
    checks.callback(callback)
    if (workers := pools.checked(workers)) is not None:
        if backend not in ("auto", "numpy"):
            raise InvalidInput(
                f'workers call Python, so need backend "auto" or "numpy", not {backend!r}'
            )
        backend = "numpy"
    path = None if checkpoint is None else checks.path("checkpoint", checkpoint)
    if path:
        files.check_writable(path)
    saved = checkpoints.load(path) if path and path.exists() and path.stat().st_size else None
    seed = saved.seed if saved and seed is None else rng.choose_seed(seed)
    job, limits = jobs.make(
        func,
        bounds,
        args=args,
        method=method,
        population=population,
        x0=x0,
        max_evals=max_evals,
        max_seconds=max_seconds,
        target=target,
        backend=backend,
        seed=seed,
        mutation=mutation,
        recombination=recombination,
        dtype=dtype,
        vectorized=vectorized,
        device=device,
        threads=threads,
        constraints=constraints,
        integrality=integrality,
        max_generations=max_generations,
        workers=workers,
    )
    identity = checkpoints.identity_of(job, bool(polish)) if path else {}
    if path and saved:
        checkpoints.check_match(path, saved, identity, seed)

    assert isinstance(job.call, pools.Caller)
    attempt = Attempt(job, limits, bool(polish), bool(history), callback)
    if path:
        attempt.save = partial(checkpoints.save, path, identity, seed)
    with closing(job.call), bar(progress) as attempt.show:
        try:
            stop = attempt.run(path, saved, name=backend)
        except (Disagreement, NeedsCpu) as trouble:
            if job.is_named or (job.device or "cpu") != "cpu":
                raise
            choice, note = audit.remedy(trouble)
            attempt.notes.append(note)
            stop = attempt.run(path, saved, **({"name": "auto"} | choice))
            if isinstance(trouble, Disagreement) and trouble.python < attempt.watch.tally.cost:
                attempt.watch.restate(trouble.point, trouble.python)
    wait = time.perf_counter() - began - attempt.seconds
    return _result(attempt.watch, stop, attempt.backend, seed, attempt.seconds, wait, attempt.notes)


def _result(
    watch: Watch, stop: Stop, backend: str, seed: int, seconds: float, wait: float, notes: list[Any]
) -> Result:
    tally, terms, violation = watch.tally, watch.task.terms, 0.0
    assert tally.point is not None
    if not terms.is_feasible(tally.cost):
        violation = float(terms.violations(tally.point[None])[0])
    if violation:
        notes.append("No point met the constraints; the solution is the one that came closest.")
    elif watch.value == math.inf:
        notes.append("The objective was NaN or infinite at every point tried.")
    return Result(
        solution=tally.point,
        value=watch.value,
        evaluations=tally.evaluations,
        seconds=seconds,
        stop=stop,
        backend=backend,
        seed=seed,
        compile_seconds=wait,
        notes=tuple(filter(None, notes)),
        generations=tally.generations,
        violation=violation,
        history=tally.columns(),
    )
