"""A Matplotlib figure in the charts' style, for a picture that stands in a file of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib

from optidyno.core.plots import GREY
from optidyno.harness.report.charts.svg import FONT_SIZE, GRID, INK

_STYLE: Any = {
    "text.parse_math": False,
    "font.size": FONT_SIZE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}


@contextmanager
def figure(width: float, height: float) -> Iterator[Any]:
    """In inches. A user's own Matplotlib settings, such as TeX, do not apply."""
    from matplotlib.figure import Figure

    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield Figure(figsize=(width, height), layout="constrained")
