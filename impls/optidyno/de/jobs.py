"""Turns the arguments that `minimize` and `minimize_many` share into a job."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from optidyno.compiler.objective import Objective
from optidyno.core import checks as common
from optidyno.core import rng
from optidyno.core.checks import count, real
from optidyno.core.errors import InvalidInput
from optidyno.de import checks, terms
from optidyno.de.adaptive import planning, rules
from optidyno.de.adaptive.engine import TO_THE_END
from optidyno.de.adaptive.rules import Method
from optidyno.de.backends import BACKENDS
from optidyno.de.job import AdaptiveJob, Job
from optidyno.de.strategies import STRATEGIES, Strategy
from optidyno.de.watch import Limits
from optidyno.de.workers import Caller

# Of the classic settings tried, these solved the most built-in and NIST problems.
_CLASSIC_AUTO, _CLASSIC_AUTO_MUTATION = STRATEGIES["rand1exp"], 0.7
_MOST_FOR_ADAPTIVE_AUTO = 2**14  # members; ranking more would outweigh the rest on a GPU
_MUTATION, _RECOMBINATION = 0.5, 0.9
_POPULATION = 64
_GENERATIONS_PER_VARIABLE = 1000
_MOST_PER_VARIABLE = 256_000
_MOST_SAMPLED = 256
_STEPS_IN_AUTO = 150_000  # under a second, which is all that a failed attempt at staging can waste


def make(
    func: Callable[..., Any] | str,
    bounds: Any,
    *,
    args: Any = (),
    method: str = "auto",
    population: int | None = None,
    x0: Any = None,
    max_evals: float | None = None,
    max_seconds: float | None = None,
    target: float | None = None,
    backend: str = "auto",
    seed: int = 0,
    mutation: float | None = None,
    recombination: float | None = None,
    dtype: Any = "float64",
    vectorized: bool = False,
    device: str | None = None,
    threads: int | None = None,
    constraints: Any = None,
    integrality: Any = None,
    data: Sequence[Any] = (),
    max_generations: int | None = None,
    workers: Any = None,
) -> tuple[Job | AdaptiveJob, Limits]:
    """Each of `data` has a row for each problem. The job has the first rows, before `args`."""
    if not callable(func) and not isinstance(func, str):
        raise InvalidInput(f"func must be callable, or a string of CUDA C, not {func!r:.80}")
    box = common.box(bounds, checks.number_type(dtype), checks.MAX_DIM)
    args = (*(each[0] for each in data), *common.args(args))
    sample = [each[:: -(-len(each) // _MOST_SAMPLED)] for each in data]
    steps = _STEPS_IN_AUTO if backend == "auto" else Objective.steps
    stated = terms.read(
        Objective(func, args, bool(vectorized), *box, len(data), False, sample, steps),
        constraints,
        integrality,
    )
    start = checks.start_point(x0, box)
    plain = stated.plain
    budget = None if max_evals is None else min(count("max_evals", max_evals), TO_THE_END)
    asked = None if population is None else count("population", population, checks.MAX_POPULATION)
    task: dict[str, Any] = {
        "objective": stated.folded(),
        "terms": stated,
        "call": Caller(plain, workers),
        "x0": None if start is None else start.clip(plain.lower, plain.upper),
        "target": None if target is None else real("target", target),
        "key": rng.root_key(seed),
        "device": common.device(device),
        "threads": common.threads(threads),
        "is_named": backend != "auto",
    }

    chosen, is_tuned = checks.method(method), mutation is not None or recombination is not None
    adapts = all(each.adapts for each in BACKENDS if each.name == backend)
    if chosen is rules.AUTO and (is_tuned or not adapts or (asked or 0) > _MOST_FOR_ADAPTIVE_AUTO):
        chosen, mutation = _CLASSIC_AUTO, _CLASSIC_AUTO_MUTATION if mutation is None else mutation
    dim = len(plain.lower)
    if isinstance(chosen, Strategy):
        usual = _POPULATION if budget is None else min(_POPULATION, budget // 20)
        size = _population(asked, usual, chosen, budget)
        scale = real("mutation", _MUTATION if mutation is None else mutation, 0, 2)
        rate = real(
            "recombination", _RECOMBINATION if recombination is None else recombination, 0, 1
        )
        classic = Job(**task, strategy=chosen, population=size, mutation=scale, recombination=rate)
        most = _GENERATIONS_PER_VARIABLE * dim * size
        return classic, _limits(budget, max_seconds, max_generations, most)
    if is_tuned:
        raise InvalidInput(
            f"{chosen.name} adapts mutation and recombination itself; leave them out"
        )
    if asked is not None:
        count(f"{chosen.name}'s population", asked, rules.MOST_MEMBERS)
    standard = planning.EVALUATIONS_PER_VARIABLE * dim
    usual = int(planning.usual_population(chosen, dim, min(budget or standard, standard)))
    size = _population(asked, usual, chosen, budget)
    job = AdaptiveJob(**task, method=chosen, population=size, is_population_fixed=asked is not None)
    most = _MOST_PER_VARIABLE * dim if chosen.restarts else standard
    return job, _limits(budget, max_seconds, max_generations, max(most, 1000 * (asked or 0)))


def _population(
    asked: int | None, usual: int, method: Strategy | Method, budget: int | None
) -> int:
    least = method.smallest_population
    if (size := max(usual, least) if asked is None else asked) < least:
        raise InvalidInput(f"{method.name} needs a population of at least {least}, not {size}")
    if budget is not None and budget < size:
        raise InvalidInput(f"max_evals={budget} does not cover the starting population of {size}")
    return size


def _limits(budget: int | None, max_seconds: Any, max_generations: Any, most: int) -> Limits:
    seconds = common.max_seconds(max_seconds)
    generations = math.inf if max_generations is None else count("max_generations", max_generations)
    is_open = budget is None and seconds == math.inf
    return Limits(most if is_open else budget or math.inf, seconds, generations, is_open)
