"""The change points of a history, with the commits that brought them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from optidyno.core.errors import InvalidInput
from optidyno.harness import commits, units
from optidyno.harness.history.readings import Commit, History, Reading

_FEWEST_RESULTS = 3


class Change(NamedTuple):
    """A lasting step in one case's values on one machine."""

    reading: Reading
    """The first at the new level."""
    before: float
    after: float
    since: Commit
    until: Commit
    """The cause is after `since`, and no later than `until`."""
    doubts: tuple[str, ...]

    @property
    def is_worse(self) -> bool:
        return (self.after < self.before) == self.reading.benchmark.higher_is_better

    @property
    def case(self) -> str:
        name = self.reading.benchmark.name
        return f"{name}({self.reading.label})" if self.reading.parameters else name

    @property
    def size(self) -> str:
        """As in "+12%" or "3×"."""
        if self.before <= 0 or self.after <= 0:
            return "up" if self.after > self.before else "down"
        ratio = self.after / self.before
        return f"{ratio - 1:+.0%}" if 0.5 < ratio < 2 else units.times(ratio)

    @property
    def values(self) -> str:
        return " to ".join(map(self.reading.benchmark.write, (self.before, self.after)))


def by_case(readings: Sequence[Reading]) -> list[list[Reading]]:
    """One benchmark's readings, as a line for each combination of parameters."""
    lines = defaultdict(list)
    for each in readings:
        lines[each.parameters].append(each)
    return list(lines.values())


def find(history: History) -> list[Change]:
    """Newest first."""
    # One commit often moves many benchmarks, and each answer from git costs a process.
    suspects = cache(partial(_other_suspects, history))
    found = [
        change
        for system in sorted({each.benchmark.system for each in history.readings})
        for readings in history.series(system).values()
        for line in by_case(readings)
        for change in _of_line(history, line, suspects)
    ]
    return sorted(found, key=lambda each: (-each.reading.commit.position, not each.is_worse))


def _of_line(
    history: History, line: Sequence[Reading], suspects: Callable[[Commit, Commit, int], str]
) -> Iterator[Change]:
    from optidyno.harness.history.change_points import steps

    values = [each.value for each in line]
    for step in steps(values):
        first, since, until = line[step.place], line[step.earliest - 1], line[step.latest]
        doubts = [suspects(since.commit, until.commit, step.latest - step.earliest)]
        near = line[step.earliest - 1 : step.latest + 1]
        if len({history.processors[each.machine, each.commit] for each in near}) > 1:
            doubts.append("the CPU changed too")
        is_exact = len(set(values[step.start : step.end])) == 2
        count, side = min((step.end - step.place, "since"), (step.place - step.start, "before"))
        if count < _FEWEST_RESULTS and not is_exact:
            doubts.append(f"only {count} result{'s' * (count > 1)} {side}, so it may be noise")
        told = tuple(filter(None, doubts))
        yield Change(first, step.before, step.after, since.commit, until.commit, told)


def _other_suspects(history: History, since: Commit, until: Commit, recorded: int) -> str:
    """Noise blurs a step's place, and commits with no results may lie between those with some."""
    span = f"{since.name}..{until.name}"
    try:
        behind, ahead = commits.distance(history.repository, since.hash, until.hash)
    except InvalidInput:
        return f"or another commit in {span}" if recorded else f"or an unrecorded commit in {span}"
    if behind:
        return f"{since.name}, which it is compared with, is on another branch"
    return f"or another of the {ahead:,} commits in {span}" if ahead > 1 else ""
