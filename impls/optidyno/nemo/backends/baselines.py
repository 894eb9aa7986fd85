"""Random and exhaustive search."""

from collections.abc import Iterator

from optidyno.nemo.backends.search import Search
from optidyno.nemo.types import Point


def start(name: str, search: Search) -> Iterator[Point]:
    """Every new point, at random or in order."""
    return search.shuffled if name == "random" else search.space.every_point()
