"""One row of a summary: a figure, averaged over some workloads, beside the best rival on each."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from optidyno.harness import units
from optidyno.harness.compare.measures import Measure, measure
from optidyno.harness.compare.store import Score
from optidyno.harness.report.cards import Table
from tools.figures.stored import Results, Run, best, newest

_LEVEL = 0.002
"""Figures that differ by less than this share are level."""
_SHARES_AND_COUNTS = ("share", "solved", "hit_rate", "good", "right", "certified")
_RATIOS_TO_A_PEER = ("regret_ratio", "baseline_ratio")


class Row(NamedTuple):
    """What a row is of."""

    label: str
    system: str
    key: str
    """The figure."""
    pattern: str
    """A regular expression for the workloads' names."""
    rival: str = ""
    """The start of a contender's name. By default, the rival is the best peer."""
    also: tuple[str, ...] = ()
    """Further figures to show for both sides."""


class Pair(NamedTuple):
    """Our score and the rival's, if it ran, on one workload."""

    run: Run
    ours: Score
    theirs: Score | None


class Summary(NamedTuple):
    """A row's measurements."""

    row: Row
    pairs: Sequence[Pair]

    @property
    def measure(self) -> Measure:
        return measure(self.row.system, self.row.key)

    @property
    def rivals(self) -> list[Score]:
        return [each.theirs for each in self.pairs if each.theirs]

    @property
    def rival(self) -> str:
        names = {each.name for each in self.rivals}
        return names.pop() if len(names) == 1 else f"{self.row.rival} best on each".strip()

    @property
    def speed(self) -> float | None:
        """Ours over the rival's, if the figure is a rate or a time."""
        if not self.rivals or "second" not in self.row.key:
            return None
        ours, theirs = (_mean(n, self.row.key) for n in ([n.ours for n in self.pairs], self.rivals))
        return ours / theirs if self.measure.higher_is_better else theirs / ours


def _mean(scores: Iterable[Score], key: str) -> float:
    values = [each.figures[key] for each in scores]
    is_plain = key in _SHARES_AND_COUNTS or min(values) <= 0
    return statistics.fmean(values) if is_plain else statistics.geometric_mean(values)


def _pairs(results: Results, row: Row) -> Iterator[Pair]:
    for run in results.of(row.system, row.pattern):
        if (ours := run.work.ours) and row.key in ours.figures:
            others = (each for each in run.work.scores if each is not ours)
            rivals = (
                n for n in others if (n.name.startswith(row.rival) if row.rival else n.is_peer)
            )
            yield Pair(run, ours, best(rivals, measure(row.system, row.key)))


def summarise(results: Results, rows: Iterable[Row]) -> Iterator[Summary]:
    """The rows that were measured. Where a rival ran, only the workloads that it ran count."""
    for row in rows:
        pairs = list(_pairs(results, row))
        pairs = [each for each in pairs if each.theirs] or ([] if row.rival else pairs)
        runs = newest(each.run for each in pairs)
        if runs:
            yield Summary(row, [each for each in pairs if any(each.run is n for n in runs)])


def _cell(summary: Summary, scores: Sequence[Score]) -> str:
    row, texts = summary.row, []
    for key in (row.key, *row.also):
        if scores and all(key in each.figures for each in scores):
            shown, value = measure(row.system, key), _mean(scores, key)
            text = shown.write(value)
            if key in _RATIOS_TO_A_PEER:  # a run's base is its best peer, which may be another
                text = units.times(value / _mean(summary.rivals or scores, key))
            texts.append(text if key == row.key else f"{shown.heading} {text}")
    return ", ".join(texts)


def _verdict(summary: Summary) -> str:
    key, sign = summary.row.key, 1 if summary.measure.higher_is_better else -1
    counts = dict.fromkeys(("ahead", "level", "**behind**"), 0)
    for _, ours, theirs in summary.pairs:
        if theirs:
            lead = sign * (ours.figures[key] - theirs.figures[key])
            is_level = abs(lead) <= _LEVEL * abs(theirs.figures[key])
            counts["level" if is_level else "ahead" if lead > 0 else "**behind**"] += 1
    words = [word + f" on {n}" * (len(summary.pairs) > 1) for word, n in counts.items() if n]
    return ", ".join([units.times(summary.speed), *words] if summary.speed else words)


def label(summary: Summary) -> str:
    """The row's, with the GPU's model for `{gpu}` and the number of workloads for `{n}`."""
    cards = dict.fromkeys(each.run.name.partition(",")[0] for each in summary.pairs)
    return summary.row.label.format(gpu=" and ".join(cards), n=len(summary.pairs))


def table(results: Results, rows: Iterable[Row], *, has_sources: bool = True) -> Table:
    """A row for each that was measured, with the files that it came from."""
    body = []
    for each in summarise(results, rows):
        theirs = f"{each.rival}: {_cell(each, each.rivals)}" if each.rivals else units.ABSENT
        ours = _cell(each, [pair.ours for pair in each.pairs])
        files = ", ".join(dict.fromkeys(pair.run.file for pair in each.pairs))
        body.append([label(each), ours, theirs, _verdict(each), *[files] * has_sources])
    return Table(
        ["Work and figure", "optidyno", "Compared with", "Result", *["File"] * has_sources], body
    )
