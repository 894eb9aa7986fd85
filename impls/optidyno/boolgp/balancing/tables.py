"""Truth tables of six variables, as integers."""

from functools import lru_cache

VARIABLES = 6
ONES = 2**2**VARIABLES - 1


def variable(place: int, variables: int = VARIABLES) -> int:
    """The table of one variable among any number."""
    table = ((1 << (1 << place)) - 1) << (1 << place)
    for each in range(place + 1, variables):
        table |= table << (1 << each)
    return table


TABLES = tuple(variable(place) for place in range(VARIABLES))


def cofactors(table: int, place: int) -> tuple[int, int]:
    low, high = table & ~TABLES[place], table & TABLES[place]
    return low | low << (1 << place), high | high >> (1 << place)


def _swapped(table: int, low: int, high: int) -> int:
    shift = (1 << high) - (1 << low)
    moved = (table ^ table >> shift) & TABLES[low] & ~TABLES[high]
    return table ^ moved ^ moved << shift


@lru_cache(2**15)
def spread(table: int, places: tuple[int, ...]) -> int:
    """With variable i moved to `places[i]`, which rise."""
    for old in reversed(range(len(places))):
        table = _swapped(table, old, places[old])
    return table


@lru_cache(2**15)
def gathered(table: int) -> tuple[int, tuple[int, ...]]:
    """With the variables that matter moved to the lowest places, and where those were."""
    places = tuple(p for p, ones in enumerate(TABLES) if (table ^ table << (1 << p)) & ones)
    for new, old in enumerate(places):
        table = _swapped(table, new, old)
    return table, places
