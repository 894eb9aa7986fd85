"""Single fits from bounds alone: whether each is the best, and whether its errors are right."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import Answer
from optidyno.harness.compare.workload import Goal, Request, Run, Workload
from optidyno.harness.compare.workloads import accuracy, easy_fits
from optidyno.harness.compare.workloads.fitting.speed import LOCAL

_SEEDS = range(1, 6)
_VALUE_TOLERANCE, _ERROR_TOLERANCE = 1e-6, 0.01
_ROUNDING = 1e-15  # of each datum; it counts only where the noise is as small, as in Lanczos1


class Problem(NamedTuple):
    """One curve, and the least sum of squares."""

    model: Callable[..., Any]
    x: Any
    curve: Any
    bounds: Sequence[tuple[float, float]]
    least: float
    deviations: Any = None
    """The parameters' standard deviations, where they are certified."""


def solved(make: Callable[[Any], Problem], contender: Contender, case: Any) -> list[Run]:
    """An evaluation is the model and its Jacobian, so by differences it is n + 1 calls."""
    problem, calls = make(case[0]), 0
    size = len(problem.bounds)

    def counted(x: Any, *parameters: Any) -> Any:
        nonlocal calls
        calls += 1
        return problem.model(x, *parameters)

    offered = {"curve": problem.curve, "x": problem.x, "bounds": list(problem.bounds), "p0": None}
    model = problem.model if contender.compiles else counted
    given = contender(**offered, model=model, seed=case[1], device="cpu")
    answer = Answer.of(given)
    point, (lower, upper) = answer.point(size), np.transpose(problem.bounds)
    length = np.linalg.norm(problem.model(problem.x, *point) - problem.curve)
    enough = np.sqrt(problem.least * (1 + _VALUE_TOLERANCE))
    enough += _ROUNDING * np.linalg.norm(problem.curve)
    is_solved = length <= enough and ((lower <= point) & (point <= upper)).all()
    spent = answer.evaluations if contender.compiles else calls / (size + 1)
    run: Run = {"solved": is_solved, "usual_evaluations": spent, "evaluations": spent}
    if problem.deviations is not None:
        errors = np.asarray(getattr(given, "stderr", None), float)
        run["certified"] = is_solved and np.allclose(
            errors, problem.deviations, _ERROR_TOLERANCE, 0
        )
    return [run | {"counted_by": "the contender" if contender.compiles else "the runner"}]


def _hard(dataset: accuracy.Dataset) -> Problem:
    model, least = accuracy.MODELS[dataset.name], dataset.certified
    return Problem(model, dataset.x, dataset.y, dataset.bounds, least, dataset.deviations)


def _easier(name: str) -> Problem:
    box, least = easy_fits.instance(name)
    return Problem(easy_fits.FITS[name].model, *easy_fits.data(name), box.bounds, least)


def from_bounds(
    name: str, make: Callable[[Any], Problem], cases: Sequence[Any], **options: Any
) -> Workload:
    """Each case is what `make` takes, and a seed."""
    name, measure = f"Fitting {name} from bounds alone", partial(solved, make)
    return Workload(name, ("de.fit_one",), measure, cases, leaves_out=(LOCAL,), **options)


def plan(request: Request) -> Iterator[Workload]:
    """NIST's hard problems, and the stand-ins for its others."""
    if request.is_quick:
        return
    datasets, absent = accuracy.nist_datasets(request)
    runs = len(accuracy.MODELS) * len(_SEEDS)
    yield from_bounds(
        f"NIST's {len(accuracy.MODELS)} hard problems × {len(_SEEDS)} seeds",
        _hard,
        list(product(datasets, _SEEDS)),
        goals=[Goal("every fit, with its deviations to 1%", "certified", runs)],
        absent=absent,
        uses_data=True,
    )
    cases = list(product(easy_fits.FITS, _SEEDS))
    goals = [
        Goal("every fit", "solved", len(cases)),
        Goal("median ≤ 10,000 evaluations", "usual_evaluations", most=10_000),
    ]
    name = f"{len(easy_fits.FITS)} easier problems × {len(_SEEDS)} seeds"
    yield from_bounds(name, _easier, cases, goals=goals)
