"""What a sampler writes to a study's storage, under the keys that Optuna's own samplers use.

A running trial's parameters reach the storage one at a time, as the objective asks for them. The
whole suggestion is announced first, so that other workers can keep away from it.
"""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import count, takewhile
from typing import Any

import optuna
from optuna.study import Study
from optuna.trial import FrozenTrial

from optidyno.core.errors import BackendUnavailable, ObjectiveError

_TESTED_OPTUNA = "5", "1"
_SUGGESTION = "gp:relative_params"
_LONGEST_TEXT = 2045  # what fits a column of Optuna's tables


def _store(study: Study, trial: FrozenTrial, key: str, value: Any) -> None:
    # Optuna hands a sampler no public way to its storage.
    study._storage.set_trial_system_attr(trial._trial_id, key, value)


def require_known_optuna() -> None:
    """Raises unless this module's private calls and keys are known to work, or are seen to."""
    major, minor, *_ = optuna.__version__.split(".")
    if (major, minor) != _TESTED_OPTUNA and not (
        major == _TESTED_OPTUNA[0] and _round_trip_works()
    ):
        tested = ".".join(_TESTED_OPTUNA)
        raise BackendUnavailable(
            f"GPSampler writes to a study through private parts of Optuna, and cannot rely on "
            f"those of Optuna {optuna.__version__}; upgrade optidyno, or install optuna=={tested}.*"
        )


@cache
def _round_trip_works() -> bool:
    try:
        study = optuna.create_study(study_name="optidyno's check of this Optuna")
        study.enqueue_trial({"a": 1})
        study.ask()
        announce(study, study.trials[0], {"b": 2})
        store_constraints(study, study.trials[0], lambda _: [3])
        trial = study.trials[0]
        return announced(trial) == {"a": 1, "b": 2} and [*trial.constraints.values()] == [3]
    except Exception:  # whatever has changed
        return False


def announce(study: Study, trial: FrozenTrial, params: Mapping[str, Any], least: int = 0) -> int:
    """Returns the text's length, as `least` for an announcement that is to replace this one."""
    # A choice that JSON cannot hold is left for the trial itself to store.
    text = json.dumps(params, default=lambda choice: {}).ljust(least)
    for part, start in enumerate(range(0, len(text), _LONGEST_TEXT)):
        _store(study, trial, f"{_SUGGESTION}:{part}", text[start : start + _LONGEST_TEXT])
    return len(text)


def announced(trial: FrozenTrial) -> dict[str, Any]:
    """A trial's parameters: those that it has taken, and the rest of its suggestion."""
    parts = (trial.system_attrs.get(f"{_SUGGESTION}:{part}", "") for part in count())
    try:
        suggested = json.loads("".join(takewhile(bool, parts)))
    except ValueError:  # absent, or only partly written yet
        suggested = {}
    return {**suggested, **enqueued(trial), **trial.params}


def enqueued(trial: FrozenTrial) -> dict[str, Any]:
    """The values that the user chose for it."""
    return dict(trial.system_attrs.get("fixed_params", {}))


def store_constraints(
    study: Study, trial: FrozenTrial, constraints_func: Callable[[FrozenTrial], Sequence[float]]
) -> None:
    """Evaluates a trial's constraints and stores them, or None if that raises."""
    stored = None
    try:
        values = tuple(float(each) for each in constraints_func(trial))
        if any(math.isnan(each) for each in values):
            raise ObjectiveError(f"constraints_func gave NaN for trial {trial.number}: {values}")
        stored = values
    finally:
        _store(study, trial, "constraints", stored)
