"""Reads an Optuna study's trials into observations, looking at each finished trial only once."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from optidyno.bayes.arrays import Floats
from optidyno.bayes.study import storage
from optidyno.bayes.study.parameters import Parameters
from optidyno.bayes.suggester import Observations
from optidyno.core.errors import InvalidInput


def _is_same(earlier: FrozenTrial, now: FrozenTrial) -> bool:
    return earlier.number == now.number and earlier.datetime_start in (None, now.datetime_start)


class TrialReader:
    """Follows one study's trials as they start and finish."""

    def __init__(self, study: Study) -> None:
        self._signs = [1 if each == StudyDirection.MINIMIZE else -1 for each in study.directions]
        self._name = study.study_name
        self._trials: Sequence[FrozenTrial] = ()
        self._open: list[int] = []
        self._finished: list[FrozenTrial] = []
        self.running: list[FrozenTrial] = []
        self.completed = 0
        self.common: dict[str, BaseDistribution] = {}
        """What every completed trial suggested alike, and has more than one value."""
        self._constraint_names: list[str] = []
        self._table: _Table | None = None

    def is_of(self, study: Study, trials: Sequence[FrozenTrial]) -> bool:
        """One sampler may be given to one study after another, even under one name."""
        if study.study_name != self._name or len(trials) < len(self._trials):
            return False
        ends = (0, len(self._trials) - 1) if self._trials else ()
        return all(_is_same(self._trials[place], trials[place]) for place in ends)

    def read(self, trials: Sequence[FrozenTrial]) -> None:
        fresh = [*self._open, *range(len(self._trials), len(trials))]
        self._trials, self._open = trials, []
        self.running = [trials[each] for each in fresh if trials[each].state == TrialState.RUNNING]
        for place in fresh:
            if not (trial := trials[place]).state.is_finished():
                self._open.append(place)
                continue
            self._finished.append(trial)
            if trial.state == TrialState.COMPLETE:
                self._complete(trial)

    def _complete(self, trial: FrozenTrial) -> None:
        offered = trial.distributions
        if not self.completed:
            self.common = {
                name: offered[name] for name in sorted(offered) if not offered[name].single()
            }
            self._constraint_names, self._table = sorted(trial.constraints), None
        elif offered != self.common:
            self.common = {
                name: each for name, each in self.common.items() if offered.get(name) == each
            }
        self.completed += 1

    def observations(self, parameters: Parameters, number: int) -> Observations:
        """For the trial of that number."""
        if self._table is None or self._table.parameters is not parameters:
            self._table = _Table(parameters, self._signs, self._constraint_names)
        table = self._table
        table.extend(self._finished)
        pending = self.pending(parameters, number)
        return Observations(table.points, table.costs, table.constraints, pending, table.is_whole)

    def pending(self, parameters: Parameters, number: int) -> Floats:
        others = [storage.announced(each) for each in self.running if each.number != number]
        return parameters.encode([row for each in others if (row := parameters.row(each))])


class _Table:
    """The finished trials that have all the parameters."""

    def __init__(self, parameters: Parameters, signs: list[int], names: list[str]) -> None:
        self.parameters, self._signs, self._names = parameters, signs, names
        self.points = np.empty((0, parameters.space.dim))
        self.costs, self.constraints = np.empty((0, len(signs))), np.empty((0, len(names)))
        self.is_whole = True
        self._read = 0
        self._others: Mapping[str, Any] | None = None

    def extend(self, finished: Sequence[FrozenTrial]) -> None:
        rows, costs, constraints = [], [], []
        for trial in finished[self._read :]:
            is_complete = trial.state == TrialState.COMPLETE
            # A trial can fail before it has asked for all its parameters.
            params = trial.params if is_complete else storage.announced(trial)
            if not (row := self.parameters.row(params)):
                continue
            rows.append(row)
            if is_complete:
                costs.append(trial.values)
                constraints.append(self._constraints_of(trial))
                self._note_others(trial)
            else:
                costs.append([math.nan] * len(self._signs))
                constraints.append([math.nan] * len(self._names))
        self._read = len(finished)
        if rows:
            self.points = np.concatenate([self.points, self.parameters.encode(rows)])
            self.costs = np.concatenate([self.costs, np.multiply(costs, self._signs)])
            self.constraints = np.concatenate([self.constraints, constraints])

    def _constraints_of(self, trial: FrozenTrial) -> list[float]:
        named = trial.constraints
        if sorted(named) != self._names:
            raise InvalidInput(
                f"every completed trial must have the same constraints, but trial {trial.number} "
                f"has {sorted(named)} and the first had {self._names}"
            )
        return [math.inf if math.isnan(named[name]) else named[name] for name in self._names]

    def _note_others(self, trial: FrozenTrial) -> None:
        names = trial.params.keys() - self.parameters.distributions.keys()
        others = {
            name: trial.distributions[name].to_internal_repr(trial.params[name]) for name in names
        }
        self.is_whole &= self._others is None or others == self._others
        self._others = others
