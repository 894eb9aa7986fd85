"""A drawing in SVG, in points from its top left corner."""

import functools
import itertools
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import matplotlib
from matplotlib.ft2font import FT2Font

Point = tuple[float, float]

WIDTH, FONT_SIZE, LINE_HEIGHT = 310, 9, 10.5  # narrow enough to be read on a phone
INK, GRID = "#39414d", "#e6e9ed"
SLANT = math.radians(50)
_FONTS = "DejaVu Sans, Verdana, Arial, sans-serif"  # none is wider than the first

# Each marker's corners, in radii. The circle has none.
MARKERS: dict[str, list[Point]] = {
    "circle": [],
    "square": [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    "diamond": [(0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)],
    "up": [(0, -1.2), (1.2, 1), (-1.2, 1)],
    "down": [(0, 1.2), (1.2, -1), (-1.2, -1)],
    "left": [(-1.2, 0), (1, 1.2), (1, -1.2)],
    "right": [(1.2, 0), (-1, 1.2), (-1, -1.2)],
    "hourglass": [(-1.1, -1.1), (1.1, -1.1), (-1.1, 1.1), (1.1, 1.1)],
}


@functools.cache
def _font() -> FT2Font:
    font = FT2Font(str(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")))
    font.set_size(FONT_SIZE, 72)
    return font


@functools.cache
def _advance(character: str) -> float:
    if not _font().get_char_index(ord(character)):  # the browser finds it in another font
        return 1.25 * FONT_SIZE
    return float(_font().load_char(ord(character)).linearHoriAdvance) / 2**16


def width_of(text: str) -> float:
    """Of its longest line."""
    return max(sum(map(_advance, line)) for line in text.split("\n"))


def cut(text: str, width: float) -> str:
    """As much of one line as fits."""
    if width_of(text) <= width:
        return text
    ends = itertools.accumulate(map(_advance, text))
    return text[: sum(end <= width - _advance("…") for end in ends)] + "…"


@functools.cache
def _outline(marker: str, radius: float) -> str:
    """As a path that starts from the marker's centre."""
    if not (corners := MARKERS[marker]):
        arc = f"a{radius:g} {radius:g} 0 0 0"
        return f"m{-radius:g} 0{arc} {2 * radius:g} 0{arc} {-2 * radius:g} 0"
    pairs = itertools.pairwise([(0.0, 0.0), *corners])
    moves = (f"{(x - a) * radius:.2f} {(y - b) * radius:.2f}" for (a, b), (x, y) in pairs)
    return f"m{' '.join(moves)}z"


class Drawing:
    """What is added later lies on top. Keywords are SVG's attributes, with _ for -."""

    def __init__(self) -> None:
        self._root = ElementTree.Element("svg", {"font-family": _FONTS, "fill": INK})
        self._root.set("font-size", str(FONT_SIZE))

    def _add(self, tag: str, **attributes: float | str) -> ElementTree.Element:
        written = {
            name.replace("_", "-"): each if isinstance(each, str) else f"{round(each, 2):g}"
            for name, each in attributes.items()
        }
        return ElementTree.SubElement(self._root, tag, written)

    def box(self, corner: Point, opposite: Point, fill: str, **style: float | str) -> None:
        (left, right), (top, bottom) = map(sorted, zip(corner, opposite, strict=True))
        self._add(
            "rect", x=left, y=top, width=right - left, height=bottom - top, fill=fill, **style
        )

    def line(self, points: Iterable[Point], colour: str, width: float, **style: str) -> None:
        path = "M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in points)
        self._add("path", d=path, fill="none", stroke=colour, stroke_width=width, **style)

    def markers(
        self, points: Iterable[Point], marker: str, radius: float, fill: str, **style: float | str
    ) -> None:
        outline = _outline(marker, radius)
        path = "".join(f"M{x:.1f} {y:.1f}{outline}" for x, y in points)
        self._add("path", d=path, fill=fill, **style)

    def text(
        self,
        at: Point,
        text: str,
        anchor: Literal["start", "middle", "end"] = "start",
        *,
        turn: float = 0,
        **style: float | str,
    ) -> None:
        """Centred vertically on `at`, and turned anticlockwise about it by `turn` radians."""
        (x, y), lines = at, text.split("\n")
        if turn:
            style["transform"] = f"rotate({-math.degrees(turn):.0f} {x:.1f} {y:.1f})"
        elif anchor == "middle":  # kept within the drawing
            half = width_of(text) / 2
            x = min(max(x, half), WIDTH - half)
        first = y + 0.35 * FONT_SIZE - LINE_HEIGHT * (len(lines) - 1) / 2
        for n, line in enumerate(lines):
            self._add(
                "text", x=x, y=first + n * LINE_HEIGHT, text_anchor=anchor, **style
            ).text = line

    def element(self, height: float) -> str:
        """The markup, to put in a page. ElementTree escapes the text."""
        self._root.set("viewBox", f"0 0 {WIDTH} {height:.0f}")
        return ElementTree.tostring(self._root, encoding="unicode")
