"""The two searches that learn nothing."""

from collections.abc import Iterator

from optidyno.nemo.backends.search import Search
from optidyno.nemo.types import Point


def start(name: str, search: Search) -> Iterator[Point]:
    return search.shuffled if name == "random" else search.space.every_point()
