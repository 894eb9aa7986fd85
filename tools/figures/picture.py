"""The picture of every speed that the summaries set beside a rival's."""

from itertools import chain
from pathlib import Path

from matplotlib.ticker import NullLocator

from optidyno.core import plots
from optidyno.harness import units
from optidyno.harness.report import charts
from tools.figures import rows, summary
from tools.figures.stored import Results


def draw(results: Results, path: Path) -> None:
    """Bars run from 1×: rightwards where we are faster, and leftwards where the rival is."""
    found = summary.summarise(results, chain(*rows.SUMMARIES.values()))
    bars = [(each, each.speed) for each in found if each.speed]
    speeds = [speed for _, speed in bars]
    labels = [
        f"{n.row.system}: {summary.label(n).partition(':')[0]}".replace("`", "") for n, _ in bars
    ]
    with charts.figure(8.8, 0.7 + 0.25 * len(bars)) as canvas:
        axes = canvas.subplots()
        colours = [plots.BLUE if each >= 1 else plots.ORANGE for each in speeds]
        axes.barh(
            range(len(bars)), [n - 1 for n in speeds], 0.62, 1, color=colours, tick_label=labels
        )
        for row, (each, speed) in enumerate(bars):
            axes.text(1.1 * max(speed, 1), row, f"{units.times(speed)} {each.rival}", va="center")
        axes.set(xscale="log", xlabel="Speed over the peer in the same run")
        low, high = min(1, *speeds) / 1.3, max(speeds)
        axes.set_xlim(low, high * (high / low) ** 0.55)  # with room for the labels
        axes.xaxis.set_major_formatter(lambda value, _: units.times(value))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
        axes.invert_yaxis()
        plots.save(canvas, path)
