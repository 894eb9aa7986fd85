"""How closely an equality must hold. That follows its scale, which a few calls of it show."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.core.math_errors import or_nan

_SAMPLES, _NUDGED = 32, 8
_SMALL = 1 / 32  # of the usual scale; nearer to it than that, a constraint keeps the usual one
_ROUNDING = 0.8  # as a power of the machine epsilon: about 1,000 roundings in float64


class Variables(Protocol):
    """A search's variables, in the user's units."""

    least: NDArray[Any]
    most: NDArray[Any]
    is_integer: NDArray[np.bool_]

    def samples(self, count: int) -> NDArray[Any]:
        """Points from all over the box, which are the same at each call."""


@dataclass(frozen=True, eq=False)
class Nudge:
    """Moves a point by some roundings, to show how much of a constraint's value is rounding."""

    factors: NDArray[Any]
    least: NDArray[Any]
    most: NDArray[Any]

    @classmethod
    def of(cls, variables: Variables) -> "Nudge":
        """Each variable moves by its own share, so that the moves do not cancel."""
        least, most = variables.least, variables.most
        places = np.arange(len(least))
        shares = (1 + rng.uniform(rng.draw(1, places))) * np.where(places % 2, -1, 0.25)
        factors = 1 + shares * ~variables.is_integer * np.finfo(least.dtype).eps ** _ROUNDING
        return cls(factors.astype(least.dtype), least, most)

    def moved(self, x: Any) -> Any:
        return np.minimum(np.maximum(x * self.factors, self.least), self.most)


def usual(limit: NDArray[np.float64], dtype: Any) -> NDArray[np.float64]:
    """For a constraint whose terms are about as large as its limit, or as 1."""
    return math.sqrt(np.finfo(dtype).eps) * np.maximum(np.abs(limit), 1)


def measured(
    values: Callable[[Any], Any], limit: NDArray[np.float64], variables: Variables
) -> tuple[NDArray[np.float64], Nudge | None]:
    """A tolerance for each value, and a `Nudge` if rounding may exceed one somewhere in the box.

    `limit` is NaN for a value that is no equality. The scale is the least of three sizes: the
    limit; the distance from it at the origin, which is a limit that was written as a term; and the
    distance from it at the nearer of some random points.
    """
    dtype, nudge = variables.least.dtype, Nudge.of(variables)
    epsilon, points = float(np.finfo(dtype).eps), variables.samples(_SAMPLES)
    origin = np.zeros_like(variables.least).clip(variables.least, variables.most)
    with np.errstate(all="ignore"):
        found = [or_nan(values, x.copy()) for x in (*points, *nudge.moved(points[:_NUDGED]))]
        found.append(_at_origin(values, origin))
        gaps = np.array(np.broadcast_arrays(*(each - limit for each in found)), float)
        sizes = np.where(np.isfinite(gaps) & (gaps != 0), np.abs(gaps), np.inf)
        near = np.sort(sizes[:_SAMPLES], axis=0)[_SAMPLES // 8]
        term = np.where(sizes[-1] > 16 * epsilon * np.minimum(near, 1), sizes[-1], np.inf)
        scale = np.minimum(np.minimum(near, term), np.where(limit, np.abs(limit), np.inf))
        is_small = scale < _SMALL * np.maximum(np.abs(limit), 1)
        small = np.maximum(math.sqrt(epsilon) * scale, epsilon**_ROUNDING * np.abs(limit))
        tolerance = np.where(is_small, small, usual(limit, dtype))
        rounding = np.abs(gaps[_SAMPLES:-1] - gaps[:_NUDGED])
    return tolerance, nudge if (rounding > tolerance).any() else None


def _at_origin(values: Callable[[Any], Any], origin: NDArray[Any]) -> Any:
    """Or the nearest point to it in the box."""
    try:
        return values(origin)
    except Exception:  # many a function is singular there, and the search may never go there
        return math.nan
