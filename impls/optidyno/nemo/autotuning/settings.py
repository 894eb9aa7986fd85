"""Checks the arguments of `autotune` that Triton does not have."""

import functools
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from optidyno.core import checks
from optidyno.core.errors import InvalidInput
from optidyno.core.run.controls import Controls
from optidyno.nemo.backends.search import Prior
from optidyno.nemo.formats.tables import read
from optidyno.nemo.objectives.kernel import metrics
from optidyno.nemo.preferences import Ranking
from optidyno.nemo.search.priors import priors_of
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.store import folder_of

_EVALS_PER_PARAMETER, _LEAST_EVALS, _MOST_EVALS = 16, 64, 160
_USUAL_WORKERS, _MOST_WORKERS = 8, 256
"""A tenth of a compilation holds the interpreter's lock, so more threads gain little."""


class Settings:
    """Raises `InvalidInput` for the first that is not valid."""

    def __init__(
        self,
        space: Any,
        restrictions: Any,
        prefer: Any,
        reference: Any,
        rtol: float | None,
        atol: float | None,
        prior: Any,
        workers: int | None,
        cache: Any,
        search: dict[str, Any],
    ) -> None:
        if space is not None:
            Space(space)
        elif restrictions is not None:
            raise InvalidInput("restrictions go with a space; for configs, use prune_configs_by")
        if not (reference is None or callable(reference)):
            raise InvalidInput(f"reference must be a function, not {reference!r:.80}")
        self.space, self.restrictions, self.reference = space, restrictions, reference
        self.ranking, self.controls = Ranking(prefer), Controls.of(search)
        self._prior = list(prior) if isinstance(prior, Iterator) else prior  # each key needs it
        self._read = functools.cache(read)
        self.prefer = [asdict(each) for each in self.ranking.preferences]
        metrics.require_known(self.ranking.metrics)
        self.rtol = None if rtol is None else checks.real("rtol", rtol, 0)
        self.atol = None if atol is None else checks.real("atol", atol, 0)
        if workers is None or workers == -1:
            from loky import cpu_count

            workers = min(cpu_count(), _MOST_WORKERS if workers else _USUAL_WORKERS)
        self.workers = checks.count("workers", workers, _MOST_WORKERS)
        self.folder = folder_of(cache, "triton")

    def identity(self) -> list[Any]:
        """What a choice depends on. The prior, the seed and the workers only guide the search."""
        check = self.reference and [self.rtol, self.atol]
        return [self.prefer, check, self.controls.max_evals, self.controls.max_seconds]

    def priors(self, space: Space, ranking: Ranking) -> list[Prior]:
        """The user's, for one key. A file is read when the first key is tuned, and kept."""
        return priors_of(self._prior, space, ranking, self._read)

    def budget(self, space: Space, has_prior: bool) -> int | None:
        """None if only the time is limited."""
        if self.controls.max_evals or self.controls.max_seconds is not None:
            return self.controls.max_evals
        usual = min(max(_EVALS_PER_PARAMETER * len(space.free), _LEAST_EVALS), _MOST_EVALS)
        return usual // 2 if has_prior and space.size > _LEAST_EVALS else usual
