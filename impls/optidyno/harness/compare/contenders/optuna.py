"""Optuna's samplers for several objectives, searching a table."""

from optidyno.harness.bench.nemo_tables import Key, Truth

SAMPLERS = ("TPESampler", "NSGAIISampler")
_MOST_ASKS_EACH = 10


def tried(truth: Truth, sampler: str, seed: int) -> list[Key]:
    """Repeats are free, and a parameter's values are in order, as they are for ours."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {name: sorted(values) for name, values in truth.table.space.items()}
    objectives = max(len(each or ()) for each in truth.costs.values())
    # Its default population of 50 would take up nearly the whole budget.
    options = {"population_size": max(truth.budget // 5, 2)} if "NSGA" in sampler else {}
    study = optuna.create_study(
        directions=["minimize"] * objectives,
        sampler=getattr(optuna.samplers, sampler)(seed=seed, **options),
    )
    keys: dict[Key, None] = {}
    while (
        len(keys) < truth.budget and len(study.get_trials(False)) < _MOST_ASKS_EACH * truth.budget
    ):
        trial = study.ask()
        key = tuple(each[trial.suggest_int(name, 0, len(each) - 1)] for name, each in space.items())
        if key in truth.costs:
            keys[key] = None
        if costs := truth.costs.get(key):
            study.tell(trial, costs)
        else:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
    return list(keys)
