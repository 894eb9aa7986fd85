"""The scripts of `workloads/startup.py`, ours and the peers', as a user would write each."""

from functools import partial

from optidyno.harness.compare.contender import contender
from optidyno.harness.compare.workloads.startup import CURVE_FIT, GP, SCIPY

_ours = partial(contender, is_peer=False)

_STUDY = """
import optuna
{imports}
def objective(trial):
    return func([trial.suggest_float(f"x{{n}}", *ends) for n, ends in enumerate(bounds)])
study = optuna.create_study(sampler={sampler}(seed={seed}))
study.optimize(objective, n_trials=trials)
x = list(study.best_params.values())
"""


def _evolution(module: str, seed: int) -> str:
    call = f"differential_evolution(func, bounds, rng={seed})"
    return f"from {module} import differential_evolution\nx = {call}.x"


@_ours("de.script", "optidyno")
def minimize(seed: int) -> str:
    return f"from optidyno import de\nx = de.minimize(func, bounds, seed={seed}).x"


@_ours("de.script", "optidyno, as SciPy's function")
def drop_in(seed: int) -> str:
    return _evolution("optidyno.de", seed)


@contender("de.script", SCIPY, needs=("scipy",))
def scipy_s(seed: int) -> str:
    return _evolution("scipy.optimize", seed)


@_ours("de.fit_script", "optidyno")
def fit(seed: int) -> str:
    return f"from optidyno import de\nx = de.fit(model, times, y, bounds, seed={seed}).x"


@contender("de.fit_script", CURVE_FIT, needs=("scipy",))
def curve_fit() -> str:
    call = "curve_fit(model, times, y, bounds=np.transpose(bounds))"
    return f"from scipy.optimize import curve_fit\nx, _ = {call}"


@_ours("bayes.script", "optidyno")
def sampler(seed: int) -> str:
    return _STUDY.format(imports="from optidyno import bayes", sampler="bayes.GPSampler", seed=seed)


@contender("bayes.script", GP, needs=("optuna", "torch"))
def optuna_s_sampler(seed: int) -> str:
    return _STUDY.format(imports="", sampler="optuna.samplers.GPSampler", seed=seed)


@contender("bayes.script", "optuna TPESampler", needs=("optuna",))
def optuna_s_default(seed: int) -> str:
    return _STUDY.format(imports="", sampler="optuna.samplers.TPESampler", seed=seed)


@_ours("boolgp.script", "optidyno")
def evolve(seed: int) -> str:
    call = f"boolgp.evolve(boolgp.multiplexer(inputs), seed={seed})"
    return f"from optidyno import boolgp\nx = {call}.solution"
