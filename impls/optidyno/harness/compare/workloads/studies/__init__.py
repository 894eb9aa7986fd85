"""The work of `optidyno bench bayes` on studies as people write them.

A contender only supplies a sampler. A workload has all of a kind's problems, so that its cases
fill many cores, and each problem is then recorded apart as well.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import optuna

from optidyno.core.backend import why_missing
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import BadAnswer
from optidyno.harness.compare.workload import BEST_PEER, Goal, Request, Rows, Run, Workload, timed
from optidyno.harness.compare.workloads.bayes import GP, OURS, UNWARPED, set_against
from optidyno.harness.compare.workloads.studies import (
    conditional,
    figures,
    noisy,
    pruned,
    tasks,
    widened,
)
from optidyno.harness.compare.workloads.studies.problem import Problem

SEEDS = 20
Case = tuple[type[Problem], int]


def _study(key: str, contender: Contender, case: Case) -> list[Run]:
    """Runs a study, and scores its best trial under `key`."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    kind, seed = case
    problem = kind(seed)
    study = optuna.create_study(
        study_name=f"seed {seed}",  # which decides Hyperband's brackets
        sampler=contender(seed=seed),
        pruner=problem.pruner(),
        direction=problem.direction,
    )
    seconds, _ = timed(lambda: study.optimize(problem, n_trials=problem.trials))
    best = study.best_trial
    try:
        optuna.trial.create_trial(value=0, params=best.params, distributions=best.distributions)
    except ValueError as error:
        raise BadAnswer(f"its best trial is outside the ranges: {error}") from None
    complete = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
    details = {"problem": problem.name, "seed": seed, "complete": len(complete), "taken": seconds}
    return [{key: problem.score(best), "details": details}]


def _parts(
    whole: Workload,
    problems: Sequence[type[Problem]],
    row_on: Callable[[str, dict[str, Any]], dict[str, Any]],
    rows: Rows,
) -> Iterator[tuple[Workload, Rows]]:
    for each in problems:
        name = f"{whole.name}: {each.name}"
        yield replace(whole, name=name), [row_on(each.name, row) for row in rows]


def _workload(name: str, problems: Sequence[type[Problem]], key: str, **options: Any) -> Workload:
    cases = list(product(problems, range(1, SEEDS + 1)))
    entrants = "bayes.sampler", "bayes.other_sampler"
    return Workload(name, entrants, partial(_study, key), cases, **options)


def _synthetic(
    kind: str, problems: Sequence[type[Problem]], baselines: Sequence[str], text: str, most: float
) -> Workload:
    work = _workload(
        f"{kind} studies",
        problems,
        "regret",
        leaves_out=() if UNWARPED in baselines else (UNWARPED,),
        finish=partial(set_against, baselines, SEEDS),
    )
    return replace(
        work,
        goals=[Goal(text, "baseline_ratio", most=most, of=OURS)],
        finish=partial(figures.compare_regrets, baselines, SEEDS),
        parts=partial(_parts, work, problems, figures.regrets_on),
    )


def _real() -> Workload:
    work = _workload(
        "scikit-learn studies",
        tasks.PROBLEMS,
        "score",
        absent=why_missing("sklearn", "peers"),
        leaves_out=(UNWARPED,),
        goals=[Goal("≤ 2 standard errors behind either TPE", "behind_tpe", most=2, of=OURS)],
        finish=figures.compare_with_tpe,
    )
    return replace(
        work,
        goals=[Goal("the best mean rank", "mean_rank", 1, peer=BEST_PEER, of=OURS)],
        finish=figures.rank,
        parts=partial(_parts, work, tasks.PROBLEMS, figures.errors_on),
    )


def plan(request: Request) -> Iterator[Workload]:
    """`--quick` has none of them."""
    if request.is_quick:
        return
    for kind, module in ("conditional", conditional), ("pruned", pruned), ("widened", widened):
        yield _synthetic(kind, module.PROBLEMS, figures.TPES, "≤ 0.7× the better TPE's", 0.7)
    yield _synthetic("noisy", noisy.PROBLEMS, (UNWARPED, GP), "≤ warp=False's and GPSampler's", 1)
    yield _real()
