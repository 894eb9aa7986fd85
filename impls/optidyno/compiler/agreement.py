"""Tells whether a compiled cost differs from Python's by more than rounding can explain.

Rounding can move a cost a long way: where terms cancel, and on the edge of a branch or a
constraint, which is where a search likes to end. So a cost that is not close to Python's still
agrees with it if the function takes such values within rounding of the point.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.core.errors import ObjectiveError

Costs = Callable[[NDArray[Any]], NDArray[Any]]

_NEIGHBOURS = 16
_CANCELLED_DIGITS, _NOISE = 1000, 4
_FURTHEST = 0.6  # as a power of the machine epsilon


class Disagreement(ObjectiveError):
    """Compiled code and Python differ beyond rounding."""

    def __init__(self, point: NDArray[Any], compiled: float, python: float) -> None:
        self.point, self.compiled, self.python = point, compiled, python
        where = np.array2string(point, threshold=8, separator=", ")
        super().__init__(
            f"the objective gave {compiled} when compiled but {python} in Python, at {where}"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.point, self.compiled, self.python)


@dataclass(frozen=True)
class Comparison:
    python: Costs
    compiled: Costs
    lower: NDArray[Any]
    upper: NDArray[Any]
    epsilon: float
    scale: float
    """The size of an ordinary cost, which bounds what cancellation can leave."""

    def is_close(self, a: Any, b: Any) -> Any:
        size = np.minimum(np.abs(a), np.abs(b))
        floor = _CANCELLED_DIGITS * self.epsilon * np.minimum(self.scale, 1e3 * np.maximum(size, 1))
        with np.errstate(invalid="ignore"):
            return (a == b) | (
                np.abs(a - b) <= 8 * math.sqrt(self.epsilon) * size + floor
            ) & np.isfinite(a - b)

    def settle(
        self, point: NDArray[Any], cost: float, anchors: Sequence[NDArray[Any]] = ()
    ) -> tuple[NDArray[Any], float]:
        """A point that is as good, with its cost in Python. Raises `Disagreement`.

        `anchors` are other good points. On an edge, the sound side is likely to lie towards them.
        """
        cost, (found,) = float(np.fmin(cost, math.inf)), _ranks(self.python, point[None])
        # The first test implies the second, and is much quicker.
        if math.isclose(cost, found, rel_tol=math.sqrt(self.epsilon)) or self.is_close(cost, found):
            return point, found
        near = self._neighbours(point, anchors)
        theirs = _ranks(self.python, near)
        is_rounding = self._spans([found, *theirs], cost)
        if not is_rounding and not self._spans(_ranks(self.compiled, near), cost, found):
            raise Disagreement(point, cost, found)
        if not self.is_close(cost, min(theirs)) and min(theirs) > cost and len(anchors):
            further = self._towards(
                point, anchors[-2:], np.geomspace(self.epsilon**_FURTHEST, 1, 8)
            )
            near, theirs = np.concatenate([near, further]), [*theirs, *_ranks(self.python, further)]
        return (point, found) if found <= min(theirs) else (near[np.argmin(theirs)], min(theirs))

    def _spans(self, values: Sequence[float], *costs: float) -> bool:
        finite = [each for each in values if math.isfinite(each)] or [math.inf]
        margin = _NOISE * (max(finite) - min(finite)) if len(finite) > 1 else 0
        return all(
            self.is_close(np.array(values), each).any()
            or min(finite) - margin <= each <= max(finite) + margin
            for each in costs
        )

    def _neighbours(self, point: NDArray[Any], anchors: Sequence[NDArray[Any]]) -> NDArray[Any]:
        keys = rng.draw(0, np.arange(_NEIGHBOURS))[:, None]
        shares = 2 * rng.uniform(rng.draw(keys, np.arange(len(point)))) - 1
        reaches = np.geomspace(2 * self.epsilon, self.epsilon**_FURTHEST, _NEIGHBOURS)
        size = np.maximum(np.abs(point), np.minimum(self.upper / 2 - self.lower / 2, 1) * 1e-3)
        random = (point + shares * reaches[:, None] * size).clip(self.lower, self.upper)
        towards = self._towards(point, anchors, reaches[-1:] / 16)
        return np.concatenate([random.astype(point.dtype), towards])

    def _towards(
        self, point: NDArray[Any], anchors: Sequence[NDArray[Any]], shares: Any
    ) -> NDArray[Any]:
        rows = [(1 - share) * point + share * anchor for anchor in anchors for share in shares]
        return np.array(rows, point.dtype).reshape(-1, len(point)).clip(self.lower, self.upper)


def _ranks(costs: Costs, points: NDArray[Any]) -> list[float]:
    return np.fmin(costs(points), math.inf).astype(float).tolist()  # type: ignore[no-any-return]
