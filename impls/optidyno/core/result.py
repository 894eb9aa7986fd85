"""What every optimiser returns. This module loads no NumPy, so that `import optidyno` is quick."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_MOST_CHARACTERS = 300


class Stop(StrEnum):
    """Why a run ended. Members equal their strings: `result.stop == "target"`."""

    TARGET = "target"
    """The value reached `target`."""
    CONVERGED = "converged"
    """The search judged that it had found the minimum."""
    MAX_EVALS = "max_evals"
    """The budget of evaluations was spent."""
    MAX_SECONDS = "max_seconds"
    """The time was spent."""
    MAX_GENERATIONS = "max_generations"
    """The limit on generations was reached."""
    SOLVED = "solved"
    """The circuit is proved right on every case."""
    EXHAUSTED = "exhausted"
    """Every point was tried."""
    STALLED = "stalled"
    """The search stopped improving, or found no new point to try."""
    INTERRUPTED = "interrupted"
    """Ctrl-C was pressed."""
    CALLBACK = "callback"
    """The callback ended it."""
    RUNNING = "running"
    """It has not ended: an `Optimizer` has more to ask."""
    NOT_FINITE = "not_finite"
    """The objective was always NaN or infinite, or a fit's data was bad."""
    BROKEN = "broken"
    """Nothing more could be measured."""


MESSAGES = {
    Stop.TARGET: "The target was reached.",
    Stop.CONVERGED: "The search converged.",
    Stop.MAX_EVALS: "The budget of evaluations was used up.",
    Stop.MAX_SECONDS: "The time limit was reached.",
    Stop.MAX_GENERATIONS: "The limit on generations was reached.",
    Stop.SOLVED: "The problem was solved.",
    Stop.EXHAUSTED: "Every point was tried.",
    Stop.STALLED: "The search stalled.",
    Stop.INTERRUPTED: "The run was interrupted.",
    Stop.CALLBACK: "The callback stopped the run.",
    Stop.RUNNING: "The search is not over.",
    Stop.NOT_FINITE: "The search stopped early, since the objective was always NaN or infinite.",
    Stop.BROKEN: "The run stopped early, since nothing more could be measured.",
}


class History(NamedTuple):
    """Columns, with an entry for each step of the run."""

    evaluations: "NDArray[np.int64]"
    """The total so far."""
    value: "NDArray[np.float64]"
    """The best so far."""
    population: "NDArray[np.int64]"
    """The points in one generation of that step."""
    seconds: "NDArray[np.float64]"
    """The search's wall time so far."""

    @classmethod
    def of(cls, rows: Iterable[tuple[int, float, int, float]]) -> "History":
        """From rows of (evaluations, value, population, seconds)."""
        import numpy as np

        evaluations, value, population, seconds = np.array(list(rows), float).reshape(-1, 4).T
        return cls(evaluations.astype(np.int64), value, population.astype(np.int64), seconds)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """The best solution found, and how it was found."""

    # A subclass passes `repr=False` too, to keep the printed summary.
    solution: Any
    """The best point, circuit or configuration."""
    value: float
    """The objective's value at `solution`."""
    evaluations: int
    """How many candidates were evaluated, those before a checkpoint included."""
    seconds: float
    """Wall time of the search, with the device synchronised and compilation left out."""
    stop: Stop
    """Why the run ended."""
    backend: str
    """The name of the one that ran."""
    seed: int
    """Pass it back as `seed=` to repeat the run."""
    compile_seconds: float = 0.0
    """Wall time spent before the search on imports, compilation and allocation."""
    notes: tuple[str, ...] = ()
    """Anything else worth knowing, such as why the objective took a slow path."""
    history: History = None  # type: ignore[assignment]
    """Where none was recorded, it has only the end of the run."""
    fell_short: bool = False
    """It missed its `target`, or had no budget and met a limit before it converged."""

    def __post_init__(self) -> None:
        if self.history is None:
            end = self.evaluations, self.value, 1, self.seconds
            vars(self)["history"] = History.of([end])

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles from before `history` lack it."""
        vars(self).update(state)
        self.__post_init__()

    @property
    def x(self) -> Any:
        """SciPy's name for `solution`."""
        return self.solution

    @property
    def fun(self) -> float:
        """SciPy's name for `value`."""
        return self.value

    @property
    def nfev(self) -> int:
        """SciPy's name for `evaluations`."""
        return self.evaluations

    @property
    def success(self) -> bool:
        """It has a valid solution, did not fall short, and was not stopped from outside."""
        is_cut_off = self.stop in (Stop.INTERRUPTED, Stop.CALLBACK, Stop.BROKEN)
        return bool(self.value < math.inf) and not (self.fell_short or is_cut_off)

    @property
    def message(self) -> str:
        """Why the run ended, and what it did not achieve."""
        if not self.value < math.inf:
            return f"{MESSAGES[self.stop]} No valid solution was found."
        has_missed = self.fell_short and self.stop != Stop.RUNNING
        return MESSAGES[self.stop] + " It fell short of its goal." * has_missed

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """A Matplotlib figure of the history, saved too if a PNG, SVG or PDF file is named."""
        from optidyno.core import plots

        return plots.drawn(lambda figure: plots.history(figure, self.history), path)

    def _summary(self) -> dict[str, object]:
        """The lines that it prints as. A subclass adds its own."""
        return {
            "message": self.message,
            "success": self.success,
            "value": f"{self.value:.10g}",
            "solution": self.solution,
            "evaluations": f"{self.evaluations:,} in {self.seconds:.3g} s",
            "backend": self.backend,
            "seed": self.seed,
        }

    def __repr__(self) -> str:
        return summary([*self._summary().items(), *(("note", each) for each in self.notes)])


def summary(rows: list[tuple[str, object]]) -> str:
    """A line for each name and value, with long values cut short."""
    import numpy as np

    width, lines = max(len(name) for name, _ in rows), []
    for name, value in rows:
        with np.printoptions(threshold=12, edgeitems=3):
            text = " ".join(str(value).split())
        cut = text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]} ..."
        lines.append(f"{name:>{width}}: {cut}")
    return "\n".join(lines)
