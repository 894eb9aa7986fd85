"""Plans each trial's parameters together, and plans again where the objective does otherwise.

Optuna takes the parameters that never change in one go. It asks for each of the others when the
objective does, which shows the branch that the trial has taken and the range that now applies.
"""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from optidyno.bayes.arrays import Floats
from optidyno.bayes.backends import Choice
from optidyno.bayes.model.surrogate import Learned
from optidyno.bayes.recommendation import Recommendation
from optidyno.bayes.space import Space
from optidyno.bayes.study import coverage, storage
from optidyno.bayes.study.parameters import Modelled, Parameters
from optidyno.bayes.study.reader import TrialReader
from optidyno.bayes.suggester import Suggester
from optidyno.core.errors import InvalidInput

_MOST_REDRAWS = 5


class Settings(NamedTuple):
    """As the sampler was given them. The names are keys of its pickle."""

    starts_at_random: bool
    n_startup_trials: float
    deterministic_objective: bool
    warp: bool
    stderr_attr: str | None


@dataclass
class _Plan:
    modelled: Modelled
    withheld: Set[str]
    """What a sampler that wraps ours keeps for itself. It is expected to stay as it last was."""
    promised: dict[str, Any] = field(default_factory=dict)
    """What Optuna already has, and will give the objective."""
    params: dict[str, Any] = field(default_factory=dict)
    shares: dict[str, float] = field(default_factory=dict)
    """Of the ranges that follow other parameters."""
    announced: int = 0


class _Advice(NamedTuple):
    parameters: Parameters
    suggester: Suggester


class Planner:
    """Follows one study at a time."""

    def __init__(
        self, settings: Settings, choice: Choice, names: list[str], learned: dict[str, Learned]
    ) -> None:
        """`learned` is of the named parameters. The rest comes from the study."""
        self.settings, self._choice, self.names, self.learned = settings, choice, names, learned
        self._plans: dict[int, _Plan] = {}
        self.forget()

    def forget(self) -> None:
        """Drops all that can be rebuilt."""
        self._reader: TrialReader | None = None
        self._advice: _Advice | None = None

    @property
    def iterations(self) -> float:
        return self._advice.suggester.maximiser.iterations if self._advice else 0.0

    def unchanging(self, study: Study) -> dict[str, BaseDistribution]:
        return self._read(study).unchanging()

    def begin(
        self,
        study: Study,
        trial: FrozenTrial,
        space: Mapping[str, BaseDistribution],
        random: np.random.Generator,
    ) -> dict[str, Any]:
        """Plans the trial, and returns its values in `space`. There are none during the startup."""
        reader, settings = self._read(study), self.settings
        self._plans = {
            n.number: self._plans[n.number] for n in reader.running if n.number in self._plans
        }
        modelled = dict(sorted({**reader.modelled(), **space}.items()))
        plan = _Plan(modelled, reader.unchanging().keys() - space.keys())
        if not (plan.modelled and reader.valued):
            return {}
        if reader.valued < settings.n_startup_trials:
            avoids_repeats = settings.deterministic_objective and settings.starts_at_random
            if not (
                avoids_repeats and self._advice_for(plan.modelled).parameters.space.discrete.all()
            ):
                return {}
        self._fill(plan, study, trial, space, random)
        self._plans[trial.number] = plan
        plan.promised = {name: plan.params[name] for name in space if name in plan.params}
        return dict(plan.promised)

    def follow(
        self,
        study: Study,
        trial: FrozenTrial,
        name: str,
        distribution: BaseDistribution,
        random: np.random.Generator,
    ) -> Mapping[str, Any] | None:
        """The trial's planned values, with `name` unless it is new. None if it has no plan."""
        if (plan := self._plans.get(trial.number)) is None:
            return None
        if name not in plan.modelled or name in plan.withheld:
            return {}
        if all(plan.params.get(key, each) in (each,) for key, each in trial.params.items()):
            if name in plan.params and plan.modelled[name] == distribution:
                return plan.params
            if (
                name in plan.shares
                and not (alone := Parameters({name: distribution})).space.discrete
            ):
                plan.params |= alone.decode(np.array([plan.shares[name]]))
                return plan.params
        if plan.modelled[name] is not None:
            plan.modelled = {**plan.modelled, name: distribution}
        plan.promised.pop(name, None)
        self._fill(plan, study, trial, {name: distribution}, random)
        return plan.params

    def recommend(self, study: Study) -> Recommendation:
        """From a model of its own, so that the search goes on as it would have."""
        if len(study.directions) > 1:
            raise InvalidInput("a study of several objectives has no one best; see `best_trials`")
        reader = TrialReader(study, self.settings.stderr_attr)
        reader.read(study.get_trials(deepcopy=False))
        if not (reader.has_complete and (modelled := reader.modelled())):
            raise InvalidInput("no trial with a parameter to choose is complete yet")
        parameters, suggester = self._new_advice(modelled, {})
        table = reader.table(parameters)
        observed = table.observations(parameters.encode([]), table.branched(reader.ranges.order))
        if not observed.admissible.any():
            raise InvalidInput("no complete trial meets the constraints yet")
        row, cost, interval = suggester.surrogates.estimate(observed)
        trial, (sign,) = table.trials[row], table.signs
        low, high = sorted(sign * each for each in interval)
        return Recommendation(
            solution=dict(trial.params),
            number=trial.number,
            value=sign * cost,
            interval=(low, high),
        )

    def _read(self, study: Study) -> TrialReader:
        # Hyperband hands a sampler a view of one bracket, but the model is of the whole study.
        trials = Study.get_trials(study, deepcopy=False)
        if self._reader is None or not self._reader.is_of(study, trials):
            storage.require_known_optuna()
            if self._reader is not None:
                self.names, self.learned, self._advice, self._plans = [], {}, None, {}
            self._reader = TrialReader(study, self.settings.stderr_attr)
        self._reader.read(trials)
        return self._reader

    def _new_advice(self, modelled: Modelled, learned: dict[str, Learned]) -> _Advice:
        parameters, settings = Parameters(modelled), self.settings
        options = learned, not settings.deterministic_objective, settings.warp
        return _Advice(parameters, Suggester(parameters.space, self._choice, *options))

    def _advice_for(self, modelled: Modelled) -> _Advice:
        if self._advice is None or self._advice.parameters.distributions != modelled:
            if self._advice is not None or self.names != list(modelled):
                self.names, self.learned = list(modelled), {}
            self._advice = self._new_advice(modelled, self.learned)
        return self._advice

    def _fill(
        self,
        plan: _Plan,
        study: Study,
        trial: FrozenTrial,
        asked: Mapping[str, BaseDistribution],
        random: np.random.Generator,
    ) -> None:
        """Chooses all that the trial has not taken yet, of which it certainly has `asked`."""
        reader = self._reader or self._read(study)
        parameters, suggester = self._advice_for(plan.modelled)
        has_share = any(plan.modelled[name] is None for name in asked)
        searched = Parameters({**plan.modelled, **asked}) if has_share else parameters
        staying = (reader.ranges.fixed - asked.keys()) | plan.withheld
        taken = {name: reader.ranges.values[name] for name in staying}
        taken |= storage.enqueued(trial) | plan.promised | trial.params
        table = reader.table(parameters)
        branched = table.branched(reader.ranges.order)
        space = _narrowed(searched.space, branched, parameters, trial, asked, taken)
        observed = table.observations(reader.pending(parameters, trial.number), branched)
        is_starting = reader.valued < self.settings.n_startup_trials
        if not (is_starting or trial.params):
            edited = sorted((reader.ranges.edited - reader.ranges.dependent) & plan.modelled.keys())
            space = coverage.directed(space, observed, [parameters.axes[name] for name in edited])
        suggester.search_within(space)
        choose = suggester.explore if is_starting else suggester.suggest
        for _ in range(_MOST_REDRAWS):
            point = choose(observed.within(space), random)
            _write(plan, searched, point if space.is_box else space.masked(point), taken)
            if trial.state != TrialState.RUNNING:
                break
            plan.announced = storage.announce(study, trial, plan.params, plan.announced)
            # Another process may have announced the same point meanwhile.
            reader = self._read(study)
            now = reader.pending(parameters, trial.number)
            if np.array_equal(now, observed.pending) or not suggester.novelty.clashes(point, now):
                break
            observed = reader.table(parameters).observations(now, branched)


def _narrowed(
    whole: Space,
    branched: Space,
    parameters: Parameters,
    trial: FrozenTrial,
    asked: Iterable[str],
    taken: Mapping[str, Any],
) -> Space:
    """To the branches that are known, and the values that are no longer ours to choose."""
    conditions = dict(branched.conditions)
    for name in (*asked, *trial.params) if conditions else ():
        conditions.pop(parameters.axes.get(name, -1), None)
    row = parameters.encode([parameters.row(taken, trial.distributions)] if taken else []).ravel()
    pinned = {axis: each for axis, each in enumerate(row.tolist()) if not np.isnan(each)}
    return whole.where(conditions, pinned) if conditions or pinned else whole


def _write(plan: _Plan, searched: Parameters, point: Floats, taken: Mapping[str, Any]) -> None:
    """`point` has NaN for each parameter that the trial is not expected to ask for."""
    plan.params = searched.decode(point)
    plan.params |= {name: each for name, each in taken.items() if name in plan.params}
    plan.shares = {
        name: point[axis]
        for name, axis in searched.axes.items()
        if searched.distributions[name] is None and not np.isnan(point[axis])
    }
