"""The Optuna sampler."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from optidyno.bayes.backends import Choice
from optidyno.bayes.model.surrogate import Learned
from optidyno.bayes.recommendation import Recommendation
from optidyno.bayes.study import storage
from optidyno.bayes.study.planner import Planner, Settings
from optidyno.bayes.study.startup import LatinHypercube
from optidyno.core import checks, rng
from optidyno.core.errors import InvalidInput

_PICKLE_VERSION = 2
_OWN = {
    "_choice",
    "_random",
    "_independent_sampler",
    "_constraints_func",
    "_warns",
    "_lock",
    "_planner",
}
"""Any other attribute is a subclass's."""

# Under Optuna's logger, so that its verbosity applies.
_LOGGER = logging.getLogger("optuna.samplers.optidyno")


class GPSampler(BaseSampler):
    """A faster `optuna.samplers.GPSampler`, which takes the same arguments.

    Args:
        backend: "auto", or a name from `optidyno.backends("bayes")`, which never falls back.
        seed: The same seed and backend repeat a study whose trials run one at a time.
        independent_sampler: For the startup trials, and for a parameter that no finished
            trial has. The default is a Latin hypercube.
        n_startup_trials: The model is used once this many trials have a value. A pruned trial's
            report counts.
        deterministic_objective: The model assumes no noise, and no point is tried twice.
        constraints_func: Gives a trial's constraints, which are met at 0 or less.
            `trial.set_constraint` works too.
        warn_independent_sampling: Log each parameter that is left to `independent_sampler`.
        warp: Model the objectives on a scale that sets the best trials apart, and expect the worst
            far from any trial. False gives standardised values, as in Optuna, which explores more.
        stderr_attr: The user attribute in which a trial may give its value's standard error.
    """

    def __init__(
        self,
        *,
        backend: str = "auto",
        seed: int | None = None,
        independent_sampler: BaseSampler | None = None,
        n_startup_trials: int = 10,
        deterministic_objective: bool = False,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
        warn_independent_sampling: bool = True,
        warp: bool = True,
        stderr_attr: str | None = None,
    ) -> None:
        if not isinstance(stderr_attr, str | None):
            raise InvalidInput(f"stderr_attr must be an attribute's name, not {stderr_attr!r:.80}")
        if constraints_func is not None and not callable(constraints_func):
            raise InvalidInput(f"constraints_func must be callable, not {constraints_func!r:.80}")
        if not isinstance(independent_sampler, BaseSampler | None):
            raise InvalidInput(
                f"independent_sampler must be a sampler, not {independent_sampler!r:.80}"
            )
        storage.require_known_optuna()
        seed = rng.choose_seed(seed)
        self._choice = Choice(backend)
        self._choice.check()
        self._random = np.random.default_rng(seed)
        startup = checks.real("n_startup_trials", n_startup_trials, 0)
        self._independent_sampler = independent_sampler or LatinHypercube(seed, startup)
        self._constraints_func, self._warns = constraints_func, warn_independent_sampling
        settings = Settings(
            starts_at_random=independent_sampler is None,
            n_startup_trials=startup,
            deterministic_objective=bool(deterministic_objective),
            warp=bool(warp),
            stderr_attr=stderr_attr,
        )
        self._lock, self._planner = threading.RLock(), Planner(settings, self._choice, [], {})

    @property
    def backend(self) -> str:
        """The backend that made the latest suggestion, or that would make the first."""
        return self._choice.name

    @property
    def search_iterations(self) -> float:
        """The L-BFGS iterations behind the latest suggestion, as the mean over its starts."""
        return self._planner.iterations

    def recommend(self, study: Study) -> Recommendation:
        """The trial that the model believes to be the best, and what it expects of it.

        Under noise, `study.best_trial` is only the luckiest. The search is not affected.
        """
        return self._planner.recommend(study)

    def reseed_rng(self) -> None:
        self._random = np.random.default_rng()
        self._independent_sampler.reseed_rng()

    @contextmanager
    def _turn(self) -> Iterator[Planner]:
        with self._lock:
            try:
                yield self._planner
            except BaseException:  # such as Ctrl-C, which can leave a model half updated
                self._planner.forget()
                raise

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """The parameters that never change. The model gives the others as they are asked for."""
        with self._turn() as planner:
            return planner.unchanging(study)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        with self._turn() as planner:
            return planner.begin(study, trial, search_space, self._random)

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        with self._turn() as planner:
            planned = planner.follow(study, trial, param_name, param_distribution, self._random)
        if planned is not None and param_name in planned:
            return planned[param_name]
        if self._warns and planned is not None:
            _LOGGER.warning(
                f"Trial {trial.number} takes `{param_name}` from "
                f"{type(self._independent_sampler).__name__}, since no finished trial has varied "
                "it. To silence this, pass `warn_independent_sampling=False`."
            )
        return self._independent_sampler.sample_independent(
            study, trial, param_name, param_distribution
        )

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._independent_sampler.before_trial(study, trial)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self._constraints_func is not None and state in (TrialState.COMPLETE, TrialState.PRUNED):
            storage.store_constraints(study, trial, self._constraints_func)
        self._independent_sampler.after_trial(study, trial, state, values)

    def __getstate__(self) -> dict[str, Any]:
        """A stored format: plain values, and the objects that the user gave."""
        with self._lock:
            return {
                "version": _PICKLE_VERSION,
                "backend": self._choice.asked,
                "random": self._random.bit_generator.state,
                "independent_sampler": self._independent_sampler,
                "constraints_func": self._constraints_func,
                "warn_independent_sampling": self._warns,
                **self._planner.settings._asdict(),
                "parameters": self._planner.names,
                "learned": {name: each.stored() for name, each in self._planner.learned.items()},
                "subclass": {name: value for name, value in vars(self).items() if name not in _OWN},
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > _PICKLE_VERSION:
            raise InvalidInput(
                f"this GPSampler was pickled in format {state['version']}, and this optidyno reads "
                f"up to {_PICKLE_VERSION}; upgrade optidyno"
            )
        # The backend is not checked yet, so that a study opens on a machine that lacks it.
        self._choice = Choice(state["backend"])
        self._random = np.random.default_rng()
        self._random.bit_generator.state = state["random"]
        self._independent_sampler = state["independent_sampler"]
        self._constraints_func = state["constraints_func"]
        self._warns = state["warn_independent_sampling"]
        learned = {name: Learned.of(each) for name, each in state["learned"].items()}
        state = {"stderr_attr": None} | state  # which format 1 lacks
        settings = Settings(*(state[name] for name in Settings._fields))
        self._planner = Planner(settings, self._choice, state["parameters"], learned)
        self._lock = threading.RLock()
        vars(self).update(state["subclass"])
