"""The backends. Listing one here enrols it in the tests, the suite, `doctor` and `bench`.

They differ only in which configurations they try. One rule picks the answer from those.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from optidyno.core.backend import Listed, Parity, require
from optidyno.core.errors import InvalidInput
from optidyno.nemo.backends.search import Search
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Point


@dataclass(repr=False, eq=False, kw_only=True)
class NemoBackend(Listed):
    """Its module has `start(name, search)`."""

    system = "nemo"
    parity: Parity = "statistical"

    def start(self, search: Search) -> Iterator[Point]:
        """Allowed points. Each is in the history, or pending, when the next is asked for."""
        points: Iterator[Point] = self.call("start", search)
        return points


BACKENDS = (
    NemoBackend("model", "model"),
    NemoBackend("simplex", "simplex"),
    NemoBackend("parego", "parego"),
    NemoBackend("random", "baselines"),
    NemoBackend("exhaustive", "baselines", parity="exact", is_benched=False),
)


def choose(name: str, space: Space, budget: int) -> NemoBackend:
    """The backend of that name, or the one that suits the space for "auto"."""
    if name == "auto":
        name = "exhaustive" if budget >= space.size else "model"
    if name == "exhaustive" and math.inf in space.sizes:
        real = space.names[space.sizes.argmax()]
        raise InvalidInput(f"exhaustive cannot list the real parameter {real!r}; give it a list")
    return require(name, BACKENDS)
