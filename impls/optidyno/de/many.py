"""`de.minimize_many`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from optidyno.core import checks, memory, rng
from optidyno.core.errors import InvalidInput
from optidyno.core.result import Stop
from optidyno.core.run.controls import Controls
from optidyno.core.run.loop import Loop
from optidyno.de import boxes
from optidyno.de.arguments import MOST_VARIABLES, make_job, number_type
from optidyno.de.job import AdaptiveJob
from optidyno.de.result import Results
from optidyno.de.search.many import search
from optidyno.devices.cuda.arrays import as_float64, dtype_of, is_on_gpu

MOST_PROBLEMS = 2**30
_MOST_PER_VARIABLE = 62_000  # five rounds
_BYTES_EACH, _OWN_ROWS = 160, 12
_NOT_ROWS = "data must be an array of real numbers, with a row for each problem"


def minimize_many(
    func: Callable[..., Any] | str,
    bounds: Any,
    *,
    data: ArrayLike | tuple[ArrayLike, ...] | None = None,
    runs: int | None = None,
    seed: "int | Sequence[int] | np.random.Generator | None" = None,
    args: Any = (),
    method: str = "auto",
    population: int | None = None,
    x0: ArrayLike | None = None,
    max_evals: float | None = None,
    max_seconds: float | None = None,
    target: float | None = None,
    backend: str = "auto",
    mutation: float | None = None,
    recombination: float | None = None,
    dtype: DTypeLike = "float64",
    vectorized: bool = False,
    device: str | None = None,
    threads: int | None = None,
    constraints: Any = None,
    integrality: ArrayLike | None = None,
    polish: bool = True,
    tol: float | None = None,
    patience: int | None = None,
    noisy: bool = False,
    progress: bool | None = None,
) -> Results:
    """Solve many independent problems. Problem n minimises `func(x, data[n], *args)`.

    Args:
        bounds: One box for all; or one for each problem, with shape (problems, dim, 2); or a pair
            for each variable, whose ends may be arrays with an entry for each problem.
        x0: A point or rows of points for all; or a point for each problem, with shape
            (problems, dim); or k for each, with shape (problems, k, dim). Up to eight problems with
            one box share all the rows of a 2-D `x0`, and a note says so.
        data: An array with a row for each problem, or a tuple of such arrays, each of which gives
            `func` an argument. They are passed as floats.
        runs: The number of problems, where only their seeds differ.
        seed: One for each problem, or the first problem's, which the rest count up from.
        max_evals: For each problem. One that converges or reaches `target` stops sooner.
        max_seconds: For the whole call.

    The other arguments are as for `minimize`. With `tol`, `patience` or `noisy`, the problems are
    solved one after another, as `minimize` would. Ctrl-C returns what has been found.
    """
    whole = {"max_seconds": max_seconds, "backend": backend, "progress": progress, "seed": 0}
    each = {"max_evals": max_evals, "target": target, "backend": backend, "device": device}
    loop, arrays = Loop(Controls.of(whole)), _arrays(data)
    counts, starts = _counts(arrays, runs, seed), boxes.read_starts(x0)
    if starts.ndim == 3 and len(starts) != 1:
        counts["x0"] = checks.count("the number of problems in x0", len(starts), MOST_PROBLEMS)
    box = boxes.read_bounds(
        bounds := list(bounds) if isinstance(bounds, Iterator) else bounds,
        number_type(dtype),
        MOST_VARIABLES,
        max(counts.values(), default=None),
    )
    count = _count(counts | ({"bounds": len(box.lower)} if box.lower.ndim > 1 else {}))
    room = min(n if isinstance(n, int | float) else math.inf for n in (population, max_evals))
    starts, loop.notes = boxes.by_problem(box, starts, count, room)
    is_own = box.lower.ndim > 1 or starts.ndim > 2
    memory.require(
        count * (_BYTES_EACH + 8 * len(box.is_log) * (1 + _OWN_ROWS * is_own)),
        by=f"a call with {count:,} problems",
    )
    job, limits = make_job(
        func,
        bounds,
        Controls.of(each),
        data=arrays,
        args=args,
        method=method,
        population=population,
        x0=starts,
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
        own=boxes.own_boxes(box, starts, count) if is_own else None,
    )
    seeds = _seeds(seed, count)
    if isinstance(job, AdaptiveJob) and not job.is_steered:
        job = replace(job, is_one_of_many=True)
        if limits.is_open and not job.is_population_fixed:
            most = min(limits.evaluations, _MOST_PER_VARIABLE * job.dim)
            limits = replace(limits, evaluations=most)
    if is_one_point := job.problem.variables.is_one_point and not job.is_steered:
        if limits.evaluations < job.population:
            raise InvalidInput(f"max_evals does not cover a population of {job.population}")
        limits = replace(limits, evaluations=job.population)
    with loop.showing():
        keys = rng.root_keys(seeds.view(np.int64))
        problems, chosen = search.solve(job, loop, limits, keys, bool(polish))
    stops, bests = problems.stops(), problems.bests
    if is_one_point:
        stops[stops == Stop.MAX_EVALS] = Stop.CONVERGED
    seconds, notes = loop.clock.seconds, loop.notes

    values = np.where(job.problem.is_feasible(bests.costs), bests.costs, math.inf)
    variables = job.problem.variables if job.problems.variables is None else job.problems.variables
    solutions, is_started = variables.to_user(bests.points), bests.evaluations > 0
    if failed := np.count_nonzero((values == math.inf) & is_started):
        notes.append(f"{failed:,} of the problems had no feasible point with a finite value.")
    if hopeless := np.count_nonzero(stops == Stop.NOT_FINITE):
        notes.append(f"{hopeless:,} stopped early, since the objective was always NaN or infinite.")
    if untried := np.count_nonzero(~is_started):
        notes.append(f"{untried:,} of the problems were never started; their solutions are NaN.")
    fell_short = limits.is_open & np.isin(stops, [Stop.MAX_EVALS, Stop.MAX_SECONDS])
    if target is not None:
        fell_short = ~(values <= target) if noisy else stops != Stop.TARGET
    return Results(
        solution=np.where(is_started[:, None], solutions, np.nan),
        value=values,
        evaluations=bests.evaluations,
        stop=stops,
        seed=seeds,
        seconds=seconds,
        compile_seconds=loop.clock.set_aside["compile"],
        backend=chosen,
        notes=tuple(notes),
        fell_short=fell_short,
        stderr=problems.stderr if noisy else None,
    )


def _arrays(data: Any) -> list[NDArray[np.float64]]:
    arrays = []
    for given in () if data is None else data if isinstance(data, tuple) else (data,):
        if is_on_gpu(given):
            if dtype_of(given).kind not in "biuf" or not given.ndim or 0 in given.shape:
                raise InvalidInput(_NOT_ROWS)
            arrays.append(as_float64(given))
            continue
        try:
            array = np.asarray(given)
        except ValueError:
            raise InvalidInput("the rows of data must all have the same shape") from None
        if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
            raise InvalidInput(_NOT_ROWS)
        if np.ma.is_masked(given):
            raise InvalidInput("data has masked entries; fill them, and pass weights beside them")
        arrays.append(array.astype(np.float64, copy=False))
    return arrays


def _counts(arrays: list[NDArray[Any]], runs: Any, seed: Any) -> dict[str, int]:
    counts = {f"data[{n}]" if len(arrays) > 1 else "data": len(a) for n, a in enumerate(arrays)}
    if runs is not None:
        counts["runs"] = checks.count("runs", runs, MOST_PROBLEMS)
    if hasattr(seed, "__len__"):
        counts["seed"] = checks.count("the number of seeds", len(seed), MOST_PROBLEMS)
    return counts


def _count(counts: dict[str, int]) -> int:
    if not counts:
        raise InvalidInput("say what the problems are: give data, runs, or a seed for each")
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{name} has {count:,}" for name, count in counts.items())
        raise InvalidInput(f"the numbers of problems differ: {listed}")
    return max(counts.values())


def _seeds(seed: Any, count: int) -> NDArray[np.uint64]:
    if hasattr(seed, "__len__"):
        return np.array([rng.choose_seed(each) for each in seed], np.uint64)
    return np.uint64(rng.choose_seed(seed)) + np.arange(count, dtype=np.uint64)
