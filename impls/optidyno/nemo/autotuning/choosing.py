"""Chooses one key's configuration: from the cache, or by tuning."""

import warnings
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from functools import partial
from pathlib import Path

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.errors import OutOfResources, PTXASError

from optidyno.core import files
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.result import Stop
from optidyno.nemo.api import tune
from optidyno.nemo.autotuning.objective import Call
from optidyno.nemo.autotuning.settings import Settings
from optidyno.nemo.formats import log
from optidyno.nemo.history import OK
from optidyno.nemo.preferences import Ranking
from optidyno.nemo.result import Result
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.store import Store
from optidyno.nemo.types import Config

_MOST_METERED, _METERED_REPEATS = 16, 2
_OF_ONE_CONFIG = OutOfResources, CompileTimeAssertionFailure, PTXASError
_MOST_TRIED = 4096
"""After those errors alone, the default budget grows towards this, since another may work."""


def recalled(path: Path | None, space: Space) -> Config | None:
    """The choice in a finished log. One that cannot be read has none."""
    with suppress(InvalidInput, OSError):
        contents = log.parse(files.read_text(path, log.MOST_BYTES)) if path else None
        if contents and contents.choice and contents.settled_for:
            (point,) = space.points([contents.choice])
            return space.config(point) if point and space.allows(point) else None
    return None


def forget(path: Path | None) -> None:
    """Deletes a log whose measurements no longer hold."""
    if path:
        with suppress(OSError):
            path.unlink()


def tuned(call: Call, settings: Settings, store: Store, key: str, path: Path | None) -> Result:
    """With time first, only what is within its leeway is metered, as that takes a second each."""
    space, ranking, controls = call.space_from(None, None), settings.ranking, settings.controls
    is_timed_first = ranking.metrics[0] == "time"
    first = Ranking(ranking.preferences[:1]) if is_timed_first else ranking
    priors = settings.priors(space, first) + store.priors(key, space, first)
    search: Callable[..., Result] = partial(
        tune, call, seed=controls.seed, max_seconds=controls.max_seconds
    )
    call.identity = key
    guided = partial(search, prefer=first.preferences, prior=priors, workers=settings.workers)
    timed, path = _until_one_works(guided, call, settings, bool(priors), path)
    store.add(key, lambda: timed)
    result = timed
    if len(first) < len(ranking):
        options = {"max_evals": _MOST_METERED, "repeats": _METERED_REPEATS}
        within = _within_leeway(timed, space, first)
        result = _finished(search(within, prefer=ranking.preferences, **options))
    if path:
        header = log.Header(parameters=space.names, subject=key, seed=result.seed)
        with suppress(InvalidInput, OSError), closing(log.Log(path, header, nullcontext)) as kept:
            kept.choose(space.labels(space.match(result.solution)), prefer=settings.prefer)
    return result


def _until_one_works(
    search: Callable[..., Result],
    call: Call,
    settings: Settings,
    has_prior: bool,
    path: Path | None,
) -> tuple[Result, Path | None]:
    """As `_logged`. If nothing works within the budget, it grows, or the first error is raised."""
    space = call.space_from(None, None)
    budget = settings.budget(space, has_prior)
    most = 0 if settings.controls.max_evals else min(space.size, _MOST_TRIED)
    while True:
        try:
            return _logged(partial(search, max_evals=budget), path)
        except ObjectiveError as error:
            if call.is_broken:
                if path:
                    error.add_note("A new process goes on from the cache, without that one.")
                raise
            if budget and budget < most and isinstance(call.first_error, _OF_ONE_CONFIG):
                budget *= 2
                continue
            forget(path)  # the call may be at fault, and be mended
            if call.first_error is None:
                raise
            call.first_error.add_note(f"This is the first error, and {str(error).split('.')[0]}.")
            raise call.first_error from call.first_error.__cause__


def _logged(search: Callable[..., Result], path: Path | None) -> tuple[Result, Path | None]:
    """With no log if another process is tuning the same key, or the cache cannot be used."""
    if path:
        with suppress(OSError):  # the log will say what is wrong
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            return _finished(search(checkpoint=path)), path
        except log.BusyLog:  # as with each rank of a distributed job but one
            pass
        except log.UnusableLog as trouble:
            warnings.warn(f"tuning without a cache: {trouble}", RuntimeWarning, stacklevel=1)
    return _finished(search()), None


def _finished(result: Result) -> Result:
    if result.stop == Stop.INTERRUPTED:
        raise KeyboardInterrupt
    if result.stop == Stop.BROKEN:
        raise ObjectiveError(" ".join(result.notes))
    return result


def _within_leeway(result: Result, space: Space, ranking: Ranking) -> Space:
    good = [each for each in result.trials if each.status == OK]
    costs = ranking.signs * [[each.metrics["time"]] for each in good]
    limit = ranking.threshold(0, costs.min(), costs)
    rows = [each.config for each, cost in zip(good, costs[:, 0], strict=True) if cost <= limit]
    return Space({name: [row[name] for row in rows] for name in space.names}, None, rows)
