"""The published algorithm: Nelder and Mead's search, once for each objective in turn.

A phase ends by setting a threshold from its best value and its leeway. Later phases are penalised
for passing it. The published search ends after the last phase; this one begins again from a new
simplex while any budget is left.

Under tight restrictions nearly every step would leave the allowed region. There, as in Box's
complex method (1965), the first vertices are random allowed points, and a step is drawn back.
"""

import math
from collections.abc import Callable, Generator, Iterator, Sequence

import numpy as np

from optidyno.nemo.backends.search import Search
from optidyno.nemo.spaces.space import points_of
from optidyno.nemo.types import Floats, Point

_EDGE = 0.5  # of the first simplex, as a share of each range
_CONVERGED = 2e-3
_MOST_IDLE_STEPS = 12  # on a grid, a small simplex only revisits
_SHORTER = np.linspace(1, 0, 16, endpoint=False)[:, None]


def penalty(costs: Floats, thresholds: Sequence[float], lows: Floats, highs: Floats) -> float:
    """In the phase after `thresholds`, given each objective's observed extremes."""
    phase, total = len(thresholds), 0.0
    for level, threshold in enumerate(thresholds):
        if costs[level] > threshold:
            excess = (costs[level] - threshold) / (highs[level] - threshold)
            total += 2 ** (phase - 1 - level) + excess
    return float(total and total * (highs[phase] - lows[phase] or 1.0))


class _Phase:
    """Vertices are shares of each range, and are measured at the nearest configuration."""

    def __init__(self, search: Search, thresholds: list[float], rows: set[int]) -> None:
        """`rows` are those that this round has visited, and is added to."""
        self._search, self._thresholds, self._rows = search, thresholds, rows

    def _places(self, vertices: Floats) -> Floats:
        return self._search.space.solved(self._search.space.places(vertices))

    def _point(self, vertex: Floats) -> Point:
        return next(points_of(self._places(vertex[None])))

    def _drawn_back(self, vertex: Floats, towards: Floats) -> Floats:
        if not self._search.space.is_tight:
            return vertex
        line = towards + _SHORTER * (vertex - towards)
        return np.asarray(line[self._search.space.allowed(self._places(line)).argmax()])

    def _visit(self, vertex: Floats) -> Iterator[Point]:
        # One that is pending is given too, so that this simplex waits for it.
        if self._search.is_new(point := self._point(vertex)) or point in self._search.pending:
            yield point
        if point in self._search.history:
            self._rows.add(self._search.history.rows[point])

    def _scores(self, rows: Sequence[int | None]) -> list[float]:
        """Worked out afresh each time, since the observed ranges grow."""
        costs, phase = self._search.history.costs / 4, len(self._thresholds)
        lows, highs = np.fmin.reduce(costs, initial=np.inf), np.fmax.reduce(costs, initial=-np.inf)
        thresholds = [each / 4 for each in self._thresholds]
        return [
            math.inf
            if row is None or np.isnan(costs[row, 0])
            else float(costs[row, phase]) + penalty(costs[row], thresholds, lows, highs)
            for row in rows
        ]

    def _of(self, *vertices: Floats) -> list[float]:
        points = points_of(self._places(np.array(vertices)))
        return self._scores([self._search.history.rows.get(each) for each in points])

    def best_row(self) -> int | None:
        rows = sorted(self._rows)
        scores = self._scores(rows)
        return rows[int(np.argmin(scores))] if min(scores, default=math.inf) < math.inf else None

    def run(self, simplex: Floats, is_over: Callable[[], bool]) -> Iterator[Point]:
        for vertex in simplex:
            yield from self._visit(vertex)
        size = np.ptp(simplex, axis=0).max() if self._search.space.is_tight else 1
        idle = 0
        while idle < _MOST_IDLE_STEPS and np.ptp(simplex, axis=0).max() > _CONVERGED * size:
            # With every vertex failed there is no slope, and it would only shrink where it is.
            if is_over() or min(self._of(*simplex)) == math.inf:
                return
            before = len(self._search.history)
            simplex = yield from self._step(simplex[np.argsort(self._of(*simplex), kind="stable")])
            idle = idle + 1 if len(self._search.history) == before else 0

    def _step(self, simplex: Floats) -> Generator[Point, None, Floats]:
        """From a simplex with its best vertex first."""
        best, worst, centre = simplex[0], simplex[-1], simplex[:-1].mean(axis=0)

        def along(factor: float) -> Floats:
            return self._drawn_back((centre + factor * (centre - worst)).clip(0, 1), centre)

        yield from self._visit(new := along(1))
        reflected, least, second_worst, most = self._of(new, best, simplex[-2], worst)
        if reflected < least:
            yield from self._visit(expanded := along(2))
            new = (new, expanded)[int(np.argmin(self._of(new, expanded)))]
        elif reflected >= second_worst:
            yield from self._visit(contracted := along(0.5 if reflected < most else -0.5))
            score, *to_beat = self._of(contracted, new, worst)
            if score >= min(to_beat):
                shrunk = np.array([self._drawn_back(each, best) for each in (simplex + best) / 2])
                for vertex in shrunk[1:]:
                    yield from self._visit(vertex)
                return shrunk
            new = contracted
        return np.vstack([simplex[:-1], new])


def _first_simplex(search: Search, corner: Floats) -> Floats:
    """A step along each axis, towards its farther end."""
    if (space := search.space).is_tight:
        others = search.random.permutation(search.sampler.draw())[: len(space.free)]
        return np.vstack([corner, space.shares(others)])
    steps = np.diag(np.where(corner < 0.5, _EDGE, -_EDGE))[space.free]
    return np.vstack([corner, corner + steps])


def _round(search: Search, corner: Point) -> Iterator[Point]:
    history, ranking = search.history, search.history.ranking
    first = _first_simplex(search, search.space.shares(np.array([corner]))[0])
    simplex, thresholds, rows = first, list[float](), set[int]()
    for level in range(len(ranking)):
        # What is left is shared evenly, or a slow first phase would leave none for the rest.
        end = search.progress + (1 - search.progress) / (len(ranking) - level)
        phase = _Phase(search, thresholds, rows)
        yield from phase.run(simplex, lambda end=end: search.progress >= end)  # type: ignore[misc]
        if (best := phase.best_row()) is None:
            return
        cost = float(history.costs[best, level])
        thresholds = [*thresholds, ranking.threshold(level, cost, history.costs)]
        vertex, simplex = search.space.shares(history.places[best, None])[0], first.copy()
        simplex[np.abs(first - vertex).sum(axis=1).argmin()] = vertex


def _rounds(search: Search, is_first: bool) -> Iterator[Point]:
    history = search.history
    if is_first and len(history):  # from the user's start, or the best of several
        has_choice = len(search.starts) > 1 and history.successes
        yield from _round(search, history.point(history.verdict().leaders[0] if has_choice else 0))
    for corner in search.shuffled:
        yield corner
        yield from _round(search, corner)


def start(name: str, search: Search) -> Iterator[Point]:
    """Begins another simplex whenever every one so far is waiting for a pending point."""
    waiting: dict[Iterator[Point], Point] = {}
    while True:
        free = (rounds for rounds, point in waiting.items() if point not in search.pending)
        rounds = next(free, None) or _rounds(search, not waiting)
        if (point := next(rounds, None)) is None:
            return
        waiting[rounds] = point
        yield point
