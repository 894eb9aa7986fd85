"""Checks the arguments that `tune`, `Optimizer` and `Online` share."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from optidyno.core import checks
from optidyno.core.errors import InvalidInput
from optidyno.core.run.controls import Controls
from optidyno.nemo import backends
from optidyno.nemo.preferences import Ranking
from optidyno.nemo.search.priors import priors_of
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Point

MOST_EVALS = 10**6
_EVALS_PER_PARAMETER, _LEAST_DEFAULT, _MOST_DEFAULT = 20, 50, 200
_MOST_REPEATS = 1000


class Plan:
    """What to search, and how. Raises `InvalidInput` for the first argument that is not valid."""

    def __init__(
        self,
        space: Space,
        prefer: Any,
        controls: Controls,
        noisy: bool | None,
        repeats: Any,
        x0: Any,
        start: Any = None,
        prior: Any = None,
    ) -> None:
        self.space, self.ranking, self.is_noisy = space, Ranking(prefer), noisy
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
        self.backend = backends.choose(controls.backend, space, budget)
        self.budget = int(min(budget, space.size))
        if self.budget > MOST_EVALS:
            raise InvalidInput(f"that is over {MOST_EVALS:,} evaluations; give a lower max_evals")
        if x0 is not None and start is not None:
            raise InvalidInput("start is another name for x0; give only one")
        name, given = ("x0", x0) if start is None else ("start", start)
        self.starts = [] if given is None else points(name, given, space)
        self.repeats = checks.count("repeats", repeats, _MOST_REPEATS)
        self.priors = priors_of(prior, space, self.ranking)


def one_or_more(given: Any, key: str) -> list[Any]:
    """The items of a collection, or a DataFrame's rows, with any record among them as a dict.

    A record, such as a dict, is one item. So is a pandas Series or a database row that has `key`.
    """

    def is_record(item: Any) -> bool:
        return isinstance(item, Mapping) or (hasattr(item, "keys") and key in list(item.keys()))

    if hasattr(given, "columns") and hasattr(given, "to_dict"):
        return list(given.to_dict("records"))
    is_one = is_record(given) or isinstance(given, str | bytes) or getattr(given, "ndim", 1) == 0
    items = given if isinstance(given, Iterable) and not is_one else [given]
    return [dict(item) if is_record(item) else item for item in items]


def points(name: str, given: Any, space: Space, asked: Collection[Point] = ()) -> list[Point]:
    """One configuration or several, each of which the space must allow."""
    try:
        return [space.match(each, asked) for each in one_or_more(given, space.names[0])]
    except InvalidInput as error:
        raise InvalidInput(f"{name} must be one or more configurations: {error}") from None
