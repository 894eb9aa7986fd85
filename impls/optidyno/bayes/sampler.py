"""The Optuna sampler."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from optidyno.bayes.backends import Choice
from optidyno.bayes.model.surrogate import Learned
from optidyno.bayes.study import storage
from optidyno.bayes.study.parameters import Parameters
from optidyno.bayes.study.reader import TrialReader
from optidyno.bayes.suggester import Suggester
from optidyno.core import checks, rng
from optidyno.core.errors import InvalidInput

_PICKLE_VERSION = 1
_MOST_REDRAWS = 5

# Under Optuna's logger, so that its verbosity applies.
_LOGGER = optuna.logging.get_logger("optuna.samplers.optidyno")


class GPSampler(BaseSampler):
    """A faster `optuna.samplers.GPSampler`, which takes the same arguments.

    Args:
        backend: "auto", or a name from `optidyno.backends("bayes")`, which never falls back.
        seed: The same seed and backend repeat a study whose trials run one at a time.
        independent_sampler: For the startup trials, and for parameters that not every completed
            trial has. The default is random.
        n_startup_trials: The model is used once this many trials are complete.
        deterministic_objective: The model assumes no noise, and no point is tried twice.
        constraints_func: Gives a trial's constraints, which are met at 0 or less.
            `trial.set_constraint` works too.
        warn_independent_sampling: Log each parameter that is left to `independent_sampler`.
        warp: Model the objectives on a scale that sets the best trials apart, and expect the worst
            far from any trial. False gives standardised values, as in Optuna, which explores more.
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
    ) -> None:
        if constraints_func is not None and not callable(constraints_func):
            raise InvalidInput(f"constraints_func must be callable, not {constraints_func!r:.80}")
        if not isinstance(independent_sampler, BaseSampler | None):
            raise InvalidInput(
                f"independent_sampler must be a sampler, not {independent_sampler!r:.80}"
            )
        seed = rng.choose_seed(seed)
        self._choice = Choice(backend)
        self._choice.check()
        self._random = np.random.default_rng(seed)
        self._independent_sampler = independent_sampler or RandomSampler(seed % 2**32)
        self._starts_at_random = independent_sampler is None
        self._n_startup_trials = checks.real("n_startup_trials", n_startup_trials, 0)
        self._is_deterministic, self._warp = bool(deterministic_objective), bool(warp)
        self._constraints_func, self._warns = constraints_func, warn_independent_sampling
        self._forget([], {})

    def _forget(self, names: list[str], learned: dict[str, Learned]) -> None:
        """Keeps only what was learned of the named parameters. The rest comes from the study."""
        self._names, self._learned = names, learned
        self._lock = threading.RLock()
        self._history: TrialReader | None = None
        self._advice: tuple[Parameters, Suggester] | None = None

    @property
    def backend(self) -> str:
        """The backend that made the latest suggestion, or that would make the first."""
        return self._choice.name

    @property
    def search_iterations(self) -> float:
        """The L-BFGS iterations behind the latest suggestion, as the mean over its starts."""
        return self._advice[1].maximiser.iterations if self._advice else 0.0

    def reseed_rng(self) -> None:
        self._random = np.random.default_rng()
        self._independent_sampler.reseed_rng()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except BaseException:  # such as Ctrl-C, which can leave a model half updated
                self._history = self._advice = None
                raise

    def _read(self, study: Study) -> TrialReader:
        # Hyperband hands a sampler a view of one bracket, but the model is of the whole study.
        trials = Study.get_trials(study, deepcopy=False)
        if self._history is None or not self._history.is_of(study, trials):
            if self._history is not None:
                self._names, self._learned, self._advice = [], {}, None
            self._history = TrialReader(study)
        self._history.read(trials)
        return self._history

    def _suggester_for(
        self, search_space: dict[str, BaseDistribution]
    ) -> tuple[Parameters, Suggester]:
        if self._advice is None or self._advice[0].distributions != search_space:
            if self._advice is not None or self._names != list(search_space):
                self._names, self._learned = list(search_space), {}
            parameters = Parameters(search_space)
            options = self._learned, not self._is_deterministic, self._warp
            self._advice = parameters, Suggester(parameters.space, self._choice, *options)
        return self._advice

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        with self._turn():
            return dict(self._read(study).common)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._turn():
            history = self._read(study)
            is_starting = history.completed < self._n_startup_trials
            if is_starting and not (self._is_deterministic and self._starts_at_random):
                return {}
            parameters, suggester = self._suggester_for(search_space)
            if is_starting and not parameters.space.discrete.all():
                return {}
            choose, length = suggester.explore if is_starting else suggester.suggest, 0
            for _ in range(_MOST_REDRAWS):
                observed = history.observations(parameters, trial.number)
                point = choose(observed, self._random)
                params = parameters.decode(point)
                if trial.state != TrialState.RUNNING:
                    break
                length = storage.announce(study, trial, params, length)
                # Another process may have announced the same point meanwhile.
                now = self._read(study).pending(parameters, trial.number)
                is_unchanged = np.array_equal(now, observed.pending)
                if is_unchanged or not suggester.novelty.clashes(point, now):
                    break
            return params

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        history = self._history
        if self._warns and history and history.completed >= max(self._n_startup_trials, 1):
            _LOGGER.warning(
                f"Trial {trial.number} takes `{param_name}` from "
                f"{type(self._independent_sampler).__name__}: GPSampler models only the parameters "
                "that every completed trial suggested alike. To silence this, pass "
                "`warn_independent_sampling=False`."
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
                "starts_at_random": self._starts_at_random,
                "n_startup_trials": self._n_startup_trials,
                "deterministic_objective": self._is_deterministic,
                "constraints_func": self._constraints_func,
                "warn_independent_sampling": self._warns,
                "warp": self._warp,
                "parameters": self._names,
                "learned": {name: each.stored() for name, each in self._learned.items()},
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
        self._starts_at_random = state["starts_at_random"]
        self._n_startup_trials = state["n_startup_trials"]
        self._is_deterministic, self._warp = state["deterministic_objective"], state["warp"]
        self._constraints_func = state["constraints_func"]
        self._warns = state["warn_independent_sampling"]
        learned = {name: Learned.of(each) for name, each in state["learned"].items()}
        self._forget(state["parameters"], learned)
        vars(self).update(state["subclass"])


_OWN = frozenset(vars(GPSampler()))
"""Any other attribute is a subclass's."""
