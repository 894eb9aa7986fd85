"""What every system's plots share."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from optidyno.core import checks, files
from optidyno.core.errors import InvalidInput

GREY, BLUE, ORANGE = "#b4b9c0", "#1f6fb2", "#d95f02"
_FORMATS = (".png", ".svg", ".pdf")
_RATIO_FOR_LOG_SCALE = 1e3


def check(path: Path | None) -> None:
    if path is not None:
        if path.suffix.lower() not in _FORMATS:
            raise InvalidInput(f"a plot's name must end in one of {', '.join(_FORMATS)}: {path}")
        files.check_writable(path)


def save(figure: Any, path: Path | None) -> None:
    if path is not None:
        picture = io.BytesIO()
        figure.savefig(picture, format=path.suffix[1:].lower(), dpi=150)
        files.write_atomically(path, picture.getvalue())


def drawn(draw: Callable[[Any], None], path: Any) -> Any:
    """A new figure that `draw` has filled, saved too if a file is named."""
    file = None if path is None else checks.path("path", path)
    check(file)
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4.8), layout="constrained")
    draw(figure)
    save(figure, file)
    return figure


def history(figure: Any, columns: Sequence[Any]) -> None:
    """The best value against evaluations, above the population if there was one."""
    spent, values, sizes, _ = columns
    if sizes.max(initial=0) > 1:
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
        bottom.plot(spent, sizes, drawstyle="steps-pre", color=GREY)
        bottom.set(ylabel="population", ylim=(0, None))
    else:
        top = bottom = figure.subplots()
    top.plot(
        spent, values, drawstyle="steps-post", color=BLUE, marker="o", markevery=slice(-1, None)
    )
    top.set_ylabel("best value")
    bottom.set_xlabel("evaluations")
    known = values[np.isfinite(values)]
    magnitudes = np.abs(known[known != 0])
    if len(magnitudes) and known.max() / _RATIO_FOR_LOG_SCALE > magnitudes.min():
        near_zero = {} if known.min() > 0 else {"linthresh": magnitudes.min()}
        top.set_yscale("symlog" if near_zero else "log", **near_zero)
