"""The kinds of chart."""

import itertools
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, NewType

from optidyno.core.plots import BLUE, GREY, ORANGE
from optidyno.harness.report.charts import parts, scales
from optidyno.harness.report.charts.parts import GAP, Frame, Place, Style
from optidyno.harness.report.charts.scales import Scale, Write
from optidyno.harness.report.charts.svg import (
    INK,
    LINE_HEIGHT,
    MARKERS,
    WIDTH,
    Drawing,
    Point,
    cut,
    width_of,
)

Chart = NewType("Chart", str)
"""An SVG element, in which all text is escaped."""
Line = Sequence[Point]

_OURS = (BLUE, "#1b9e77", "#7b5ea7", "#17b3c9", "#5d6b7c", "#c2549b", "#8aa62b", "#b08a2e")
_PEERS = (ORANGE, "#e6a100", "#b03a2e", "#8c613c")
_PALE, _STRIPE, _WORSE, _BETTER = "#8db9dd", "#f3f5f7", "#b3261e", "#17744f"
_PLOT_HEIGHT, _MOST_TICKS, _MOST_MARKERS = 130, 14, 100


class Mark(NamedTuple):
    """A series. Peers have warm colours."""

    name: str
    is_peer: bool = False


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


def _styles(marks: Iterable[Mark]) -> dict[Mark, Style]:
    colours = {False: itertools.cycle(_OURS), True: itertools.cycle(_PEERS)}
    pairs = zip(dict.fromkeys(marks), itertools.cycle(MARKERS))
    return {mark: Style(next(colours[mark.is_peer]), marker) for mark, marker in pairs}


def _spread(count: int, reach: float) -> list[float]:
    """Even steps from -reach to reach."""
    return [reach * (2 * n - (count - 1)) / max(count - 1, 1) for n in range(count)]


def bars(values: Mapping[Mark, float], write: Write, best: Mark | None = None) -> Chart:
    """A labelled bar for each. Given `best`, our other bars are pale."""
    drawing, labels = Drawing(), list(map(write, values.values()))
    frame, y = parts.rows(drawing, [each.name for each in values], 9)
    low, high = min(0, *values.values()), max(0, *values.values())
    end = WIDTH - 2 * GAP - max(map(width_of, labels))
    x = Scale(low, high if high > low else 1, False, {}).between(frame.left, end)
    for row, ((mark, value), label) in enumerate(zip(values.items(), labels, strict=True)):
        colour = ORANGE if mark.is_peer else BLUE if best in (mark, None) else _PALE
        drawing.box((x(0), y(row - 0.33)), (x(value), y(row + 0.33)), colour)
        drawing.text((x(max(value, 0)) + GAP, y(row)), label)
    return Chart(drawing.element(frame.bottom + GAP))


def dots(rows: Mapping[str, Mapping[Mark, float]], write: Write) -> Chart:
    """A row for each workload, with a dot for each contender."""
    drawing, styles = Drawing(), _styles(mark for row in rows.values() for mark in row)
    frame, y = parts.rows(drawing, list(rows), GAP, least=34)
    for n in range(0, len(rows), 2):
        drawing.box((frame.left, y(n - 0.5)), (frame.right, y(n + 0.5)), _STRIPE)
    scale = scales.fitting([value for row in rows.values() for value in row.values()], write)
    x, end = parts.across(drawing, frame, scale)
    for (mark, style), shift in zip(styles.items(), _spread(len(styles), 0.25), strict=True):
        spots = [(x(row[mark]), y(n + shift)) for n, row in enumerate(rows.values()) if mark in row]
        drawing.markers(spots, style.marker, 2.8, style.colour)
    named = {mark.name: style for mark, style in styles.items()}
    return Chart(drawing.element(parts.legend(drawing, end, named)))


def strips(runs: Mapping[Mark, Sequence[float]], write: Write) -> Chart:
    """A dot for each run, and a bar at the median."""
    drawing = Drawing()
    frame, y = parts.rows(drawing, [each.name for each in runs], 12)
    scale = scales.fitting([value for values in runs.values() for value in values], write)
    x, end = parts.across(drawing, frame, scale)
    for row, (mark, values) in enumerate(runs.items()):
        colour, middle = ORANGE if mark.is_peer else BLUE, x(statistics.median(values))
        for value, shift in zip(values, _spread(len(values), 0.22), strict=True):
            # One at a time, so that the colour deepens where they overlap.
            drawing.markers([(x(value), y(row + shift))], "circle", 2, colour, opacity=0.5)
        drawing.line([(middle, y(row - 0.36)), (middle, y(row + 0.36))], INK, 1.4)
    return Chart(drawing.element(end))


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
    drawing, bands, styles = Drawing(), levels or {}, _styles(series)
    xs, ys = zip(*itertools.chain(cloud, *series.values()), strict=True)
    frame, x, y, end = _axes(drawing, across, xs, up, [*ys, *itertools.chain(*bands.values())])
    named = {mark.name: style for mark, style in styles.items()}
    for (name, (low, high)), colour in zip(bands.items(), itertools.cycle(_PEERS)):
        named[name] = Style(colour, opacity=0.3 if high > low else 0.8)
        corners = (frame.left, y(high) - 0.5), (frame.right, y(low) + 0.5)
        drawing.box(*corners, colour, opacity=named[name].opacity)
    if cloud:
        drawing.markers(((x(a), y(b)) for a, b in cloud), "circle", 1.5, GREY)
    radius = 3.8 if not is_joined else 2.4 if max(map(len, series.values())) < 30 else 1.4
    for mark, style in styles.items():
        spots = [(x(a), y(b)) for a, b in series[mark]]
        if is_joined:
            drawing.line(spots, style.colour, 1.4, stroke_linejoin="round")
        if not is_joined or len(spots) <= _MOST_MARKERS:  # more would merge with their line
            drawing.markers(spots, style.marker, radius, style.colour)
    _draw_rings(drawing, frame, [each._replace(x=x(each.x), y=y(each.y)) for each in rings])
    return Chart(drawing.element(parts.legend(drawing, end, named)))


def _scale(axis: Axis, values: Sequence[float]) -> Scale:
    scale = scales.fitting([*values, *axis.takes_in], axis.write, axis.is_log)
    if not axis.ticks:
        return scale
    every = math.ceil(len(axis.ticks) / _MOST_TICKS)
    return scale._replace(ticks=dict(list(axis.ticks.items())[::-every]))


def _axes(
    drawing: Drawing, across: Axis, xs: Sequence[float], up: Axis, ys: Sequence[float]
) -> tuple[Frame, Place, Place, float]:
    """Draws both with their titles. Gives the frame, the values' places, and where they end."""
    wide, tall = _scale(across, xs), _scale(up, ys)
    is_slanted = bool(across.ticks) and sum(map(len, wide.ticks.values())) > 30
    title = parts.wrapped(up.label, _PLOT_HEIGHT + 2 * LINE_HEIGHT)
    margin = (title.count("\n") + 1) * LINE_HEIGHT + GAP if title else 0
    left = max(
        margin + max(map(width_of, tall.ticks.values())), is_slanted * parts.slanted_width(wide)
    )
    top = LINE_HEIGHT + GAP
    frame = Frame(left + 2 * GAP, top, top + _PLOT_HEIGHT)
    y, (x, end) = parts.up(drawing, frame, tall), parts.across(drawing, frame, wide, is_slanted)
    if title:
        drawing.text((margin / 2, top + _PLOT_HEIGHT / 2), title, "middle", turn=math.pi / 2)
    if across.label:
        middle = (frame.left + frame.right) / 2, end + LINE_HEIGHT / 2
        drawing.text(middle, cut(across.label, WIDTH), "middle")
        end += LINE_HEIGHT + GAP
    return frame, x, y, end


def _draw_rings(drawing: Drawing, frame: Frame, rings: Sequence[Ring]) -> None:
    named = math.inf
    for ring in sorted(rings, key=lambda each: (-each.x, not each.is_worse)):
        colour, half = _WORSE if ring.is_worse else _BETTER, width_of(ring.name) / 2
        ends = (ring.x, frame.top), (ring.x, frame.bottom)
        drawing.line(ends, colour, 0.8, stroke_dasharray="1 1.5")
        drawing.markers([(ring.x, ring.y)], "circle", 5, "none", stroke=colour, stroke_width=1.5)
        if (middle := min(ring.x, WIDTH - half)) + half < named:
            above, named = (middle, frame.top - LINE_HEIGHT / 2), middle - half
            drawing.text(above, ring.name, "middle", font_size=8, style=f"fill: {colour}")
