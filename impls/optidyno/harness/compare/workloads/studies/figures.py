"""A row's figures, over all of a workload's problems and on each one."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from optidyno.harness.compare.workload import Rows
from optidyno.harness.compare.workloads.bayes import paired, set_against, set_against_the_best_peer

TPES = "optuna TPESampler", "optuna TPESampler, group=True"
_LEAST_ERROR = 1e-12


def regrets_on(problem: str, row: dict[str, Any]) -> dict[str, Any]:
    """A row with only the runs on one problem."""
    runs = [each for each in row["runs"] if each["problem"] == problem]
    regrets = [each["regret"] for each in runs]
    part = _part(row, runs)
    if runs:
        part |= {"regret": statistics.median(regrets), "mean_regret": statistics.fmean(regrets)}
    return part


def errors_on(task: str, row: dict[str, Any]) -> dict[str, Any]:
    """A row with only the runs on one task."""
    own = (each for each in row["runs"] if each["problem"] == task)
    runs = [{"error": each["score"], "seed": each["seed"]} for each in own]
    return _part(row, runs) | {
        "error": statistics.fmean(n["error"] for n in runs) if runs else None
    }


def _part(row: dict[str, Any], runs: Rows) -> dict[str, Any]:
    kept = "contender", "is_peer", "version", "setup", "skipped", "failed"
    return dict.fromkeys(row) | {key: row[key] for key in kept} | {"notes": [], "runs": runs}


def compare_regrets(baselines: Sequence[str], seeds: int, rows: Rows) -> None:
    """With the best peer's, and with the better baseline's."""
    set_against_the_best_peer(seeds, rows)
    set_against(baselines, seeds, rows)


def rank(rows: Rows) -> None:
    """Among the contenders on the same task and seed. Those that tie share their ranks."""
    from scipy.stats import rankdata

    scored = paired("score", rows)
    if len(scored) > 1:
        ranks = rankdata([each for _, each in scored], axis=0).mean(axis=1)
        for (row, _), mean in zip(scored, ranks, strict=True):
            row["mean_rank"] = float(mean)


def compare_with_tpe(rows: Rows) -> None:
    """Gives our rows the greater of their paired t-statistics against the two TPEs."""
    scored = paired("error", rows)
    theirs = [each for row, each in scored if row["contender"] in TPES]
    for row, ours in scored:
        if len(theirs) == len(TPES) and not row["is_peer"]:
            gaps = np.subtract(ours, theirs)
            errors = gaps.std(axis=1, ddof=1) / math.sqrt(len(ours))
            row["behind_tpe"] = float((gaps.mean(axis=1) / errors.clip(_LEAST_ERROR)).max())
