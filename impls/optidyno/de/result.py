"""What `minimize` and `minimize_many` report."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import optidyno
from optidyno.core import plots
from optidyno.core.result import History as History  # pickles look for it here
from optidyno.core.result import Stop, summary


@dataclass(frozen=True, kw_only=True, eq=False)
class Progress:
    """What a callback gets, after each generation."""

    solution: NDArray[Any]
    """The best point so far."""
    value: float
    """The objective's value there. Infinite until a feasible point is found."""
    evaluations: int
    """How many points have been evaluated."""
    generations: int
    """How many have run."""
    population: int
    """The number of points in this generation."""
    seconds: float
    """Wall time of the search so far."""
    stage: str
    """"evolve", "polish" in a local search, or "measure" at a noisy run's answer."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(optidyno.Result):
    """What `minimize` returns."""

    generations: int
    """How many ran."""
    violation: float
    """The total by which the solution breaks the constraints. If it is not 0, `value` is inf."""
    stderr: float | None = None
    """With `noisy=True`, the standard error of `value`, which is a mean of fresh evaluations."""

    def _summary(self) -> dict[str, object]:
        lines = super()._summary()
        if self.stderr is not None and self.stderr > 0:
            lines["value"] = f"{lines['value']} ± {self.stderr:.2g}"
        return lines


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Results:
    """What `minimize_many` returns: arrays with a row for each problem. `results[n]` is one."""

    solution: NDArray[Any]
    """Each problem's best point."""
    value: NDArray[np.float64]
    """The objective's value at each."""
    evaluations: NDArray[np.int64]
    """How many points each problem evaluated."""
    stop: NDArray[np.str_]
    """Why each ended, as the string of an `optidyno.Stop`."""
    seed: NDArray[np.uint64]
    """Each problem's. Pass them back as `seed=` to repeat the call."""
    seconds: float
    """Wall time of all the searches, with compilation left out."""
    compile_seconds: float
    """Wall time spent before the search on imports, compilation and allocation."""
    backend: str
    """The name of the one that ran."""
    notes: tuple[str, ...]
    """Anything else worth knowing, such as why the objective took a slow path."""
    fell_short: NDArray[np.bool_] | bool = False
    """For each: it missed `target`, or had no budget and met a limit before it converged."""
    stderr: NDArray[np.float64] | None = None
    """With `noisy=True`, the standard error of each value."""

    @property
    def x(self) -> NDArray[Any]:
        """SciPy's name for `solution`."""
        return self.solution

    @property
    def fun(self) -> NDArray[np.float64]:
        """SciPy's name for `value`."""
        return self.value

    @property
    def nfev(self) -> NDArray[np.int64]:
        """SciPy's name for `evaluations`."""
        return self.evaluations

    @property
    def success(self) -> NDArray[np.bool_]:
        """For each, as `optidyno.Result.success`."""
        is_cut_off = self.stop == Stop.INTERRUPTED
        return np.asarray((self.value < np.inf) & ~(self.fell_short | is_cut_off))

    @property
    def message(self) -> str:
        """How many ended for each reason."""
        stops, counts = np.unique(self.stop, return_counts=True)
        return ", ".join(f"{count:,} {stop}" for stop, count in zip(stops, counts, strict=True))

    @property
    def history(self) -> History:
        """Each column has a row for each problem, with one entry: the end of its run."""
        spent, ones = self.evaluations[:, None], np.ones((len(self), 1), np.int64)
        return History(spent, self.value[:, None], ones, np.full(ones.shape, self.seconds))

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """A Matplotlib figure of the values in order, saved too if a file is named."""

        def draw(figure: Any) -> None:
            axes = figure.subplots()
            axes.plot(np.sort(self.value), color=plots.BLUE, marker=".")
            axes.set(xlabel="problems, from best to worst", ylabel="value")

        return plots.drawn(draw, path)

    def __repr__(self) -> str:
        rows: list[tuple[str, object]] = [
            ("message", self.message),
            ("success", f"{np.count_nonzero(self.success):,} of {len(self):,}"),
            ("value", self.value),
            ("evaluations", f"{self.evaluations.sum():,} in {self.seconds:.3g} s"),
            ("backend", self.backend),
        ]
        return summary([*rows, *(("note", each) for each in self.notes)])

    def __len__(self) -> int:
        """The number of problems."""
        return len(self.value)

    def __getitem__(self, problem: int) -> optidyno.Result:
        """One problem's result. Its times are those of the whole call."""
        return optidyno.Result(
            solution=self.solution[problem],
            value=float(self.value[problem]),
            evaluations=int(self.evaluations[problem]),
            stop=Stop(self.stop[problem]),
            seed=int(self.seed[problem]),
            seconds=self.seconds,
            compile_seconds=self.compile_seconds,
            backend=self.backend,
            fell_short=bool(np.broadcast_to(self.fell_short, len(self))[problem]),
        )

    def __iter__(self) -> Iterator[optidyno.Result]:
        """Each problem's result, in order."""
        return (self[problem] for problem in range(len(self)))
