"""What every optimiser returns."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Stop(StrEnum):
    """Why a run ended. Members equal their strings: `result.stop == "target"`."""

    TARGET = "target"
    CONVERGED = "converged"
    MAX_EVALS = "max_evals"
    MAX_SECONDS = "max_seconds"
    MAX_GENERATIONS = "max_generations"
    SOLVED = "solved"
    EXHAUSTED = "exhausted"
    STALLED = "stalled"
    INTERRUPTED = "interrupted"
    CALLBACK = "callback"


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """The best solution found, and how it was found."""

    solution: Any
    value: float
    evaluations: int
    seconds: float
    """Wall time of the search, with the device synchronised and compilation left out."""
    stop: Stop
    backend: str
    seed: int
    """Pass it back as `seed=` to repeat the run."""
    compile_seconds: float = 0.0
    """Wall time spent before the search on imports, compilation and allocation."""
    notes: tuple[str, ...] = ()
    """Anything else worth knowing, such as why the objective took a slow path."""
