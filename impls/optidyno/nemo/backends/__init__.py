"""The ways to search. Listing one here enrols it in the contract tests and `doctor`.

They differ only in which configurations they try. One rule picks the answer from those.
"""

import importlib
import math
from collections.abc import Iterator
from dataclasses import dataclass

from optidyno.backend import Backend, Parity, require
from optidyno.errors import InvalidInput
from optidyno.nemo.backends.search import Search
from optidyno.nemo.kinds import Point
from optidyno.nemo.space import Space


@dataclass(repr=False, eq=False)
class NemoBackend(Backend):
    name: str
    module: str
    """Within this package, with a function of the backend's name."""
    parity: Parity = "statistical"

    def why_not(self) -> None:
        return None

    def start(self, search: Search) -> Iterator[Point]:
        """Allowed points. Each is in the history by the time that the next is asked for."""
        module = importlib.import_module(f"{__name__}.{self.module}")
        points: Iterator[Point] = getattr(module, self.name)(search)
        return points


BACKENDS = (
    NemoBackend("model", "model"),
    NemoBackend("simplex", "simplex"),
    NemoBackend("parego", "parego"),
    NemoBackend("random", "baselines"),
    NemoBackend("exhaustive", "baselines", "exact"),
)


def choose(name: str, space: Space, budget: int) -> NemoBackend:
    if name == "auto":
        name = "exhaustive" if budget >= space.size else "model"
    if name == "exhaustive" and math.inf in space.sizes:
        real = space.names[space.sizes.argmax()]
        raise InvalidInput(f"exhaustive cannot list the real parameter {real!r}; give it a list")
    return require(name, BACKENDS)
