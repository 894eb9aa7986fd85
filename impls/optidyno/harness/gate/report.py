"""What a run of the gate found."""

from dataclasses import dataclass, field
from enum import StrEnum


class Verdict(StrEnum):
    """In the order shown, which puts first the one that decides the exit status."""

    BROKEN = "broken"
    REGRESSION = "regression"
    INCONCLUSIVE = "inconclusive"
    NEW = "new"
    NO_BASELINE = "no baseline"
    REMOVED = "removed"
    IMPROVED = "improved"
    PASS = "pass"
    SKIPPED = "skipped"


EXIT_STATUS = {Verdict.PASS: 0, Verdict.REGRESSION: 1, Verdict.BROKEN: 2, Verdict.INCONCLUSIVE: 3}


@dataclass(frozen=True)
class Culprit:
    """What bisection found: one commit, or several that it could not tell apart."""

    commits: list[str]
    """Hashes. The working tree's uncommitted changes are "working tree"."""
    description: str


@dataclass(frozen=True)
class Cause:
    """A function whose own time grew, with that of the libraries that it calls."""

    function: str
    file: str
    line: int
    share: float
    """Of the growth in all the functions."""
    seconds: float
    """What it added to one call of the benchmark. For one that times itself, under the profiler."""
    calls: tuple[float, float]
    """On BASE and on HEAD."""
    caller: str | None = None
    """If it is called more often, the function that added most of those calls."""


@dataclass(frozen=True)
class Row:
    """One benchmark at one combination of parameters. What was not measured is None."""

    name: str
    verdict: Verdict
    note: str = ""
    output: str = ""
    """The end of what a failed benchmark printed."""
    unit: str | None = None
    higher_is_better: bool | None = None
    threshold: float | None = None
    base: float | None = None
    head: float | None = None
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    restarts: int = 0
    seconds: float = 0.0
    culprit: Culprit | None = None
    two_sided: bool = False
    is_worse: bool = False
    """It is certainly worse on HEAD, which it can be and still pass."""
    detectable: float | None = None
    """The least worsening, as a share, that would all but surely not have passed."""
    causes: list[Cause] = field(default_factory=list)
    beside: "Row | None" = None
    """With `--count`: whichever of its time and its instructions did not give the verdict."""


@dataclass
class Report:
    """One run. With `Row`, it defines the keys of the JSON file."""

    base: str
    head: str
    base_commit: str | None = None
    head_commit: str | None = None
    """None for the working tree."""
    seed: int = 0
    seconds: float = 0.0
    problem: str | None = None
    """Why the gate as a whole is broken, with the remedy."""
    rows: list[Row] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        found = {Verdict.BROKEN} if self.problem else {row.verdict for row in self.rows}
        return next((each for each in Verdict if each in found & set(EXIT_STATUS)), Verdict.PASS)
