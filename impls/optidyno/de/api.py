"""`de.minimize`."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from optidyno import checks as common
from optidyno import rng
from optidyno.checks import count, real
from optidyno.compiler.objective import Objective
from optidyno.de import checks, selection
from optidyno.de.driver import Limits, drive
from optidyno.de.job import Job
from optidyno.de.strategies import Strategy
from optidyno.errors import InvalidInput
from optidyno.result import Result

# Of the classic settings tried, these solved the most built-in and NIST problems.
_AUTO_METHOD, _AUTO_MUTATION = "rand1exp", 0.7
_MUTATION, _RECOMBINATION = 0.5, 0.9
_POPULATION = 64
_GENERATIONS_PER_VARIABLE = 1000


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
) -> Result:
    """Find the least value of `func(x, *args)` in a box.

    Args:
        func: A function of one point, or CUDA C that defines `objective`. NaN ranks worst.
        bounds: A (lower, upper) pair for each variable, or SciPy's `Bounds`.
        args: Passed to `func` after the point.
        method: "auto", or rand1, best1, rand2, best2, randtobest1 or currenttobest1 followed by
            "bin" or "exp".
        population: The number of members, not a multiple of the dimension.
        x0: A point to put in the starting population.
        max_evals: Never exceeded; the run takes as many whole generations as fit.
        max_seconds: Stop at the end of the generation in which this much search time is up.
        target: Stop at the end of the first generation with a value at or below this.
        backend: "auto", or a name from `optidyno.backends("de")`, which never falls back.
        seed: With none, one is drawn and reported in the result.
        mutation: The scale F of a difference, from 0 to 2.
        recombination: The crossover rate CR, from 0 to 1.
        dtype: "float64" or "float32", for the population and the objective's arithmetic.
        vectorized: `func` takes an array of shape (members, dim) and returns a value for each row.
        device: "cpu", "cuda" or "cuda:N".
        threads: CPU threads for the numba and torch backends.

    With neither `max_evals` nor `max_seconds`, it runs until the population converges, or for
    1,000 generations for each variable.
    """
    began = time.perf_counter()
    if not callable(func) and not isinstance(func, str):
        raise InvalidInput(f"func must be callable, or a string of CUDA C, not {func!r:.80}")
    box = common.box(bounds, checks.number_type(dtype), checks.MAX_DIM)
    strategy = checks.strategy(_AUTO_METHOD if method == "auto" else method)
    budget = None if max_evals is None else count("max_evals", max_evals)
    if mutation is None:
        mutation = _AUTO_MUTATION if method == "auto" else _MUTATION
    seed = rng.choose_seed(seed)
    job = Job(
        objective=Objective(
            func, tuple(args) if isinstance(args, tuple | list) else (args,), bool(vectorized), *box
        ),
        strategy=strategy,
        population=_population(population, strategy, budget),
        mutation=real("mutation", mutation, 0, 2),
        recombination=real(
            "recombination", _RECOMBINATION if recombination is None else recombination, 0, 1
        ),
        x0=checks.start_point(x0, box),
        target=None if target is None else real("target", target),
        key=rng.root_key(seed),
        device=common.device(device),
        threads=common.threads(threads),
    )
    limits = _limits(job, budget, max_seconds)

    with ExitStack() as stack:
        name, run, notes = selection.start(backend, job, limits, stack)
        started = time.perf_counter()
        stop = drive(job, run, limits)
        solution = run.best_point()
        seconds = time.perf_counter() - started

    if run.note:
        notes.append(run.note)
    if run.best_cost == math.inf:
        notes.append("The objective was NaN or infinite at every point tried.")
    return Result(
        solution=solution,
        value=run.best_cost,
        evaluations=run.generations * job.population,
        seconds=seconds,
        stop=stop,
        backend=name,
        seed=seed,
        compile_seconds=started - began,
        notes=tuple(notes),
    )


def _population(asked: int | None, strategy: Strategy, budget: int | None) -> int:
    least = strategy.smallest_population
    if asked is None:
        size = _POPULATION
        if budget is not None:  # leave room for some generations
            size = max(min(size, budget // 20), least)
    elif (size := count("population", asked, checks.MAX_POPULATION)) < least:
        raise InvalidInput(f"{strategy.name} needs a population of at least {least}, not {size}")
    if budget is not None and budget < size:
        raise InvalidInput(f"max_evals={budget} does not cover the starting population of {size}")
    return size


def _limits(job: Job, budget: int | None, max_seconds: float | None) -> Limits:
    seconds = None if max_seconds is None else real("max_seconds", max_seconds, 0)
    if budget is None and seconds in (None, math.inf):
        return Limits(_GENERATIONS_PER_VARIABLE * job.dim, None, until_converged=True)
    generations = None if budget is None else budget // job.population
    return Limits(generations, seconds, until_converged=False)
