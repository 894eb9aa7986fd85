"""Checks the arguments that `minimize`, `minimize_many` and `Optimizer` share, into a job."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optidyno.compiler.ir import Program
from optidyno.compiler.objective import Objective
from optidyno.compiler.refusal import Unsupported
from optidyno.core import checks, rng
from optidyno.core.bounds import Bounds
from optidyno.core.checks import count, real
from optidyno.core.errors import InvalidInput
from optidyno.core.run.checkpoint import Record
from optidyno.core.run.controls import Controls
from optidyno.core.run.loop import Limits
from optidyno.de import constraints as constrained
from optidyno.de.backends import BACKENDS
from optidyno.de.backends.contract import TO_THE_END
from optidyno.de.boxes import Boxes
from optidyno.de.job import CONVENTIONS, AdaptiveJob, Job, NoisyJob, Problems
from optidyno.de.methods import rules
from optidyno.de.methods.rules import METHODS, Method
from optidyno.de.methods.strategies import STRATEGIES, Strategy
from optidyno.de.search import planning
from optidyno.de.search.noisy.distribution import usual_size
from optidyno.de.variables import Variables
from optidyno.de.workers import Caller

_MOST_MEMBERS, MOST_VARIABLES = 2**30, 2**26
# Of the classic settings tried, these solved the most built-in and NIST problems.
_CLASSIC_AUTO, _CLASSIC_AUTO_MUTATION = STRATEGIES["rand1exp"], 0.7
_MOST_FOR_ADAPTIVE_AUTO = 2**14  # members; ranking more would outweigh the rest on a GPU
_MUTATION, _RECOMBINATION = 0.5, 0.9
_POPULATION = 64
_GENERATIONS_PER_VARIABLE = 1000
_MOST_PER_VARIABLE = 256_000
_FEWEST_IF_NOISY, _MOST_IF_NOISY = 10, 50_000  # evaluations; and for each variable
_MOST_SAMPLED = 256
_MOST_COPIED_IN_CUDA_C = 4096  # variables: each GPU thread holds a whole point, if any is fixed
_STEPS_IN_AUTO = 150_000  # under a second, which is all that a failed attempt at staging can waste
_NO_CONTROLS = Controls()


class _NoisyObjective(Objective):
    """It is never staged, so noise that the compiler cannot see is not frozen into a constant."""

    def program(self) -> Program:
        raise Unsupported("is noisy")


def make_job(
    func: Callable[..., Any] | str,
    bounds: Any,
    controls: Controls = _NO_CONTROLS,
    *,
    args: Any = (),
    method: str = "auto",
    population: int | None = None,
    x0: Any = None,
    mutation: float | None = None,
    recombination: float | None = None,
    dtype: Any = "float64",
    vectorized: bool = False,
    threads: int | None = None,
    constraints: Any = None,
    integrality: Any = None,
    data: Sequence[Any] = (),
    max_generations: int | None = None,
    tol: float | None = None,
    patience: int | None = None,
    noisy: bool = False,
    workers: Any = None,
    saved: Record | None = None,
    own: Boxes | None = None,
) -> tuple[Job | AdaptiveJob, Limits]:
    """Each of `data` has a row for each problem. The job has the first rows, before `args`.

    `saved` is the checkpoint that it resumes. `own` stands in for `bounds` and `x0`.
    """
    if not callable(func) and not isinstance(func, str):
        raise InvalidInput(f"func must be callable, or a string of CUDA C, not {func!r:.80}")
    box = own.hull() if own else Bounds.of(bounds, number_type(dtype), MOST_VARIABLES)
    backend = controls.backend
    args = (*(each[0] for each in data), *checks.args(args))
    sample = [each[:: -(-len(each) // _MOST_SAMPLED)] for each in data]
    steps = _STEPS_IN_AUTO if backend == "auto" else Objective.steps
    is_for_gpu = (controls.device or "").startswith("cuda") or any(
        "cpu" not in each.devices for each in BACKENDS if each.name == backend
    )
    kind = _NoisyObjective if noisy and not is_for_gpu else Objective
    given = kind(func, args, bool(vectorized), *box[:2], len(data), False, sample, steps)
    is_legacy = saved is not None and CONVENTIONS not in saved
    is_too_long = isinstance(func, str) and len(box.lower) > _MOST_COPIED_IN_CUDA_C
    starts = box.points("x0", [] if x0 is None or own else x0)
    if own:
        # Which variables are searched must not depend on the other problems' bounds.
        each = Variables(own.bounds, integrality, own.x0, not own.is_shared or is_too_long)
        variables, problems = each[0], Problems([*each.data, *data], each)
        hull = Variables(box, integrality, starts)
        problem = constrained.checked(given, variables, constraints, hull=hull)
        problem.plain.domain = each.lower.min(axis=0), each.upper.max(axis=0)
    else:
        variables = Variables(box, integrality, starts, keeps_fixed=is_legacy or is_too_long)
        problem = constrained.checked(given, variables, constraints, follows_scale=not is_legacy)
        problems = Problems(list(data))
    budget = controls.max_evals and min(controls.max_evals, TO_THE_END)
    controls = replace(controls, max_evals=budget)
    asked = None if population is None else count("population", population, _MOST_MEMBERS)
    task: dict[str, Any] = {
        "objective": problem.folded(),
        "problem": problem,
        "call": Caller(given, variables.rows_to_user, workers),
        "x0": variables.x0,
        "target": controls.target,
        "key": rng.root_key(controls.seed or 0),
        "device": controls.device,
        "threads": checks.threads(threads),
        "is_named": backend != "auto",
        "tol": None if tol is None else real("tol", tol, 0, sys.float_info.max),
        "patience": None if patience is None else count("patience", patience),
        "is_legacy": is_legacy,
        "problems": problems,
    }

    if not noisy:
        return _with_method(task, controls, max_generations, method, asked, mutation, recombination)
    named = None
    if _method(method) is not rules.AUTO or mutation is not None or recombination is not None:
        named, _ = _with_method(task, controls, None, method, asked, mutation, recombination)
    dim = len(problem.plain.lower)
    size = usual_size(dim) if named or asked is None else asked
    if size < rules.FEWEST_MEMBERS:
        raise InvalidInput(f"noisy=True needs a population of at least 4, not {size}")
    if budget is not None and budget < (least := _FEWEST_IF_NOISY + 2 * len(variables.x0)):
        raise InvalidInput(f"noisy=True needs max_evals of at least {least}, not {budget}")
    job = NoisyJob(
        **task, method=rules.AUTO, population=size, is_population_fixed=True, named=named
    )
    return job, Limits.of(controls, max_generations, max(_MOST_IF_NOISY * dim, 1000 * size))


def _with_method(
    task: dict[str, Any],
    controls: Controls,
    max_generations: int | None,
    method: str,
    asked: int | None,
    mutation: float | None,
    recombination: float | None,
) -> tuple[Job | AdaptiveJob, Limits]:
    """`asked` is the user's population."""
    backend, budget, starts = controls.backend, controls.max_evals, task["x0"]
    plain, variables = task["problem"].plain, task["problem"].variables
    chosen, is_tuned = _method(method), mutation is not None or recombination is not None
    adapts = all(each.adapts for each in BACKENDS if each.name == backend)
    is_large = (asked or len(starts)) > _MOST_FOR_ADAPTIVE_AUTO
    if chosen is rules.AUTO and (is_tuned or is_large or not adapts):
        chosen, mutation = _CLASSIC_AUTO, _CLASSIC_AUTO_MUTATION if mutation is None else mutation
    # An engine can evaluate a single point, though many problems each need a whole generation.
    if variables.is_one_point and adapts:
        size, task["x0"] = rules.FEWEST_MEMBERS, starts[:0]
        task["problems"] = Problems(task["problems"].data)
        only = AdaptiveJob(**task, method=rules.AUTO, population=size, is_population_fixed=True)
        return only, Limits.of(controls, max_generations, size)
    dim = len(plain.lower)
    if isinstance(chosen, Strategy):
        usual = _POPULATION if budget is None else min(_POPULATION, budget // 20)
        size = _population(asked, usual, len(starts), chosen, budget)
        scale = real("mutation", _MUTATION if mutation is None else mutation, 0, 2)
        rate = real(
            "recombination", _RECOMBINATION if recombination is None else recombination, 0, 1
        )
        classic = Job(**task, strategy=chosen, population=size, mutation=scale, recombination=rate)
        most = _GENERATIONS_PER_VARIABLE * dim * size
        return classic, Limits.of(controls, max_generations, most)
    if is_tuned:
        raise InvalidInput(
            f"{chosen.name} adapts mutation and recombination itself; leave them out"
        )
    standard = planning.EVALUATIONS_PER_VARIABLE * dim
    usual = int(planning.usual_population(chosen, dim, min(budget or standard, standard)))
    size = _population(asked, usual, len(starts), chosen, budget)
    count(f"{chosen.name}'s population", size, rules.MOST_MEMBERS)
    is_fixed = asked is not None or size > usual
    job = AdaptiveJob(**task, method=chosen, population=size, is_population_fixed=is_fixed)
    most = _MOST_PER_VARIABLE * dim if chosen.restarts else standard
    return job, Limits.of(controls, max_generations, max(most, 1000 * size * is_fixed))


def _population(
    asked: int | None, usual: int, starts: int, method: Strategy | Method, budget: int | None
) -> int:
    least = method.smallest_population
    if (size := max(usual, least, starts) if asked is None else asked) < least:
        raise InvalidInput(f"{method.name} needs a population of at least {least}, not {size}")
    if size < starts:
        raise InvalidInput(f"x0 has {starts:,} points, and the population is only {size:,}")
    if budget is not None and budget < size:
        raise InvalidInput(f"max_evals={budget} does not cover the starting population of {size}")
    return size


def number_type(dtype: Any) -> np.dtype[Any]:
    try:
        parsed: np.dtype[Any] = np.dtype(dtype)
        if parsed in (np.float64, np.float32):
            return parsed
    except TypeError:
        pass
    raise InvalidInput(f'dtype must be "float64" or "float32", not {dtype!r}')


def _method(given: Any) -> Strategy | Method:
    known: dict[str, Strategy | Method] = {**METHODS, **STRATEGIES}
    name = re.sub(r"^de/|[-/_ ]", "", str(given).lower())
    if name not in known:
        raise InvalidInput(f"unknown method {given!r}; choose from {', '.join(known)}")
    return known[name]
