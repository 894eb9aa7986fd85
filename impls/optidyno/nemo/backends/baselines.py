"""The two searches that learn nothing."""

from collections.abc import Iterator

from optidyno.nemo.backends.search import Search
from optidyno.nemo.kinds import Point


def random(search: Search) -> Iterator[Point]:
    return search.shuffled


def exhaustive(search: Search) -> Iterator[Point]:
    return search.space.every_point()
