"""The kinds of chart, in Matplotlib. Each is narrow enough to be read on a phone."""

import io
import itertools
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from optidyno.core.plots import BLUE, GREY, ORANGE

Write = Callable[[float], str]
Line = Sequence[tuple[float, float]]

INK, PALE = "#39414d", "#8db9dd"
_WIDTH, _LABEL_WIDTH, _WIDE_RATIO, _MOST_TICKS = 4.3, 24, 60, 14
_OURS = (BLUE, "#1b9e77", "#7b5ea7", "#17b3c9", "#5d6b7c", "#c2549b", "#8aa62b", "#b08a2e")
_PEERS = (ORANGE, "#e6a100", "#b03a2e", "#8c613c")
_WORSE, _BETTER = "#b3261e", "#17744f"
_MARKERS = "osD^vPX"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "optidyno",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.0,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}


class Chart(NamedTuple):
    """What to draw on a pair of axes."""

    height: float
    """In inches."""
    draw: Callable[[Any], None]


class Mark(NamedTuple):
    """A series. Peers have warm colours."""

    name: str
    is_peer: bool = False


@contextmanager
def figure(width: float, height: float) -> Iterator[Figure]:
    """A user's own Matplotlib settings, such as TeX, do not apply."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # The browser draws the text, so a glyph that Matplotlib's font lacks does not matter.
        warnings.simplefilter("ignore", UserWarning)
        yield Figure(figsize=(width, height), layout="constrained")


def to_svg(chart: Chart) -> str:
    """As an element to put in a page."""
    text = io.StringIO()
    with figure(_WIDTH, chart.height) as canvas:
        chart.draw(canvas.subplots())
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        canvas.savefig(text, format="svg", metadata=blank, transparent=True)
    return "<svg" + text.getvalue().partition("<svg")[2]


def _short(label: str) -> str:
    return textwrap.fill(label, _LABEL_WIDTH, max_lines=3, placeholder="…")


def _styles(marks: Sequence[Mark]) -> dict[Mark, dict[str, str]]:
    colours = {False: itertools.cycle(_OURS), True: itertools.cycle(_PEERS)}
    pairs = zip(dict.fromkeys(marks), itertools.cycle(_MARKERS))
    return {mark: {"color": next(colours[mark.is_peer]), "marker": shape} for mark, shape in pairs}


def _legend_columns(names: Sequence[str]) -> int:
    return max(1, min(4, 50 // (min(max(map(len, names), default=0), 40) + 6)))


def _legend_height(names: Sequence[str]) -> float:
    return 0.1 + 0.19 * math.ceil(len(names) / _legend_columns(names))


def _legend(axes: Any, handles: Mapping[str, Any]) -> None:
    names = [each if len(each) <= 40 else f"{each[:39]}…" for each in handles]
    columns = _legend_columns(names)
    axes.figure.legend(handles.values(), names, loc="outside lower center", ncols=columns)


def _scale(
    axes: Any, axis: str, values: Sequence[float], write: Write, is_log: bool = False
) -> None:
    low, high, ticks = min(values), max(values), getattr(axes, f"{axis}axis")
    even = ticker.MaxNLocator(4, steps=[1, 2, 2.5, 5, 10])
    if low == high:
        ticks.set_ticks([low])
    elif low > 0 and (is_log or high > _WIDE_RATIO * low):
        axes.set(**{f"{axis}scale": "log", f"{axis}lim": _log_limits(low, high)})
        steps = (1,) if high > _WIDE_RATIO * low else (1, 2, 5) if high > 3 * low else None
        ticks.set_major_locator(ticker.LogLocator(subs=steps, numticks=5) if steps else even)
        ticks.set_minor_locator(ticker.NullLocator())
    else:
        ticks.set_major_locator(even)
    ticks.set_major_formatter(lambda value, _: write(value))
    axes.grid(axis=axis)


def _log_limits(low: float, high: float) -> tuple[float, float]:
    margin = max((high / low) ** 0.1, 1.15)
    return low / margin, high * margin


def _rows(axes: Any, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), map(_short, names))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def _rows_height(names: Sequence[str]) -> float:
    return len(names) * (0.27 + 0.11 * max(_short(each).count("\n") for each in names))


def bars(values: Mapping[Mark, float], write: Write, best: Mark | None = None) -> Chart:
    """A labelled bar for each. Given `best`, our other bars are pale."""
    names = [each.name for each in values]

    def draw(axes: Any) -> None:
        colours = [ORANGE if n.is_peer else BLUE if best in (n, None) else PALE for n in values]
        drawn = axes.barh(range(len(names)), list(values.values()), 0.66, color=colours)
        axes.bar_label(drawn, map(write, values.values()), padding=4)
        axes.set(xticks=[], xlim=(0, 1.35 * max(map(abs, values.values())) or 1))
        axes.spines["bottom"].set_visible(False)
        _rows(axes, names)

    return Chart(0.15 + _rows_height(names), draw)


def dots(rows: Mapping[str, Mapping[Mark, float]], write: Write) -> Chart:
    """A row for each workload, with a dot for each contender."""
    styles = _styles([mark for row in rows.values() for mark in row])

    def draw(axes: Any) -> None:
        handles = {}
        for order, (mark, style) in enumerate(styles.items()):
            shift = 0.5 * (order / (len(styles) - 1) - 0.5) if len(styles) > 1 else 0
            spots = [(row[mark], n + shift) for n, row in enumerate(rows.values()) if mark in row]
            handles[mark.name] = axes.scatter(*zip(*spots, strict=True), s=24, **style)
        for row in range(0, len(rows), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", zorder=0)
        _scale(axes, "x", [value for row in rows.values() for value in row.values()], write)
        _rows(axes, list(rows))
        _legend(axes, handles)

    return Chart(0.4 + 0.48 * len(rows) + _legend_height([each.name for each in styles]), draw)


def strips(runs: Mapping[Mark, Sequence[float]], write: Write) -> Chart:
    """A dot for each run, and a bar at the median."""
    names = [each.name for each in runs]

    def draw(axes: Any) -> None:
        for row, (mark, values) in enumerate(runs.items()):
            spread = np.linspace(-0.22, 0.22, len(values)) if len(values) > 1 else np.zeros(1)
            colour = ORANGE if mark.is_peer else BLUE
            axes.plot(values, row + spread, "o", color=colour, alpha=0.5, ms=4, mew=0)
            axes.vlines(np.median(values), row - 0.36, row + 0.36, color=INK, lw=1.4, zorder=3)
        _scale(axes, "x", [value for values in runs.values() for value in values], write)
        _rows(axes, names)

    return Chart(0.45 + 1.15 * _rows_height(names), draw)


class Axis(NamedTuple):
    """How one axis of a plot is labelled and scaled."""

    label: str
    write: Write
    ticks: Mapping[float, str] | None = None
    is_log: bool = True
    takes_in: Sequence[float] = ()


class Ring(NamedTuple):
    """A change point on a plot. Its name goes above the plot, where there is room."""

    x: float
    y: float
    name: str
    is_worse: bool


def plot(
    series: Mapping[Mark, Line],
    across: Axis,
    up: Axis,
    *,
    is_joined: bool = True,
    levels: Mapping[str, tuple[float, float]] | None = None,
    cloud: Line = (),
    rings: Sequence[Ring] = (),
) -> Chart:
    """`levels` are published figures, as bands from low to high. `cloud` is drawn faintly."""
    bands = levels or {}

    def draw(axes: Any) -> None:
        handles, line = {}, "-" if is_joined else ""
        size = 7 if not is_joined else 4 if max(map(len, series.values()), default=0) < 30 else 2
        if cloud:
            axes.plot(*zip(*cloud, strict=True), "o", color=GREY, ms=3, mew=0)
        for mark, style in _styles(list(series)).items():
            spots = zip(*series[mark], strict=True)
            (handles[mark.name],) = axes.plot(*spots, ls=line, lw=1.4, ms=size, **style)
        for (name, (low, high)), colour in zip(bands.items(), itertools.cycle(_PEERS)):
            handles[name] = axes.axhspan(low, high, color=colour, alpha=0.3 if high > low else 0.8)
        xs, ys = zip(*itertools.chain(cloud, *series.values()), strict=True)
        _place(axes, "x", across, xs)
        _place(axes, "y", up, [*ys, *itertools.chain(*bands.values())])
        _draw_rings(axes, rings, max(xs) - min(xs))
        _legend(axes, handles)

    return Chart(2.4 + _legend_height([*(each.name for each in series), *bands]), draw)


def _draw_rings(axes: Any, rings: Sequence[Ring], width: float) -> None:
    named = math.inf
    for ring in sorted(rings, key=lambda each: (-each.x, not each.is_worse)):
        colour = _WORSE if ring.is_worse else _BETTER
        axes.axvline(ring.x, color=colour, lw=0.8, ls=":", zorder=1)
        axes.plot(ring.x, ring.y, "o", ms=10, mfc="none", mec=colour, mew=1.5)
        if named - ring.x > width / 5:
            top, named = axes.get_xaxis_transform(), ring.x
            axes.text(ring.x, 1.02, ring.name, transform=top, ha="center", size=8, color=colour)


def _place(axes: Any, name: str, axis: Axis, values: Sequence[float]) -> None:
    _scale(axes, name, [*values, *axis.takes_in], axis.write, axis.is_log)
    axes.set(**{f"{name}label": axis.label})
    if axis.ticks:
        every = math.ceil(len(axis.ticks) / _MOST_TICKS)
        shown = dict(list(axis.ticks.items())[::-every])
        slant = {"rotation": 50, "ha": "right", "rotation_mode": "anchor", "size": 8}
        is_crowded = sum(map(len, shown.values())) > 30
        getattr(axes, f"{name}axis").set_ticks(
            list(shown), shown.values(), **slant if is_crowded else {}
        )
