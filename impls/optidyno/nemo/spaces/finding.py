"""Finds some allowed points in a space that is tightly restricted, and too large to list."""

from collections.abc import Iterator
from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces import listing
from optidyno.nemo.spaces.moves import Moves, Spread
from optidyno.nemo.spaces.space import MOST_DRAWS, Space
from optidyno.nemo.types import Floats

_WANTED, _ENOUGH = 256, 32
_DRAWS, _PARTICLES, _MOST_PLACES = 2**13, 2**14, 2**22
_GUESSES, _GUESSES_AT_ONCE = 2**14, 32
_DESCENTS, _MOST_STEPS, _PATIENCE, _MOVES = 3, 200, 10, 128

_found: WeakKeyDictionary[Space, dict[bool, Floats]] = WeakKeyDictionary()


def allowed_points(space: Space, is_thorough: bool) -> Floats:
    """Distinct ones, or none. They do not depend on a run's seed, so are found once for a space."""
    known = _found.setdefault(space, {})
    if is_thorough not in known:
        known[is_thorough] = _search(space, is_thorough)
    return known[is_thorough]


def _search(space: Space, is_thorough: bool) -> Floats:
    """The more nearly uniform ways come first."""
    random, found = np.random.default_rng(1), np.empty((0, len(space.names)))

    def add(places: Floats) -> int:
        nonlocal found
        places = space.solved(places)
        if len(places := places[space.allowed(places)]):
            found = np.unique(np.vstack([found, places[: 4 * _WANTED]]), axis=0)
        return len(found)

    if add(space.draw(_WANTED if space.equalities else _DRAWS, random)) >= _ENOUGH:
        return found
    if len(space.restrictions) > 1 and add(_sequential(space, random)) >= _ENOUGH:
        return found
    for _ in range(_GUESSES // _GUESSES_AT_ONCE):
        if add(_guesses(space, random)) >= _WANTED:
            break
    if is_thorough and not len(found):
        for place in islice(_descents(space, random), _DESCENTS):
            if add(place[None]):
                return found
        for _ in range(
            0 if space.equalities else min(MOST_DRAWS, _MOST_PLACES // len(space.names)) // _DRAWS
        ):
            if add(space.draw(_DRAWS, random)):
                break
    return found


def _sequential(space: Space, random: np.random.Generator) -> Floats:
    """It does well where each restriction ties only a few parameters together."""
    others = [each for each in space.restrictions if not each.reals]
    places = listing.sampled(space.sizes, others, space.draw(_PARTICLES, random), random)
    return places[: 4 * _WANTED]


def _guesses(space: Space, random: np.random.Generator) -> Floats:
    """Points with the kinds of regularity that restrictions ask for, in groups of parameters."""
    dim = len(space.names)
    ranges = np.unique([space.sizes, space.lows, space.highs], axis=1, return_inverse=True)[1]
    groupings = np.zeros(dim), ranges.ravel(), np.arange(dim) < random.integers(dim)
    groups = groupings[random.integers(len(groupings))]
    shares = random.random((_GUESSES_AT_ONCE, dim))
    is_plain = space.categorical & (random.random() < 0.7)
    for group in np.unique(groups[~is_plain]):
        axes: NDArray[np.intp] = np.flatnonzero((groups == group) & ~is_plain)
        shares[:, axes] = _pattern(shares[:, axes], random)
    places = space.places(shares.clip(0, 1))
    if random.random() < 0.2:  # powers of two divide one another, and meet most alignments
        zeros = np.array([each.zero for each in space.parameters])
        powers = np.rint(zeros + 2 ** np.floor(np.log2(np.maximum(places - zeros, 1))))
        places = np.where(space.sizes < np.inf, powers.clip(space.lows, space.highs), places)
    return places


def _pattern(uniform: Floats, random: np.random.Generator) -> Floats:
    count, dim = uniform.shape
    level, spread = random.random((2, count, 1))
    weights = -np.log1p(-uniform)
    match random.integers(7):
        case 0:  # all small
            shares = uniform * (0.03 / dim) ** level
        case 1:  # all near one level
            shares = level + 1e-3**spread * (uniform - 0.5)
        case 2:  # all at a round level
            shares = np.rint(20 * level) / 20 + 0 * uniform
        case 3:  # a few that are not 0
            shares = np.minimum(weights * spread, 1) * (uniform > 1 - dim**-level)
        case 4:  # a whole number in all
            totals = np.floor(dim ** (level**3))
            shares = totals * weights / weights.sum(axis=1, keepdims=True)
        case 5:  # in order
            shares = np.sort(uniform)
        case _:  # in order, and apart
            ramp = (np.arange(dim) + 0.5) / dim
            shares = (ramp + spread**2 * (np.sort(uniform) - ramp)) ** (1 + 7 * level**4)
    if random.random() < 0.5:
        shares = shares[:, ::-1]
    return np.asarray(1 - shares if random.random() < 0.4 else shares)


def _violations(space: Space, places: Floats) -> Floats:
    """A column for each restriction, with 0 where it holds."""
    columns = np.zeros((len(places), len(space.restrictions)))
    for column, restriction in zip(columns.T, space.restrictions, strict=True):
        try:
            broken = ~restriction.holds(places.T, len(places))
        except InvalidInput:  # an earlier one may be there to guard it
            broken = np.ones(len(places), bool)
        distances = np.nan_to_num(restriction.distances(places[broken]), nan=1)
        column[broken] = distances.clip(1e-12, 1e100)
    return columns


def _descents(space: Space, random: np.random.Generator) -> Iterator[Floats]:
    """Each lessens the violation from a random point, until it is 0 or stops falling."""
    moves, draws = Moves(space, random), space.draw(_MOVES, random)
    units = np.maximum(_violations(space, draws).mean(axis=0), 1e-12)

    def score(places: Floats) -> Floats:
        return np.asarray(-np.square(_violations(space, places) / units).sum(axis=1))

    for place in draws[np.argsort(-score(draws), kind="stable")]:
        trail, best, idle, scale = space.shares(place[None]), -np.inf, 0, 0.3
        for _ in range(_MOST_STEPS):
            spread = Spread(trail[-8:], np.full(len(place), scale), np.ones(len(place)))
            around, heights = moves.climbed(place, score, spread, _MOVES)
            place, height = around[heights.argmax()], heights.max()
            trail = np.vstack([trail, space.shares(place[None])])
            scale = max(scale / 3, float(np.abs(trail[-1] - trail[-2]).max()))
            idle, best = (0 if height > best * (1 - 1e-9) else idle + 1), height
            if height == 0 or idle == _PATIENCE:
                break
        yield place
