"""Finds the feasible point where an acquisition function is highest.

It screens a sample of the region, and climbs from the most promising points: freely if that ends
inside, and otherwise by SLSQP, which follows an edge. Integers are climbed as if continuous, made
whole, and then moved one or two at a time while that helps.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from optidyno.bayes.acquisition.function import Acquisition
from optidyno.bayes.acquisition.maximiser import STARTS, Maximiser
from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.minimizing.feasible.conditions import Conditions
from optidyno.bayes.minimizing.feasible.region import Region
from optidyno.bayes.minimizing.feasible.sample import SAME, Sample

_SLSQP_STARTS, _MOST_ITERATIONS = 4, 30
_FIRST_MOVE, _DIFFERENCE = 0.1, 1e-5  # in length scales
_ACCURACY, _CLIFF = 1e-3, 1e12  # of the acquisition, in nats
_NEARBY, _RAYS, _MOST_CHECKS = 128, 32, 256
_WALKS, _MOST_STEPS = 2, 10


class FeasibleMaximiser(Maximiser):
    """Its points are feasible, but for a rounding when `allows` passes none that it finds."""

    def __init__(self, region: Region, sample: Sample) -> None:
        super().__init__(region.box.space)
        self._region, self.candidates, self._is_whole = region, sample.candidates, sample.is_whole

    def renew(self, seed: list[int]) -> None:
        """The candidates stay, since feasible ones are slow to find."""

    def near(self, leaders: Floats, highest: Floats, *_: Any) -> Floats:
        """Draws would seldom be feasible."""
        return highest

    def any(self, allows: Callable[[Floats], bool], random: np.random.Generator) -> Floats:
        drawn = random.permutation(self.candidates)
        return np.asarray(next(filter(allows, drawn), drawn[0]))

    def best(
        self,
        acquisition: Acquisition,
        incumbents: Floats,
        lengths: Floats,
        allows: Callable[[Floats], bool],
        random: np.random.Generator,
    ) -> Floats:
        values = acquisition.values(self.candidates, again=True)
        ascent = _Ascent(self._region, acquisition, incumbents, lengths, allows, random)
        with np.errstate(all="ignore"):
            if not ascent.offer(self.candidates, values):
                ascent.offer(self.candidates, values, len(values))
            if not self._is_whole:
                # The best, and others with chances in proportion to their improvement.
                keys = values - np.log(random.standard_exponential(len(values)))
                keys[values.argmax()] = np.inf
                drawn = self.candidates[np.argsort(-keys, kind="stable")]
                ascent.climb(np.concatenate([incumbents, drawn])[:STARTS])
                ascent.look_near(self.candidates)
        return np.asarray(
            self.candidates[values.argmax()] if ascent.point is None else ascent.point
        )


class _Ascent:
    """One suggestion's local searches. It keeps the highest point that is feasible and allowed."""

    def __init__(
        self,
        region: Region,
        acquisition: Acquisition,
        incumbents: Floats,
        lengths: Floats,
        allows: Callable[[Floats], bool],
        random: np.random.Generator,
    ) -> None:
        self._region, self._box, self._acquisition = region, region.box, acquisition
        self._incumbents, self._lengths = incumbents, lengths
        self._allows, self._random = allows, random
        self.point: Floats | None = None
        self._value, self._slopes_failed = -math.inf, False

    def _highest(self, points: Floats, values: Floats, floor: float, checks: int) -> int | None:
        """The row of the best above `floor` that will do, among the first few."""
        ranked = np.argsort(-values, kind="stable")[: min(np.sum(values > floor), checks)]
        rows = zip(ranked.tolist(), self._box.solution_at(points[ranked]), strict=True)
        fit = (n for n, each in rows if self._region.is_feasible(each) and self._allows(points[n]))
        return next(fit, None)

    def offer(self, points: Floats, values: Floats, checks: int = _MOST_CHECKS) -> bool:
        """Whether one of them is the highest so far."""
        if (row := self._highest(points, values, self._value, checks)) is not None:
            self.point, self._value = points[row], values[row]
        return row is not None

    def _offer_end(self, point: Floats) -> float:
        """One that only found the incumbent again is that point, so a repeat is seen as one."""
        apart = SAME * ~self._box.space.discrete
        is_same = (abs(self._incumbents - point) <= apart).all(axis=1)
        points = np.concatenate([self._incumbents[is_same], point[None]])[:1]
        self.offer(points, values := self._acquisition.values(points))
        return float(values[0])

    def look_near(self, candidates: Floats) -> None:
        """Points near each incumbent, for when the top is pending or an edge has no slope."""
        random = self._random
        for each in self._incumbents:
            shares = 10 ** random.uniform(-3, 0, (_NEARBY, 1))
            points = self._box.snap(each + shares * (random.choice(candidates, _NEARBY) - each))
            if self._slopes_failed and not self._region.has_equalities:
                inside = random.choice(candidates, _RAYS)
                edges = self._region.edges(inside, 2 * points[:_RAYS] - inside)
                points = np.concatenate([points, edges])
            self.offer(points, self._acquisition.values(points))

    def climb(self, starts: Floats) -> None:
        """From rows in order of promise."""
        box, region, is_discrete = self._box, self._region, self._box.space.discrete
        starts, nothing = starts.clip(box.low, box.high), np.zeros(len(is_discrete), bool)
        lower, upper = (np.tile(each, (len(starts), 1)) for each in (box.low, box.high))
        tops, heights, _ = self._acquisition.climb(starts, lower, upper, self._lengths)
        ends, solves = [], 0
        for start, top, height in zip(starts, tops, heights, strict=True):
            if not region.holds(top):
                if solves == _SLSQP_STARTS or height <= self._value:
                    continue
                solves += 1
                if not region.holds(end := self._along_edges(start, nothing)):
                    (end,), self._slopes_failed = region.edges(start[None], top[None]), True
            else:
                end = box.snap(top)
            ends.append((self._offer_end(end), end))
        if is_discrete.any():
            ranked = {end.tobytes(): end for _, end in sorted(ends, key=lambda each: -each[0])}
            for each in [*list(ranked.values())[:_WALKS], *self._incumbents]:
                end = self._walked(each)
                if not is_discrete.all():
                    end = self._along_edges(end, is_discrete)
                self._offer_end(end)

    def _walked(self, point: Floats) -> Floats:
        """Moves the integers to the best neighbour that will do, until none is better."""
        value = self._acquisition.values(point[None])[0] if self._allows(point) else -math.inf
        for _ in range(_MOST_STEPS):
            around = self._region.around(point, self._random)
            values = self._acquisition.values(around)
            if (row := self._highest(around, values, value + _ACCURACY, _MOST_CHECKS)) is None:
                break
            point, value = around[row], values[row]
        return point

    def _along_edges(self, start: Floats, held: Flags) -> Floats:
        """By SLSQP, in length scales. Its end is then moved exactly within the constraints."""
        from scipy.optimize import minimize

        if self._region.violation_at(start) == math.inf:
            return start
        box, free = self._box, np.flatnonzero(~held)
        basis = np.diag(self._lengths)[free]
        steps = _DIFFERENCE * np.concatenate([0 * basis[:1], basis, -basis])

        def at(move: Floats) -> Floats:
            return np.asarray(np.fmin(np.fmax(start + move @ basis, box.low), box.high))

        def fall(move: Floats) -> tuple[float, Floats]:
            """Minus the acquisition, and its slopes. Where trials fail, it has a cliff."""
            values = self._acquisition.values(at(move) + steps)
            rises = np.subtract(*values[1:].reshape(2, -1))
            slopes = np.where(abs(rises) < _CLIFF, rises, 0.0) / (2 * _DIFFERENCE)
            return -max(values[0], -_CLIFF), -slopes

        origin = np.zeros(len(free))
        base, slopes = fall(origin)
        scale = max(float(np.linalg.norm(slopes)), 1.0) / _FIRST_MOVE

        def scaled(move: Floats) -> tuple[float, Floats]:
            value, slopes = fall(move)
            return (value - base) / scale, slopes / scale

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Values in x were outside bounds")
            end = minimize(
                scaled,
                origin,
                jac=True,
                method="SLSQP",
                bounds=((np.array([box.low, box.high]) - start) / self._lengths).T[free],
                constraints=_for_slsqp(self._region.conditions(start), at, basis),
                options={"maxiter": _MOST_ITERATIONS, "ftol": _ACCURACY / scale},
            ).x
        return self._region.nearest(_onto_bounds(at(end), box.low, box.high), held)


def _onto_bounds(point: Floats, low: Floats, high: Floats) -> Floats:
    """So that a share of nothing is 0, and not 1e-17."""
    return np.where(point - low < 1e-12, low, np.where(high - point < 1e-12, high, point))


def _for_slsqp(
    conditions: Conditions, at: Callable[[Floats], Floats], basis: Floats
) -> list[dict[str, Any]]:
    """Each is divided by its slope. SLSQP fails on equalities that repeat others, so those go."""
    from scipy.linalg import qr

    gaps, slopes, _ = conditions.linearised(at(np.zeros(len(basis))))
    norms = np.linalg.norm(slopes := slopes @ basis.T, axis=1)
    is_equality = conditions.is_equality
    if len(equalities := np.flatnonzero(is_equality & (norms > 0))):
        triangle, order = qr(slopes[equalities].T / norms[equalities], mode="r", pivoting=True)
        equalities = equalities[order[: np.sum(abs(triangle.diagonal()) > 1e-6)]]

    def of(kind: str, rows: Any) -> dict[str, Any]:
        scales = np.where(norms > 0, norms, np.maximum(abs(gaps), 1))[rows]
        return {
            "type": kind,
            "fun": lambda move: np.fmax(conditions.gaps(at(move))[rows] / scales, -1e6),
            "jac": lambda move: (
                conditions.linearised(at(move)).slopes[rows] @ basis.T / scales[:, None]
            ),
        }

    kinds = {"eq": equalities, "ineq": np.flatnonzero(~is_equality & np.isfinite(gaps))}
    return [of(kind, rows) for kind, rows in kinds.items() if len(rows)]
