"""Rewrites the measured figures in the manual, and the README's picture, from stored results.

    python -m tools.figures

A page marks each place with `<!-- figures: NAME -->` and `<!-- end -->`. NAME is in `tables.py`.
"""

import re
from pathlib import Path

from matplotlib.ticker import NullLocator

from optidyno.core import files, plots
from optidyno.harness import units
from optidyno.harness.report import charts, peers
from optidyno.harness.report.cards import Table
from tools import tables

PAGES = (tables.ROOT / "README.md", tables.ROOT / "docs/performance.md")
_PLACE = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)", re.S)
_PICTURED = {
    "GPU, float32, 1048576 × 128": "Differential evolution, H100, 2²⁰ members",
    "GPU, float32, 256 × 30": "Differential evolution, H100, 256 members",
    "1 CPU core, float64, 256 × 30": "Differential evolution, one core",
    "1 CPU core, 300 trials, D=20": "In place of Optuna's GPSampler",
    "SciPy's function, compiled": "In place of SciPy's differential_evolution",
    "1 CPU core, evaluating mux37 on 8,192 cases": "Genetic programming, one core",
}


def markdown(table: Table) -> str:
    rows = (table.headings, ["---"] * len(table.headings), *table.rows)
    return "".join(f"| {' | '.join(row)} |\n".replace("missed", "**missed**") for row in rows)


def filled(page: Path) -> str:
    def fill(place: re.Match[str]) -> str:
        return place[1] + markdown(getattr(tables, place[2])()) + place[3]

    return _PLACE.sub(fill, page.read_text(encoding="utf-8"))


def draw_picture(path: Path) -> None:
    leads = list(peers.leads([tables.named(name) for name in _PICTURED]))
    speeds = [each.speed or 1 for each in leads]
    with charts.figure(7.6, 2.3) as canvas:
        axes = canvas.subplots()
        bars = axes.barh(
            list(_PICTURED.values()), [n - 1 for n in speeds], 0.62, 1, color=plots.BLUE
        )
        labels = (f"{units.times(n)} {each.peer}" for n, each in zip(speeds, leads, strict=True))
        axes.bar_label(bars, labels, padding=5)
        axes.set(
            xscale="log",
            xlim=(1, 5 * max(speeds)),
            xlabel="Speed over the fastest peer in the same run",
        )
        axes.set_xticks([1, 10, 100, 1000], ["1×", "10×", "100×", "1,000×"])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
        axes.invert_yaxis()
        plots.save(canvas, path)


if __name__ == "__main__":
    for each in PAGES:
        files.write_atomically(each, filled(each))
    draw_picture(tables.ROOT / "docs/speed.png")
