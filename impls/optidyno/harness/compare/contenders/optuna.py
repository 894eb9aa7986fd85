"""Optuna's samplers."""

import math
from functools import partial
from typing import Any

from optidyno.harness.compare.contender import contender

_ENQUEUED = 5


def _study(sampler: Any, objectives: int) -> Any:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(sampler=sampler, directions=["minimize"] * objectives)


def _suggest(trial: Any, name: str, kind: Any) -> Any:
    """A list's values are in order, as they are for ours."""
    if isinstance(kind, list):
        return sorted(kind)[trial.suggest_int(name, 0, len(kind) - 1)]
    return (trial.suggest_int if isinstance(kind[0], int) else trial.suggest_float)(name, *kind)


def optimize(sampler: Any, objectives: int, func: Any, bounds: Any, max_evals: int) -> None:
    """A whole study in a box, with any sampler."""

    def objective(trial: Any) -> Any:
        return func([_suggest(trial, f"x{axis}", ends) for axis, ends in enumerate(bounds)])

    _study(sampler, objectives).optimize(objective, n_trials=max_evals)


def sampler(name: str, options: dict[str, Any], seed: int) -> Any:
    import optuna

    return getattr(optuna.samplers, name)(seed=seed, **options)


def study(name: str, seed: int, **problem: Any) -> None:
    optimize(sampler(name, {}, seed), **problem)


def tune(name: str, func: Any, space: Any, prefer: Any, max_evals: int, seed: int) -> None:
    """It goes on until the runner stops it, since repeats are free."""
    import optuna

    # NSGA-II's default population of 50 would take up nearly the whole budget.
    options = {"population_size": max(max_evals // 5, 2)} if "NSGA" in name else {}
    search = _study(sampler(name, options, seed), len(prefer))
    while True:
        trial = search.ask()
        if metrics := func({key: _suggest(trial, key, kind) for key, kind in space.items()}):
            search.tell(trial, list(metrics.values()))
        else:
            search.tell(trial, state=optuna.trial.TrialState.FAIL)


def fastest(func: Any, space: Any, configs: Any, seed: int, prior: Any = None) -> None:
    """TPE, until the runner stops it. The prior's best few are tried first.

    TPE ignores a failed trial, and would ask for it again and again. So one that fails or does not
    exist is told as infinitely slow.
    """
    import optuna

    search, left = _study(optuna.samplers.TPESampler(seed=seed), 1), set(configs)
    for key in list(prior or ())[:_ENQUEUED]:
        values = zip(space, key, strict=True)
        search.enqueue_trial({name: sorted(space[name]).index(value) for name, value in values})
    while left:
        trial = search.ask()
        config = {name: _suggest(trial, name, kind) for name, kind in space.items()}
        search.tell(trial, list(metrics.values()) if (metrics := func(config)) else math.inf)
        left.discard(tuple(config.values()))


_optuna = partial(contender, name="optuna", needs=("optuna",))
# Without greenlet, GPSampler would quietly take its slower path.
_gp = partial(_optuna, needs=("optuna", "torch", "greenlet"))
_gp("bayes.study")(partial(study, "GPSampler"))
_optuna("bayes.study", name="optuna TPESampler")(partial(study, "TPESampler"))
_gp("bayes.other_sampler")(partial(sampler, "GPSampler", {}))
for _name in ("TPESampler", "RandomSampler"):
    _optuna("bayes.other_sampler", name=f"optuna {_name}")(partial(sampler, _name, {}))
_grouped = partial(sampler, "TPESampler", {"multivariate": True, "group": True})
_optuna("bayes.other_sampler", name="optuna TPESampler, group=True")(_grouped)
for _name in ("TPESampler", "NSGAIISampler"):
    _optuna("nemo.tune", setup=_name, restarts=True)(partial(tune, _name))
_tpe = partial(_optuna, name="optuna TPESampler", restarts=True, ignores_budget=True)
for _task in ("nemo.fastest", "nemo.prior"):
    _tpe(_task, seed_share=1 / 8)(fastest)
