"""Random moves that often keep a point within restrictions, and a hill climb that uses them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Floats

Axes = NDArray[np.intp]

_ONE, _TWO, _EXCHANGE, _DIFFERENCE, _MULTIPLE = range(5)
_CHANCES = 0.25, 0.1, 0.45, 0.1, 0.1
_FACTORS = np.array([2, 2, 2, 3, 3, 5, 7])
_JUMP_CHANCE, _ANY_SCALE_CHANCE, _SMALLEST_SCALE = 0.1, 0.15, 1e-5
_MOST_COMBINED, _LEAST_SPREAD = 24, 1e-11


class Spread(NamedTuple):
    """Of some points, which tells the moves how far to go and which way."""

    shares: Floats
    scales: Floats
    """Along each axis."""
    normal: Floats
    """The weights of the sum of places that varies least."""

    @classmethod
    def of(cls, space: Space, places: Floats) -> "Spread":
        shares = space.shares(places)
        scales, normal = shares.std(axis=0), np.ones(len(space.names))
        if len(axes := np.flatnonzero((scales > _LEAST_SPREAD / 100) & ~space.categorical)):
            standard = (shares - shares.mean(axis=0))[:, axes] / scales[axes]
            widths = space.highs / 2 - space.lows / 2 + (space.sizes < np.inf) / 2
            least = np.linalg.svd(standard, full_matrices=False)[2][-1]
            normal[axes] = least / scales[axes] / widths[axes]
        return cls(shares, scales.clip(_LEAST_SPREAD), normal)


class Moves:
    """A move changes one parameter or two, or follows the difference between two other points.

    An exchange takes from one parameter what it gives to another, which keeps a plain or
    weighted sum. A multiple keeps a product, or divisibility. A difference keeps whatever is
    linear. Each move is about as likely as its reverse, so a walk that refuses only the forbidden
    ones tends to be uniform.
    """

    def __init__(self, space: Space, random: np.random.Generator) -> None:
        self._space, self._random = space, random
        self._units = np.array([each.unit for each in space.parameters])
        self._zeros = np.array([each.zero for each in space.parameters])
        self._is_log = np.array([each.is_log for each in space.parameters])
        self._least = np.where(self._is_log, 0, 1 / space.sizes)
        self._is_discrete = space.sizes < np.inf
        chances = np.array(_CHANCES)
        chances[_MULTIPLE] *= self._is_discrete[space.free].any()
        self._chances = chances.cumsum()[:-1] / chances.sum()

    def _steps(self, shares: Floats, axes: Axes, scales: Floats) -> Floats:
        """Along one axis each, mostly of about that axis's scale."""
        size, kind, sign, target = self._random.random((4, len(axes)))
        usual = scales[axes] * 10 ** (1.7 * size - 1.3)
        sizes = np.where(kind < _ANY_SCALE_CHANCE, _SMALLEST_SCALE**size, usual)
        steps = np.copysign(np.maximum(sizes, self._least[axes] * (1 + size**4)), sign - 0.5)
        is_jump = self._space.categorical[axes] | (kind > 1 - _JUMP_CHANCE)
        return np.asarray(np.where(is_jump, target - shares[np.arange(len(axes)), axes], steps))

    def of(self, places: Floats, spread: Spread, to_ends: bool = False) -> Floats:
        """A move from each point.

        One that would pass the end of a range is not made, or with `to_ends` stops there.
        """
        space, random, count = self._space, self._random, len(places)
        rows, free, (others, scales, normal) = np.arange(count), space.free, spread
        kinds = self._chances.searchsorted(random.random(count))
        picks = random.integers(len(free), size=count)
        first = free[picks]
        second = free[(picks + random.integers(1, max(len(free), 2), size=count)) % len(free)]
        shares, steps = space.shares(places), np.zeros(places.shape)
        steps[rows, second] = self._steps(shares, second, scales) * (kinds == _TWO)
        steps[rows, first] = self._steps(shares, first, scales) * (kinds <= _EXCHANGE)
        chosen = np.flatnonzero(kinds == _DIFFERENCE)
        one, other = others[random.integers(len(others), size=(2, len(chosen)))]
        lengths = np.minimum(10 ** random.uniform(-1.7, 0.2, (len(chosen), 1)), 1)
        steps[chosen] = lengths * (one - other) * ~space.categorical
        shares += steps
        moved = np.where(steps == 0, places, space.places(shares))
        with np.errstate(all="ignore"):
            chosen = np.flatnonzero((kinds == _EXCHANGE) & (first != second))
            axes = first[chosen], second[chosen]
            weights = np.where(random.random((len(chosen), 1)) < 0.6, self._units, normal)
            rates = np.divide(*(weights[np.arange(len(chosen)), each] for each in axes))
            moved[chosen] = self._exchanged(places[chosen], moved[chosen], axes, rates, to_ends)
            chosen = np.flatnonzero(kinds == _MULTIPLE)
            self._multiply(moved, chosen, first[chosen], second[chosen])
        is_made = ((moved >= space.lows) & (moved <= space.highs)).all(axis=1)
        if not to_ends:
            is_made &= (np.abs(shares - 0.5) <= 0.5).all(axis=1)
        moved = np.where(is_made[:, None], moved, places)
        if space.equalities:
            return space.equalities.solved(moved, random.random(moved.shape))
        return moved

    def _rounded(self, places: Floats, axes: Axes) -> Floats:
        return np.where(self._is_discrete[axes], np.rint(places), places)

    def _exchanged(
        self, places: Floats, moved: Floats, axes: tuple[Axes, Axes], rates: Floats, to_ends: bool
    ) -> Floats:
        """Takes from the second parameter what the first has gained, or shares them out anew."""
        (first, second), rows, space = axes, np.arange(len(places)), self._space
        gaining, giving = places[rows, first], places[rows, second]
        limits = np.sort([(giving - ends[second]) / rates for ends in (space.lows, space.highs)], 0)
        least = np.maximum(limits[0], space.lows[first] - gaining)
        most = np.minimum(limits[1], space.highs[first] - gaining)
        is_anew, share, chance = self._random.random((3, len(rows)))
        anew = least + share * (most - least) + (share - 0.5) * self._is_discrete[first]
        gains = np.where((is_anew < 0.5) & ~self._is_log[first], anew, moved[rows, first] - gaining)
        gains = self._rounded(gains.clip(least, most) if to_ends else gains, first)
        left = self._rounded(giving - rates * gains, second)
        moved[rows, first], moved[rows, second] = gaining + gains, left
        if to_ends:
            return np.asarray(moved.clip(space.lows, space.highs))
        # Metropolis's rule, since a log scale gives less weight to larger values.
        odds = (giving - self._zeros[second]) / (left - self._zeros[second])
        return np.where((self._is_log[second] & (chance > odds))[:, None], places, moved)

    def _multiply(self, moved: Floats, rows: Axes, first: Axes, second: Axes) -> None:
        """Multiplies or divides the first parameter, and at times the second."""
        random = self._random
        factors = _FACTORS[random.integers(len(_FACTORS), size=len(rows))].astype(float)
        factors **= 2 * random.integers(2, size=len(rows)) - 1
        for axes, by in (first, factors), (second, factors ** random.integers(-1, 2, len(rows))):
            scaled = (moved[rows, axes] - self._zeros[axes]) * by + self._zeros[axes]
            nearest = self._rounded(scaled, axes)
            is_whole = self._is_discrete[axes] & (np.abs(nearest - scaled) < 1e-6)
            moved[rows, axes] = np.where(is_whole, nearest, moved[rows, axes])

    def climbed(
        self, start: Floats, score: Callable[[Floats], Floats], spread: Spread, count: int
    ) -> tuple[Floats, Floats]:
        """One step of a hill climb: `count` moves from `start`, and the best of them together.

        It returns all those points and their scores. The start is the last.
        """
        space = self._space
        around = self.of(np.tile(start, (count, 1)), spread, to_ends=True)
        around = np.vstack([around[(around != start).any(axis=1)], start])
        heights = score(around)
        order = np.argsort(-heights, kind="stable")[:_MOST_COMBINED]
        steps, taken = list[Floats](), np.zeros(len(start), bool)
        for place in around[order[heights[order] > heights[-1]]]:
            if not (taken & (changed := place != start)).any():
                taken |= changed
                steps.append(np.where(changed, place, steps[-1] if steps else start))
        if len(steps) < 2:
            return around, heights
        together = space.solved(np.array(steps[1:]))
        return np.vstack([together, around]), np.append(score(together), heights)
