"""What charts share: the frame, its axes, the names of rows, and the legend."""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from optidyno.core.plots import GREY
from optidyno.harness.report.charts.scales import Scale
from optidyno.harness.report.charts.svg import (
    GRID,
    LINE_HEIGHT,
    SLANT,
    WIDTH,
    Drawing,
    cut,
    width_of,
)

Place = Callable[[float], float]

GAP, RIGHT = 4, WIDTH - 6
"""Between a label and what it names; and where frames end."""
_LABEL_LETTERS, _LABEL_WIDTH, _KEY_WIDTH = 24, 150, 16


class Frame(NamedTuple):
    """The part of a drawing that holds the data."""

    left: float
    top: float
    bottom: float
    right: float = RIGHT


class Style(NamedTuple):
    """How a series is drawn. A band has no marker."""

    colour: str
    marker: str = ""
    opacity: float = 1


def wrapped(label: str, width: float) -> str:
    """On up to three short lines."""
    lines = textwrap.wrap(label, _LABEL_LETTERS, max_lines=3, placeholder="…")
    return "\n".join(cut(each, width) for each in lines)


def rows(
    drawing: Drawing, names: Sequence[str], spacing: float, least: float = 0
) -> tuple[Frame, Place]:
    """Names each row, and gives the frame beside the names and the place of row n's middle."""
    labels = [wrapped(each, _LABEL_WIDTH) for each in names]
    lines = 1 + max(each.count("\n") for each in labels)
    height = max(least, spacing + LINE_HEIGHT * lines)
    frame = Frame(max(map(width_of, labels)) + 2 * GAP, GAP, GAP + height * len(names))

    def place(row: float) -> float:
        return frame.top + height * (row + 0.5)

    for row, label in enumerate(labels):
        drawing.text((frame.left - GAP, place(row)), label, "end")
    drawing.line([(frame.left, frame.top), (frame.left, frame.bottom)], GREY, 0.8)
    return frame, place


def slanted_width(scale: Scale) -> float:
    """How far to the left of its tick a slanted label may reach."""
    return max(map(width_of, scale.ticks.values())) * math.cos(SLANT)


def across(
    drawing: Drawing, frame: Frame, scale: Scale, is_slanted: bool = False
) -> tuple[Place, float]:
    """Draws the axis under the frame, and gives a value's place and where the labels end."""
    place, top, taken = scale.between(frame.left, frame.right), frame.bottom + GAP, math.inf
    for value, label in sorted(scale.ticks.items(), reverse=True):
        x, half = place(value), LINE_HEIGHT / 2 if is_slanted else width_of(label) / 2
        middle = min(x, WIDTH - half)
        if middle + half + GAP > taken:  # it would run into its neighbour
            continue
        taken = middle - half
        drawing.line([(x, frame.top), (x, frame.bottom + 3)], GRID, 0.8)
        if is_slanted:
            drawing.text((x, top + 2), label, "end", turn=SLANT, font_size=8)
        else:
            drawing.text((x, top + LINE_HEIGHT / 2), label, "middle")
    drawing.line([(frame.left, frame.bottom), (frame.right, frame.bottom)], GREY, 0.8)
    depth = slanted_width(scale) * math.tan(SLANT) if is_slanted else LINE_HEIGHT
    return place, top + depth + GAP


def up(drawing: Drawing, frame: Frame, scale: Scale) -> Place:
    """Draws the axis to the left of the frame, and gives a value's place."""
    place = scale.between(frame.bottom, frame.top)
    for value, label in scale.ticks.items():
        drawing.line([(frame.left - 3, place(value)), (frame.right, place(value))], GRID, 0.8)
        drawing.text((frame.left - GAP, place(value)), label, "end")
    drawing.line([(frame.left, frame.top), (frame.left, frame.bottom)], GREY, 0.8)
    return place


def legend(drawing: Drawing, top: float, styles: Mapping[str, Style]) -> float:
    """Draws it in as many columns as fit, and gives where it ends."""
    names = [cut(each, WIDTH - _KEY_WIDTH - 2 * GAP) for each in styles]
    width = _KEY_WIDTH + max(map(width_of, names), default=0) + 2 * GAP
    columns, height = max(1, min(len(names), int(WIDTH / width))), LINE_HEIGHT + 3
    for n, (name, style) in enumerate(zip(names, styles.values(), strict=True)):
        row, column = divmod(n, columns)
        x, y = (WIDTH + GAP) / 2 + width * (column - columns / 2), top + height * (row + 0.5)
        if style.marker:
            drawing.markers([(x + 6, y)], style.marker, 3, style.colour)
        else:
            drawing.box((x, y - 2.5), (x + 12, y + 2.5), style.colour, opacity=style.opacity)
        drawing.text((x + _KEY_WIDTH, y), name)
    return top + height * math.ceil(len(names) / columns) + GAP
