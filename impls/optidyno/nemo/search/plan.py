"""Checks the arguments that `tune`, `Optimizer` and `Online` share."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from optidyno.core import checks
from optidyno.core.controls import Controls
from optidyno.core.errors import InvalidInput
from optidyno.nemo import backends
from optidyno.nemo.preferences import Ranking
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Point

MOST_EVALS = 10**6
_EVALS_PER_PARAMETER, _LEAST_DEFAULT, _MOST_DEFAULT = 20, 50, 200
_MOST_REPEATS = 1000


@dataclass(frozen=True)
class Plan:
    """What to search, and how."""

    space: Space
    ranking: Ranking
    backend: backends.NemoBackend
    budget: int
    is_noisy: bool | None
    repeats: int
    starts: list[Point]

    @classmethod
    def of(
        cls,
        space: Space,
        prefer: Any,
        controls: Controls,
        noisy: Any,
        repeats: Any,
        x0: Any = None,
        start: Any = None,
    ) -> "Plan":
        """Raises `InvalidInput` for the first argument that is not valid."""
        ranking = Ranking(prefer)
        if not space.size:
            raise InvalidInput("no configuration meets the restrictions")
        if noisy not in (None, True, False):
            raise InvalidInput(f"noisy must be True, False or None, not {noisy!r:.80}")
        if controls.max_evals is not None:
            budget = controls.max_evals
        elif controls.max_seconds not in (None, math.inf):
            budget = MOST_EVALS
        elif controls.backend == "exhaustive":
            budget = 2 * MOST_EVALS
        else:
            budget = min(max(_EVALS_PER_PARAMETER * len(space.free), _LEAST_DEFAULT), _MOST_DEFAULT)
        backend = backends.choose(controls.backend, space, budget)
        if (budget := int(min(budget, space.size))) > MOST_EVALS:
            raise InvalidInput(f"that is over {MOST_EVALS:,} evaluations; give a lower max_evals")
        given = {"x0": x0, "start": start}
        starts = [points(name, n, space) for name, n in given.items() if n is not None] or [[]]
        if starts[0] != starts[-1]:
            raise InvalidInput("start is another name for x0, and they differ; give only x0")
        repeats = checks.count("repeats", repeats, _MOST_REPEATS)
        return cls(space, ranking, backend, budget, noisy, repeats, starts[0])


def one_or_more(given: Any) -> list[Any]:
    """The items of a collection. A dict, a text or a number is one item."""
    is_one = isinstance(given, str | bytes) or hasattr(given, "keys")
    is_many = isinstance(given, Iterable) and getattr(given, "ndim", None) != 0 and not is_one
    return list(given) if is_many else [given]


def points(name: str, given: Any, space: Space) -> list[Point]:
    """One configuration or several, each of which the space must allow."""
    try:
        return [space.match(each) for each in one_or_more(given)]
    except InvalidInput as error:
        raise InvalidInput(f"{name} must be one or more configurations: {error}") from None
