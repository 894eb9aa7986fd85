"""Orders of variables that keep a decision diagram small, by Rudell's sifting.

A diagram is an array for each level, with a row for each node: the places of its two children in
the level below. No level is skipped. Each level's first node is constant 0, and its last all ones.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp import draws
from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.words import Bits
from optidyno.boolgp.construction.diagrams import reordered

Level = NDArray[np.int64]

_RESTARTS, _MOST_GROWTH = 6, 1.25
_WORK, _WORK_PER_SWAP = 4e6, 1000  # in nodes, for all restarts


class Ordering(NamedTuple):
    """Variables from the root down, and about how many ANDs their diagram takes."""

    gates: int
    order: list[int]


def _shared(pairs: Level) -> tuple[Level, Level]:
    """The distinct nodes, and the place of each pair among them."""
    keys, places = np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_inverse=True)
    return np.stack([keys >> 32, keys & 2**32 - 1], axis=1), places


def _shannon_gates(level: Level) -> int:
    low, high = level.T
    is_simple = (np.minimum(low, high) == 0) | (np.maximum(low, high) == low[-1])
    return int(((low != high) * (3 - 2 * is_simple)).sum())


def _davio_gates(level: Level) -> int:
    return int(((level[:, 1] > 0) * (1 + 3 * (level[:, 0] > 0))).sum())


class _Diagram:
    def __init__(self, rows: Bits, order: list[int], gates: Callable[[Level], int]) -> None:
        self.order, self._gates, self.work = order, gates, rows.size // 16
        constants = np.repeat([[False], [True]], rows.shape[1], axis=1)
        places = np.vstack([reordered(rows, order), constants]).ravel().astype(np.int64)
        self._levels: list[Level] = []
        for _ in order:
            level, places = _shared(places.reshape(-1, 2))
            self._levels.insert(0, level)
        self.sizes = list(map(gates, self._levels))

    def _swap(self, upper: int) -> None:
        levels, pair = self._levels, slice(upper, upper + 2)
        grandchildren = levels[upper + 1][levels[upper]].swapaxes(1, 2)
        lower, places = _shared(grandchildren.reshape(-1, 2))
        levels[pair], self.order[pair] = [places.reshape(-1, 2), lower], self.order[pair][::-1]
        self.sizes[pair] = map(self._gates, levels[pair])
        self.work += len(places) + _WORK_PER_SWAP

    def sift(self, variable: int) -> None:
        """Moves it to its best level."""
        level = self.order.index(variable)
        least, best = sum(self.sizes), level
        for step, end in ((1, len(self.order) - 1), (-1, 0)):
            while level != end and (
                sum(self.sizes) <= _MOST_GROWTH * least or step * (best - level) > 0
            ):
                self._swap(min(level, level + step))
                level += step
                least, best = min((least, best), (sum(self.sizes), level), key=lambda n: n[0])
        for upper in range(level, best):
            self._swap(upper)


def _sifted(
    rows: Bits, gates: Callable[[Level], int], restarts: int, key: int, pause: Callable[[], None]
) -> list[Ordering]:
    """The best first."""
    variables, work, found = rows.shape[1].bit_length() - 1, 0, {}
    for restart in range(restarts):
        order = words.shuffled(draws.draw(key, restart), variables).tolist()
        diagram = _Diagram(rows, order if restart else sorted(order, reverse=True), gates)
        before = None
        while before != sum(diagram.sizes):
            before = sum(diagram.sizes)
            for variable in list(diagram.order):
                pause()
                if work + diagram.work < _WORK:
                    diagram.sift(variable)
        found[sum(diagram.sizes)] = diagram.order
        if (work := work + diagram.work) >= _WORK:
            break
    return [Ordering(*each) for each in sorted(found.items())]


def for_shannon(ones: Bits, key: int, pause: Callable[[], None]) -> list[Ordering]:
    """Orders that give different sizes, the best first."""
    return _sifted(ones, _shannon_gates, _RESTARTS, key, pause)


def for_davio(ones: Bits, key: int, pause: Callable[[], None]) -> tuple[Ordering, int]:
    """An order, and a mask of the variables to invert, which leaves few Reed-Muller terms."""
    terms, flips = ones.copy(), 0
    halves = [terms.reshape(-1, 2, 1 << n) for n in range(ones.shape[1].bit_length() - 1)]
    for each in halves:
        each[:, 1] ^= each[:, 0]
    for variable, each in [*enumerate(halves)] * 2:
        if np.count_nonzero(each[:, 0] ^ each[:, 1]) < np.count_nonzero(each[:, 0]):
            each[:, 0] ^= each[:, 1]
            flips ^= 1 << variable
    return _sifted(terms, _davio_gates, 2, key, pause)[0], flips
