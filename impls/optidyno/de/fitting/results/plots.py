"""The pictures of one fit, and of many."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.plots import BLUE, GREY, ORANGE
from optidyno.de.fitting.results.curves import Curves, is_logarithmic

_MOST_VECTOR_POINTS = 5000


def one_fit(figure: Any, curves: Curves, finer: tuple[Any, Any] | None) -> None:
    """The data, the curve and the residuals: as images, if the points have two axes."""
    y, residuals = curves.y[0], curves.residuals[0]
    if y.ndim == 2 and min(y.shape) > 3:
        pictures = {"data": y, "fit": y - residuals, "residuals": residuals}
        panels(figure, {n: np.abs(a) if a.dtype.kind == "c" else a for n, a in pictures.items()})
        return
    y, residuals = y.ravel(), residuals.ravel()
    x = np.arange(len(y), dtype=float) if curves.x is None else curves.x
    order = np.argsort(x)
    line_x, line = finer or (x[order], (y - residuals)[order])
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    parts = {"": np.real} if y.dtype.kind != "c" else {", real": np.real, ", imaginary": np.imag}
    for (name, part), colour in zip(parts.items(), (BLUE, ORANGE), strict=False):
        dots = {"color": colour, "alpha": 0.5, "rasterized": len(y) > _MOST_VECTOR_POINTS}
        top.plot(x, part(y), ".", label=f"data{name}", **dots)
        top.plot(line_x, part(line), color=colour if name else ORANGE, label=f"fit{name}")
        bottom.plot(x, part(residuals), ".", **dots)
    top.legend(loc="upper right" if len(y) > _MOST_VECTOR_POINTS else "best")
    top.set_ylabel("y")
    bottom.axhline(0, color=GREY, zorder=0)
    bottom.set(xlabel="point" if curves.x is None else "x", ylabel="residual")
    bottom.set_xscale("log" if is_logarithmic(x) else "linear")


def panels(figure: Any, arrays: Mapping[str, NDArray[Any]]) -> None:
    """A map of each array, or if it has one axis, its values in order. NaN is left blank."""
    columns = min(len(arrays), math.ceil(math.sqrt(len(arrays))) + (len(arrays) == 3))
    rows = -(-len(arrays) // columns)
    figure.set_size_inches(3.6 * columns, 3 * rows)
    for place, (name, values) in enumerate(arrays.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.set_title(name, parse_math=False)
        if values.ndim == 1:
            axes.plot(values, ".", color=BLUE, rasterized=len(values) > _MOST_VECTOR_POINTS)
            axes.set_xlabel("fit")
            continue
        known = values[np.isfinite(values)]  # a few wild fits must not take the whole colour scale
        low, high = np.percentile(known, (0.5, 99.5)) if len(known) else (0, 1)
        image = values.reshape(-1, values.shape[-1])
        aspect = "equal" if max(image.shape) <= 4 * min(image.shape) else "auto"
        axes.locator_params(integer=True)
        figure.colorbar(axes.imshow(image, vmin=low, vmax=high, aspect=aspect), shrink=0.8)
