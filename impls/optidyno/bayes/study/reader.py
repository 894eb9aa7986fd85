"""Reads an Optuna study's trials into observations, looking at each finished trial only once."""

from collections.abc import Sequence

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from optidyno.bayes.arrays import Floats
from optidyno.bayes.study import storage
from optidyno.bayes.study.parameters import Modelled, Parameters
from optidyno.bayes.study.ranges import Ranges
from optidyno.bayes.study.table import Table, has_value

_MOST_CONDITIONAL = 200


def _is_same(earlier: FrozenTrial, now: FrozenTrial) -> bool:
    return earlier.number == now.number and earlier.datetime_start in (None, now.datetime_start)


class TrialReader:
    """Follows one study's trials as they start and finish."""

    def __init__(self, study: Study, stderr_attr: str | None) -> None:
        self._signs = [1 if each == StudyDirection.MINIMIZE else -1 for each in study.directions]
        self._name, self._stderr_attr = study.study_name, stderr_attr
        self._trials: Sequence[FrozenTrial] = ()
        self._open: list[int] = []
        self._finished: list[FrozenTrial] = []
        self.running: list[FrozenTrial] = []
        self.valued = 0
        """How many trials are complete, or were pruned after reporting a value."""
        self._common: dict[str, BaseDistribution] = {}
        """What every one of those suggested alike, and has more than one value."""
        self.ranges = Ranges()
        self._has_new_trials = False
        """One has run since the first reading, so the ranges are those of the present code."""
        self._constraint_names: list[str] | None = None
        self._table: Table | None = None

    def is_of(self, study: Study, trials: Sequence[FrozenTrial]) -> bool:
        """One sampler may be given to one study after another, even under one name."""
        if study.study_name != self._name or len(trials) < len(self._trials):
            return False
        ends = (0, len(self._trials) - 1) if self._trials else ()
        return all(_is_same(self._trials[place], trials[place]) for place in ends)

    def read(self, trials: Sequence[FrozenTrial]) -> None:
        fresh = [*self._open, *range(len(self._trials), len(trials))]
        were_open, self._trials, self._open = self._open, trials, []
        self.running = [trials[each] for each in fresh if trials[each].state == TrialState.RUNNING]
        for place in fresh:
            if not (trial := trials[place]).state.is_finished():
                self._open.append(place)
                continue
            self._finished.append(trial)
            self.ranges.add(trial)
            self._has_new_trials |= place in were_open
            if has_value(trial):
                self._note_valued(trial)

    def _note_valued(self, trial: FrozenTrial) -> None:
        offered = trial.distributions
        if not self.valued:
            self._common = {
                name: offered[name] for name in sorted(offered) if not offered[name].single()
            }
        elif offered != self._common:
            self._common = {
                name: each for name, each in self._common.items() if offered.get(name) == each
            }
        self.valued += 1
        if self._constraint_names is None and trial.state == TrialState.COMPLETE:
            self._constraint_names, self._table = sorted(trial.constraints), None

    @property
    def has_complete(self) -> bool:
        return self._constraint_names is not None

    def unchanging(self) -> dict[str, BaseDistribution]:
        """What every trial has suggested alike, and can safely be given before it is asked for."""
        # Optuna raises if it is given a category whose choices have changed, as they may have
        # since trials that were added from another study.
        return {
            name: each
            for name, each in self._common.items()
            if name not in self.ranges.edited
            if self._has_new_trials or not isinstance(each, CategoricalDistribution)
        }

    def modelled(self) -> Modelled:
        """By name. Of the parameters that come and go, only the commonest."""
        ranges = self.ranges
        others = [
            n
            for n, _ in ranges.counts.most_common()
            if n in ranges.latest and n not in self._common
        ]
        names = sorted([*self._common, *others[:_MOST_CONDITIONAL]])
        return {name: None if name in ranges.dependent else ranges.latest[name] for name in names}

    def table(self, parameters: Parameters) -> Table:
        """Of the finished trials."""
        if self._table is None or self._table.parameters is not parameters:
            constraints = self._constraint_names or []
            self._table = Table(parameters, self._signs, constraints, self._stderr_attr)
        self._table.extend(self._finished)
        return self._table

    def pending(self, parameters: Parameters, number: int) -> Floats:
        others = (each for each in self.running if each.number != number)
        rows = [parameters.row(storage.announced(each), each.distributions) for each in others]
        points = parameters.encode(rows)
        return parameters.space.filled(points[~np.isnan(points).all(axis=1)]) if rows else points
