"""Sums of products for truth tables, where bit n is the case whose input i is bit i of n."""

from collections.abc import Callable
from functools import lru_cache

Cube = tuple[int, int]
"""A mask of the inputs that are 1, and a mask of those that are 0."""
_Cover = tuple[tuple[Cube, ...], int]  # the cubes, and the table of their sum
_Pause = Callable[[], None] | None


def isop(lower: int, upper: int, variables: int, pause: _Pause = None) -> list[Cube]:
    """An irredundant sum of prime products that holds all of `lower` and only cases of `upper`.

    By Minato and Morreale's recursion. No cube means constant 0, and (0, 0) is constant 1.
    `pause` is called every few milliseconds on a large table, and may raise.
    """
    if lower & ~upper or upper >> (1 << variables):
        raise ValueError(f"lower must lie within upper, a table of {variables} variables")
    return list(_cover(lower, upper, variables, pause)[0])


def _cover(lower: int, upper: int, variables: int, pause: _Pause) -> _Cover:
    if not lower:
        return (), 0
    if upper.bit_count() == 1 << variables:
        return ((0, 0),), upper
    if variables <= 5:
        return _split_small(lower, upper, variables - 1, None)
    if pause and variables >= 10:
        pause()
    return _split(lower, upper, variables - 1, pause)


def _split(lower: int, upper: int, top: int, pause: _Pause) -> _Cover:
    half = 1 << top  # the cases in a cofactor, and also the top variable's mask
    low = (1 << half) - 1
    lower0, lower1, upper0, upper1 = lower & low, lower >> half, upper & low, upper >> half
    cubes0, sum0 = _cover(lower0 & ~upper1, upper0, top, pause)
    cubes1, sum1 = _cover(lower1 & ~upper0, upper1, top, pause)
    shared, both = _cover(lower0 & ~sum0 | lower1 & ~sum1, upper0 & upper1, top, pause)
    cubes = (
        *[(ones, zeros | half) for ones, zeros in cubes0],
        *[(ones | half, zeros) for ones, zeros in cubes1],
        *shared,
    )
    return cubes, sum0 | both | (sum1 | both) << half


# Most calls are on small tables, which recur.
_split_small = lru_cache(2**14)(_split)
