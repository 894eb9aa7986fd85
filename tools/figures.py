"""Rewrites the measured figures in the manual, and the README's picture, from stored results.

    python -m tools.figures

A page marks each place with `<!-- figures: NAME -->` and `<!-- end -->`. NAME is in `tables.py`.
"""

import re
from pathlib import Path

from matplotlib.ticker import NullLocator

from optidyno.core import files, plots
from optidyno.harness import units
from optidyno.harness.report import charts
from optidyno.harness.report.cards import Table
from tools import tables

PAGES = (tables.ROOT / "README.md", tables.ROOT / "docs/performance.md")
_PLACE = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)", re.S)


def markdown(table: Table | None) -> str:
    if not (table and table.rows):
        return "No measurement is stored.\n"
    rows = (table.headings, ["---"] * len(table.headings), *table.rows)
    return "".join(f"| {' | '.join(row)} |\n".replace("missed", "**missed**") for row in rows)


def filled(page: Path) -> str:
    def fill(place: re.Match[str]) -> str:
        return place[1] + markdown(getattr(tables, place[2])()) + place[3]

    return _PLACE.sub(fill, page.read_text(encoding="utf-8"))


def draw_picture(path: Path) -> None:
    """Bars run from 1×: rightwards where we are faster, and leftwards where the peer is."""
    leads = {label: each for label, each in tables.leads().items() if each.speed}
    speeds = [each.speed or 1 for each in leads.values()]
    with charts.figure(8.2, 0.7 + 0.27 * len(leads)) as canvas:
        axes = canvas.subplots()
        colours = [plots.BLUE if each >= 1 else plots.ORANGE for each in speeds]
        axes.barh(list(leads), [each - 1 for each in speeds], 0.62, 1, color=colours)
        for row, (speed, each) in enumerate(zip(speeds, leads.values(), strict=True)):
            axes.text(1.1 * max(speed, 1), row, f"{units.times(speed)} {each.peer}", va="center")
        axes.set(xscale="log", xlabel="Speed over the peer in the same run")
        low, high = min(1, *speeds) / 1.3, max(speeds)
        axes.set_xlim(low, high * (high / low) ** 0.48)  # with room for the labels
        axes.xaxis.set_major_formatter(lambda value, _: units.times(value))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
        axes.invert_yaxis()
        plots.save(canvas, path)


if __name__ == "__main__":
    for each in PAGES:
        files.write_atomically(each, filled(each))
    draw_picture(tables.ROOT / "docs/speed.png")
