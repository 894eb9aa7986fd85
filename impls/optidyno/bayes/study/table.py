"""A study's finished trials, as rows of numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from optidyno.bayes import conditions
from optidyno.bayes.arrays import Floats
from optidyno.bayes.observations import Observations, with_typical
from optidyno.bayes.space import Space
from optidyno.bayes.study import storage
from optidyno.bayes.study.curves import Curves
from optidyno.bayes.study.parameters import Parameters
from optidyno.core.errors import InvalidInput


def has_value(trial: FrozenTrial) -> bool:
    """It is complete, or was pruned after reporting a number. Any other counts as a failure."""
    if trial.state != TrialState.PRUNED or (step := trial.last_step) is None:
        return trial.state == TrialState.COMPLETE
    return not math.isnan(trial.intermediate_values[step])


class Table:
    """Has a row for each finished trial that took any of the parameters."""

    def __init__(
        self,
        parameters: Parameters,
        signs: list[int],
        constraint_names: list[str],
        stderr_attr: str | None,
    ) -> None:
        self.parameters, self.signs = parameters, signs
        self._constraint_names, self._stderr_attr = constraint_names, stderr_attr
        self.trials: list[FrozenTrial] = []
        self._read = 0
        self._masked, self._points = np.empty((2, 0, parameters.space.dim))
        self._costs, self._errors = np.empty((2, 0, len(signs)))
        self._constraints = np.empty((0, len(constraint_names)))
        self._is_complete = np.empty(0, bool)
        self._curves = Curves()
        self._is_whole = True
        self._others: Mapping[str, Any] | None = None

    def extend(self, finished: Sequence[FrozenTrial]) -> None:
        """Takes in those that it has not seen."""
        fresh, rows = [], []
        for trial in finished[self._read :]:
            # A trial can fail before it has asked for all its parameters.
            params = trial.params if has_value(trial) else storage.announced(trial)
            if not params.keys().isdisjoint(self.parameters.axes):
                fresh.append(trial)
                rows.append(self.parameters.row(params, trial.distributions))
        self._read = len(finished)
        if not fresh:
            return
        points = self.parameters.encode(rows)
        costs, errors, constraints = zip(*map(self._outcome, fresh), strict=True)
        self._masked = np.concatenate([self._masked, points])
        self._points = np.concatenate([self._points, self.parameters.space.filled(points)])
        self._costs = np.concatenate([self._costs, costs])
        self._errors = np.concatenate([self._errors, errors])
        self._constraints = np.concatenate([self._constraints, constraints])
        is_complete = [each.state == TrialState.COMPLETE for each in fresh]
        self._is_complete = np.concatenate([self._is_complete, is_complete])
        for trial in fresh:
            if has_value(trial):
                self._note(trial, len(self.trials))
            self.trials.append(trial)

    def observations(self, pending: Floats, space: Space) -> Observations:
        """`space` is from `branched`."""
        points, costs, constraints = self._points_in(space), self._costs, self._constraints
        is_complete, eligible, stderr = self._is_complete, None, None
        if self._stderr_attr is not None:
            stderr = np.column_stack([with_typical(each) for each in self._errors.T])
        if self._curves.has_pruned:
            best = costs[is_complete].min() if is_complete.any() else -math.inf
            costs, misses = (each[:, None] for each in self._curves.extrapolate(costs[:, 0], best))
            stderr = misses if stderr is None else np.hypot(stderr, misses)
            eligible = is_complete if is_complete.any() else None
        rest = self._is_whole, eligible, stderr, ~is_complete
        return Observations(points, costs, constraints, pending, *rest)

    def _points_in(self, space: Space) -> Floats:
        """A trial from before a parameter was added lies outside that range, and not amid it."""
        if not space.conditions:
            return self._points
        would_have = ~np.isnan(space.masked(self._points))
        predates = would_have & np.logical_and.accumulate(np.isnan(self._masked))
        return np.where(predates, np.where(space.categorical, -2, -0.5), self._points)

    def branched(self, order: Sequence[str]) -> Space:
        """With a condition for each parameter that not every trial has, given their order."""
        axes, space = self.parameters.axes, self.parameters.space
        if not np.isnan(self._masked).any():
            return space
        valued = self._masked[~np.isnan(self._costs[:, 0])]
        asked = [axes[name] for name in order if name in axes]
        return space.where(conditions.learn(valued, space.categorical, space.discrete, asked), {})

    def _outcome(self, trial: FrozenTrial) -> tuple[Sequence[float], ...]:
        """Its costs, their standard errors, and its constraints."""
        unknown = [math.nan] * len(self.signs)
        if not has_value(trial):
            return unknown, unknown, [math.nan] * len(self._constraint_names)
        is_complete, reports = trial.state == TrialState.COMPLETE, trial.intermediate_values
        values = trial.values if is_complete else [reports[max(reports)]]
        costs = [sign * value for sign, value in zip(self.signs, values, strict=True)]
        return costs, self._errors_of(trial) or unknown, self._constraints_of(trial)

    def _errors_of(self, trial: FrozenTrial) -> list[float]:
        if self._stderr_attr is None or (given := trial.user_attrs.get(self._stderr_attr)) is None:
            return []
        try:
            errors = np.array(given, np.float64).reshape(len(self.signs))
            if not (errors < 0).any():
                return list(errors)
        except (TypeError, ValueError):
            pass
        raise InvalidInput(
            f"trial {trial.number}'s {self._stderr_attr!r} must be a standard error of 0 or more "
            f"for each objective, not {given!r:.80}"
        )

    def _constraints_of(self, trial: FrozenTrial) -> list[float]:
        named, names = trial.constraints, self._constraint_names
        if trial.state == TrialState.COMPLETE and sorted(named) != names:
            raise InvalidInput(
                f"every completed trial must have the same constraints, but trial {trial.number} "
                f"has {sorted(named)} and the first had {names}"
            )
        named = {name: math.inf if math.isnan(each) else each for name, each in named.items()}
        return [named.get(name, math.nan) for name in names]

    def _note(self, trial: FrozenTrial, row: int) -> None:
        if trial.intermediate_values and len(self.signs) == 1:
            reports = {step: self.signs[0] * n for step, n in trial.intermediate_values.items()}
            self._curves.add(row, reports, trial.state == TrialState.PRUNED)
        others = {
            name: trial.distributions[name].to_internal_repr(trial.params[name])
            for name in trial.params.keys() - self.parameters.axes.keys()
            if not trial.distributions[name].single()
        }
        self._is_whole &= self._others is None or others == self._others
        self._others = others
