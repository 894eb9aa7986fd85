"""What `minimize` and `minimize_many` report."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import optidyno
from optidyno.core import checks, plots
from optidyno.core.result import Stop

_RATIO_FOR_LOG_SCALE = 1e3


@dataclass(frozen=True, kw_only=True, eq=False)
class Progress:
    """What a callback gets, after each generation."""

    solution: NDArray[Any]
    value: float
    """Infinite until a feasible point is found."""
    evaluations: int
    generations: int
    population: int
    """The number of points in this generation."""
    seconds: float
    stage: str
    """"evolve", or "polish" in a local search."""


class History(NamedTuple):
    """Columns, with an entry for each time that the search was looked at."""

    evaluations: NDArray[np.int64]
    value: NDArray[np.float64]
    """The best so far."""
    population: NDArray[np.int64]
    seconds: NDArray[np.float64]


@dataclass(frozen=True, kw_only=True, eq=False)
class Result(optidyno.Result):
    generations: int
    violation: float
    """The total by which the solution breaks the constraints. If it is not 0, `value` is inf."""
    history: History

    def __repr__(self) -> str:
        shown = (f"{name}={each!r}" for name, each in vars(self).items() if name != "history")
        return f"Result({', '.join(shown)})"

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """A Matplotlib figure of the history, saved too if a PNG, SVG or PDF file is named."""
        file = None if path is None else checks.path("path", path)
        plots.check(file)
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6.4, 4.8), layout="constrained")
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
        spent, values, sizes, _ = self.history
        known = values[np.isfinite(values)]
        top.plot(spent, values, drawstyle="steps-post", color=plots.BLUE)
        top.set_ylabel("best value")
        magnitudes = np.abs(known[known != 0])
        if len(magnitudes) and known.max() / _RATIO_FOR_LOG_SCALE > magnitudes.min():
            near_zero = {} if known.min() > 0 else {"linthresh": magnitudes.min()}
            top.set_yscale("symlog" if near_zero else "log", **near_zero)
        bottom.plot(spent, sizes, drawstyle="steps-pre", color=plots.GREY)
        bottom.set(xlabel="evaluations", ylabel="population", ylim=(0, None))
        plots.save(figure, file)
        return figure


@dataclass(frozen=True, kw_only=True, eq=False)
class Results:
    """The first five fields have a row for each problem. `results[n]` is one problem's."""

    solution: NDArray[Any]
    value: NDArray[np.float64]
    evaluations: NDArray[np.int64]
    stop: NDArray[np.str_]
    seed: NDArray[np.uint64]
    seconds: float
    compile_seconds: float
    backend: str
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, problem: int) -> optidyno.Result:
        """Its times are those of the whole call."""
        return optidyno.Result(
            solution=self.solution[problem],
            value=float(self.value[problem]),
            evaluations=int(self.evaluations[problem]),
            stop=Stop(self.stop[problem]),
            seed=int(self.seed[problem]),
            seconds=self.seconds,
            compile_seconds=self.compile_seconds,
            backend=self.backend,
        )

    def __iter__(self) -> Iterator[optidyno.Result]:
        return (self[problem] for problem in range(len(self)))
