"""How good an answer each contender finds, on the same budget or with none."""

import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from optidyno.core import files
from optidyno.core.backend import why_missing
from optidyno.core.errors import InvalidInput
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import Box, search
from optidyno.harness.compare.workload import BEST_PEER, Goal, Request, Run, Workload
from optidyno.harness.compare.workloads import easy_fits, functions

_TARGETS = np.geomspace(100, functions.LEAST_ERROR, 51)
_SEEDS, _NIST_BUDGET, _NIST_TOLERANCE = range(1, 6), 100_000, 1e-6
_MOST_BYTES = 2**20
_USUAL, _LONG = ((100, 1000), (10,)), ((100, 1000, 10_000), (10, 20, 40))
"""BBOB's evaluations for each variable, and its dimensions."""
_SHARES = {(1000, 10): 0.68, (10_000, 10): 0.88}
_MOST_FOR_EASY_FITS = 40_000  # a quarter of what the first release took

# The "higher difficulty" problems of NIST's Statistical Reference Datasets, as their files state.
MODELS: dict[str, Callable[..., Any]] = {
    "Bennett5": lambda x, a, b, c: a * (b + x) ** (-1 / c),
    "BoxBOD": lambda x, a, b: a * (1 - np.exp(-b * x)),
    "Eckerle4": lambda x, a, b, c: a / b * np.exp(-0.5 * ((x - c) / b) ** 2),
    "MGH09": lambda x, a, b, c, d: a * (x**2 + x * b) / (x**2 + x * c + d),
    "MGH10": lambda x, a, b, c: a * np.exp(b / (x + c)),
    "Rat42": lambda x, a, b, c: a / (1 + np.exp(b - c * x)),
    "Rat43": lambda x, a, b, c, d: a / (1 + np.exp(b - c * x)) ** (1 / d),
    "Thurber": lambda x, a, b, c, d, e, f, g: (
        (a + x * (b + x * (c + x * d))) / (1 + x * (e + x * (f + x * g)))
    ),
}


def _share(dim: int, budget: int, contender: Contender, case: tuple[Any, int]) -> list[Run]:
    box, least = functions.instance(case[0], dim, case[1])
    run = search(contender, box, budget, case[1])
    share = np.mean(run["value"] - least <= _TARGETS)
    return [{"share": share, "evaluations": run["evaluations"], "notes": run["notes"]}]


def _targets(suite: str, cases: Any, dim: int, each: int, **options: Any) -> Workload:
    name, measure = f"{suite}, D={dim}, {each}D evaluations", partial(_share, dim, each * dim)
    sizes = {"dim": dim, "max_evals": each * dim}
    return Workload(name, ("de.minimize",), measure, list(cases), sizes=sizes, **options)


class Dataset(NamedTuple):
    """One of NIST's. Each parameter lies between 0 and ten times the larger of its two starts."""

    name: str
    x: Any
    y: Any
    bounds: list[tuple[float, float]]
    certified: float
    deviations: Any
    """The certified standard deviation of each parameter."""

    def residuals(self, points: Any) -> Any:
        parameters = points if points.ndim == 1 else points.T[..., None]
        return self.y - MODELS[self.name](self.x, *parameters)

    def squares(self, points: Any) -> Any:
        return (self.residuals(points) ** 2).sum(-1)


def read_dataset(name: str, path: Path) -> Dataset:
    """The file's certified parameters must give its certified residual, or it is refused."""
    try:
        text = files.read_text(path, _MOST_BYTES)
        y, x = np.array(text.rpartition("Data:")[2].split()[2:], float).reshape(-1, 2).T
        table = np.array(re.findall(r"^\s*b\d\s*=" + r"\s+(\S+)" * 4, text, re.M), float)
        (certified,) = map(float, re.findall(r"Residual Sum of Squares:\s+(\S+)", text))
        ends = [10 * float(max(row[:2], key=abs)) for row in table]
        bounds = [(min(n, 0.0), max(n, 0.0)) for n in ends]
        dataset = Dataset(name, x, y, bounds, certified, table[:, 3])
        if not np.isclose(dataset.squares(table[:, 2]), certified, _NIST_TOLERANCE, 0):
            raise ValueError("its data do not give its certified residual")
    except (ValueError, TypeError, IndexError) as error:
        raise InvalidInput(f"{path} is not NIST's file for {name}: {error}") from None
    return dataset


def _solved(contender: Contender, case: tuple[Dataset, int]) -> list[Run]:
    dataset, seed = case
    enough = dataset.certified * (1 + _NIST_TOLERANCE)
    box = Box(dataset.squares, dataset.bounds, enough, dataset.residuals)
    run = search(contender, box, _NIST_BUDGET, seed)
    return [
        {"solved": run["value"] <= enough, "evaluations": run["evaluations"], "notes": run["notes"]}
    ]


def _to_the_end(contender: Contender, box: Box, enough: float, seed: int) -> list[Run]:
    """The contender says when it has converged."""
    run = search(contender, box, math.inf, seed)
    spent = {"evaluations": run["evaluations"], "usual_evaluations": run["evaluations"]}
    return [{"solved": run["value"] <= enough, "notes": run["notes"]} | spent]


def _hard_to_the_end(contender: Contender, case: tuple[Dataset, int]) -> list[Run]:
    dataset, seed = case
    box = Box(dataset.squares, dataset.bounds)
    return _to_the_end(contender, box, dataset.certified * (1 + _NIST_TOLERANCE), seed)


def _easy_to_the_end(contender: Contender, case: tuple[str, int]) -> list[Run]:
    box, least = easy_fits.instance(case[0])
    return _to_the_end(contender, box, least * (1 + _NIST_TOLERANCE) + 1e-18, case[1])


def _easy() -> Workload:
    cases = list(product(easy_fits.FITS, _SEEDS))
    goal = Goal(f"median ≤ {_MOST_FOR_EASY_FITS:,}", "usual_evaluations", most=_MOST_FOR_EASY_FITS)
    name = f"Easier fits, {len(cases)} runs with no budget"
    return Workload(name, ("de.no_budget",), _easy_to_the_end, cases, goals=[goal])


def nist_datasets(request: Request) -> tuple[list[Dataset], str | None]:
    """Those in the data folder; and if one is missing, what to do."""
    paths = {name: request.find(f"{name}.dat") for name in MODELS}
    missing = [f"{name}.dat" for name, path in paths.items() if not path]
    absent = f"NIST's {missing[0]} is needed; name its folder with --data" if missing else None
    return [read_dataset(name, path) for name, path in paths.items() if path], absent


def _nist(request: Request, has_budget: bool) -> Workload:
    datasets, absent = nist_datasets(request)
    cases = list(product(datasets, _SEEDS))
    runs = len(MODELS) * len(_SEEDS)
    limit = f"of {_NIST_BUDGET:,} evaluations" if has_budget else "with no budget"
    return Workload(
        f"NIST's hard fits, {runs} runs {limit}",
        ("de.minimize", "de.least_squares") if has_budget else ("de.no_budget",),
        _solved if has_budget else _hard_to_the_end,
        cases,
        goals=[Goal("every fit", "solved", runs)],
        sizes={"max_evals": _NIST_BUDGET} if has_budget else {},
        absent=absent,
        uses_data=True,
    )


def plan(request: Request) -> Iterator[Workload]:
    """The smallest budgets first."""
    yield _targets("five shifted functions", product(functions.SHIFTED, (1, 2)), 5, 400)
    if request.is_quick:
        return
    absent = why_missing("ioh", "peers")
    lead = Goal("ahead of every peer", "share", 1, peer=BEST_PEER)
    for each, dim in product(*_LONG if request.is_long else _USUAL):
        least = _SHARES.get((each, dim))
        goals = [lead, Goal(f"share ≥ {least}", "share", least)] if least else [lead]
        yield _targets("BBOB", product(range(1, 25), _SEEDS), dim, each, absent=absent, goals=goals)
    yield _nist(request, has_budget=True)
    if request.is_long:
        yield from (_easy(), _nist(request, has_budget=False))
