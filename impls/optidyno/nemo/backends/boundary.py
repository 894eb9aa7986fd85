"""Climbs along the reals within restrictions of which it knows only where they hold.

Where a climb leaves the allowed region, bisection from the region's centre finds the boundary and
its tangent plane. Later climbs keep to those planes, and so slide along the boundary.
"""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from optidyno.nemo.spaces.rules import meeting
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Floats

_ROUNDS, _MOST_ITERATIONS, _DIFFERENCE = 2, 15, 1e-6
_FRACTIONS = 0.5 ** np.arange(6)[:, None]
_TILT, _BISECTIONS, _NEAR = 1e-3, 18, 1e-4
_FLAT, _ANCHORS = 1e-6, 64


class Boundary:
    """The planes found so far, as `normals @ shares <= offsets` over the reals' shares."""

    def __init__(self, space: Space) -> None:
        self._space, self._axes = space, space.reals
        self._inequalities = [each for each in space.restrictions if not each.reals]
        self._planes = np.empty((0, len(self._axes) + 1))

    def survey(self, sample: Floats) -> None:
        """Takes the region's shape from points that are spread over it."""
        self._sample = shares = self._space.shares(sample)[:, self._axes]
        self._scales = np.maximum(shares.std(axis=0), _FLAT)
        variances, vectors = np.linalg.eigh(np.atleast_2d(np.cov(shares.T, bias=True)))
        is_flat = (variances < _FLAT**2) & (len(shares) > 2 * len(self._axes))
        self._flat, self._directions = vectors.T[is_flat], vectors.T[~is_flat]
        self._deviations = np.sqrt(variances[~is_flat].clip(_FLAT**2))

    def _places(self, shares: Floats) -> Floats:
        """With the other parameters as they are at the start."""
        whole = np.zeros((len(shares), len(self._start)))
        whole[:, self._axes] = shares
        return np.where(self._space.sizes < np.inf, self._start, self._space.places(whole))

    def _holds(self, shares: Floats) -> NDArray[np.bool_]:
        return meeting(self._inequalities, self._places(shares))

    def _bisected(
        self, centre: Floats, rays: Floats, low: float, high: float, steps: int
    ) -> Floats:
        """The last multiple of each ray that is allowed, between `low` and `high`."""
        reach, width = np.full((len(rays), 1), float(low)), high - low
        for _ in range(steps if len(rays) else 0):
            width /= 2
            reach[self._holds(centre + (reach + width) * rays)] += width
        return reach

    def _centre(self, start: Floats) -> Floats:
        """Of the region, or if that is not allowed, a point of it that is near the start."""
        if self._holds(mean := self._sample.mean(axis=0, keepdims=True))[0]:
            return np.asarray(mean[0])
        distances = np.square((self._sample - start) / self._scales).sum(axis=1)
        near = self._sample[np.argsort(distances)[:_ANCHORS]]
        near = np.vstack([near[self._holds(near)], start])
        means = near.cumsum(axis=0) / np.arange(1, len(near) + 1)[:, None]
        return np.asarray(np.vstack([start, means[self._holds(means)]])[-1])

    def _add_plane(self, centre: Floats, ray: Floats) -> None:
        """At `centre + ray`, from how the distance to the boundary changes as the ray tilts."""
        tilts = _TILT * self._deviations[:, None] * self._directions
        rays = ray + np.vstack([0 * ray, tilts])
        inverses = 1 / self._bisected(centre, rays, 1 - 8 * _TILT, 1 + 8 * _TILT, _BISECTIONS)[:, 0]
        normal = (inverses[1:] - inverses[0]) / (_TILT * self._deviations) @ self._directions
        if abs(normal @ ray - 1) < 0.1:  # or else the ray met an edge
            plane = np.append(normal, normal @ (centre + ray / inverses[0]))
            self._planes = np.vstack([plane, self._planes[: len(self._axes) + 8]])

    def _excesses(self, shares: Floats) -> Floats:
        """Past each plane, in units of its distance from the centre."""
        return np.asarray(self._planes[:, :-1] @ shares - self._planes[:, -1])

    def _nudged(self, shares: Floats) -> tuple[Floats, Floats]:
        """The point and its neighbours for forward differences, and the steps to them."""
        steps = np.copysign(_DIFFERENCE * self._scales, 0.5 - shares)
        return self._places(np.vstack([shares, shares + np.diag(steps)])), steps

    def _level(self, shares: Floats) -> Floats:
        """The directions that equalities forbid."""
        normals = self._flat
        if self._space.equalities:
            places, steps = self._nudged(shares)
            residuals = np.nan_to_num(self._space.equalities.residuals(places), posinf=0, neginf=0)
            slopes = (residuals[1:] - residuals[0]).T / steps
            normals = slopes / np.linalg.norm(slopes, axis=1, keepdims=True).clip(1e-300)
            normals = np.vstack([normals, self._flat])
        _, sizes, directions = np.linalg.svd(normals, full_matrices=False)
        return np.asarray(directions[sizes > 1e-3])

    def _summit(self, start: Floats, score: Callable[[Floats], Floats]) -> Floats:
        """Within the planes, by sequential quadratic programming."""
        scales, level = self._scales, self._level(start) * self._scales
        normals, room = self._planes[:, :-1] * scales, np.maximum(-self._excesses(start), 0)

        def cost(step: Floats) -> tuple[float, Floats]:
            places, steps = self._nudged((start + scales * step).clip(0, 1))
            heights = np.nan_to_num(score(places), nan=-1e30).clip(-1e30, 1e30)
            return -heights[0], (heights[0] - heights[1:]) / steps * scales

        limits = [
            {"type": "ineq", "fun": lambda step: room - normals @ step, "jac": lambda _: -normals},
            {"type": "eq", "fun": lambda step: level @ step, "jac": lambda _: level},
        ]
        bounds = np.column_stack([-start, 1 - start]) / scales[:, None]
        options = {"maxiter": _MOST_ITERATIONS, "ftol": 1e-3}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Values in x were outside bounds")
            step = minimize(
                cost,
                0 * start,
                jac=True,
                method="SLSQP",
                bounds=bounds,
                constraints=limits,
                options=options,
            ).x
        return np.asarray((start + scales * np.nan_to_num(step)).clip(0, 1))

    def climb(self, start: Floats, score: Callable[[Floats], Floats]) -> Floats:
        """Points on the way up from an allowed one. They may not all be allowed."""
        self._start, found = start, []
        here = self._space.shares(start[None])[0, self._axes]
        centre = self._centre(here)
        self._planes = self._planes[(self._excesses(here) < _NEAR) & (self._excesses(centre) < 0)]
        for _ in range(_ROUNDS):
            summit = self._summit(here, score)
            rays = here + _FRACTIONS * (summit - here) - centre
            reach, is_out = np.ones((len(rays), 1)), ~self._holds(centre + rays)
            reach[is_out] = self._bisected(centre, rays[is_out], 0, 1, _BISECTIONS)
            found.append(self._space.solved(self._places(centre + reach * rays)))
            heights = score(found[-1])
            here = (centre + reach * rays)[heights.argmax()].clip(0, 1)
            if len(cut := np.flatnonzero(reach < 1 - _NEAR)):
                best = cut[heights[cut].argmax()]
                self._add_plane(centre, reach[best] * rays[best])
            elif not self._drop_false_planes(centre, summit):
                break
        return np.vstack(found)

    def _drop_false_planes(self, centre: Floats, summit: Floats) -> bool:
        """Where the region is not convex, a plane may stop a climb short of the boundary."""
        beyond = (centre + (1 + 10 * _NEAR) * (summit - centre)).clip(0, 1)
        is_passed = self._excesses(beyond) > 2 * _NEAR
        if not is_passed.any() or not self._holds(beyond[None])[0]:
            return False
        self._planes = self._planes[~is_passed]
        return True
