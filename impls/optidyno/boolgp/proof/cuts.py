"""Proves two nodes equal by their truth tables over a small cut, which spares the solver."""

import heapq
from functools import cache

_MOST_LEAVES = 12
_SIZES = (8, 24, 72)
"""How many nodes lie above the cut at each try."""


def agree(fanins: list[tuple[int, int]], levels: list[int], first: int, second: int) -> bool:
    """True proves the literals equal. False proves nothing, as the leaves may be correlated."""
    seen = {0, first >> 1, second >> 1}
    frontier = sorted((-levels[node], node) for node in seen if node)
    inner: list[int] = []
    tried = 0
    for size in _SIZES:
        # Deepest first, so that the two cones meet. The last cut that is narrow enough is the best.
        count, leaves = tried, frontier
        while len(inner) < size and frontier[0][0] and len(frontier) <= 2 * _MOST_LEAVES:
            inner.append(heapq.heappop(frontier)[1])
            for literal in fanins[inner[-1]]:
                if (node := literal >> 1) not in seen:
                    seen.add(node)
                    heapq.heappush(frontier, (-levels[node], node))
            if len(frontier) <= _MOST_LEAVES:
                count, leaves = len(inner), frontier.copy()
        if count > tried:
            tried, ones = count, (1 << 2 ** len(leaves)) - 1
            tables = {0: 0, 1: ones}
            for (_, node), table in zip(leaves, _variables(len(leaves)), strict=True):
                tables[2 * node], tables[2 * node + 1] = table, table ^ ones
            for node in reversed(inner[:count]):
                a, b = fanins[node]
                table = tables[2 * node] = tables[a] & tables[b]
                tables[2 * node + 1] = table ^ ones
            if tables[first] == tables[second]:
                return True
    return False


@cache
def _variables(count: int) -> list[int]:
    return [((1 << 2**count) - 1) // ((1 << 2**place) + 1) for place in range(count)]
