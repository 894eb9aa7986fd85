"""The pieces of a page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from optidyno.harness.compare.measures import Measure
from optidyno.harness.compare.store import Comparison
from optidyno.harness.report.charts import Chart
from optidyno.harness.units import ABSENT


class Table(NamedTuple):
    """Text in rows and columns."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Card:
    """A chart with its numbers, or a table alone."""

    title: str
    subtitle: str
    table: Table
    """The chart's numbers, or with no chart, the card's whole content."""
    chart: Chart | None = None


class Topic(NamedTuple):
    """Cards under one heading."""

    title: str
    cards: Sequence[Card]
    note: str = ""
    """With no cards, why there are none."""
    is_folded: bool = False


def pivot(corner: str, cells: Iterable[tuple[str, str, str]]) -> Table:
    """From a row's name, a column's name and the text there, each in the order first met."""
    texts = {(row, column): text for row, column, text in cells}
    rows, columns = (list(dict.fromkeys(key[n] for key in texts)) for n in (0, 1))
    body = [[row, *(texts.get((row, column), ABSENT) for column in columns)] for row in rows]
    return Table([corner, *columns], body)


def by_contender(workloads: Sequence[Comparison], measure: Measure) -> Table:
    """One figure, with a row for each workload and a column for each contender."""
    cells = ((n.name, s.name, s.written(measure)) for n in workloads for s in n.having(measure.key))
    return pivot("", cells)


def by_measure(workload: Comparison) -> Table:
    """One workload, with a row for each contender and a column for each figure."""
    cells = (
        (f"{score.name}, {score.setup}".removesuffix(", "), each.heading, score.written(each))
        for each in workload.measures
        for score in workload.having(each.key)
    )
    return pivot("", cells)


def direction(measure: Measure) -> str:
    """What a figure means, and which way is better."""
    return f"{measure.meaning}; {'more' if measure.higher_is_better else 'less'} is better"
