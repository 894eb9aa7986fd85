"""DE's checkpoints, and how one is known to be of the same problem. See docs/runs.md."""

import hashlib
import math
from typing import Any

import numpy as np

from optidyno.core.run.checkpoint import Format, Record
from optidyno.core.run.fingerprint import fingerprint
from optidyno.core.run.loop import Loop
from optidyno.de.job import AdaptiveJob, Job

FORMAT = Format("optidyno-de-checkpoint", 4, "de.minimize")
"""Version 1 has no digest of `args` but for their floats. Version 2 has another state for
the adaptive methods; see auto/migration.py. Version 3 has no derivatives in a local search's
log, so that search goes on by differences."""


def identify(job: Job | AdaptiveJob, loop: Loop, polish: bool) -> Record:
    """What a resumed run must share with the saved one. It refuses another problem's checkpoint.

    The function itself cannot be compared.
    """
    if not (checkpoint := loop.checkpoint):
        return {}
    box, problem = job.objective, job.problem
    if isinstance(job, Job):
        ours = {"method": job.strategy.name, "population": job.population}
        ours |= {"mutation": job.mutation, "recombination": job.recombination}
    else:
        ours = {"method": job.method.name, "polish": polish and job.method.restarts}
        ours |= {"population": job.population if job.is_population_fixed else None}
    ours |= {
        "dtype": job.dtype.name,
        "integrality": _digest([] if problem.integers is None else [problem.integers]),
        "bounds": _digest([box.lower, box.upper]),
        "constraints": _digest([n for each in problem.constraints for n in (each.low, each.high)]),
    }
    ours |= job.identity
    data = {"constraints' data": fingerprint([each.data for each in problem.constraints])}
    if saved := loop.saved:
        with checkpoint.reading():
            checkpoint.require_same(
                saved["identity"], ours | data if saved["version"] > 1 else ours
            )
            if saved["version"] == 1 and _has_other_args(job, saved):
                raise checkpoint.mismatch("args")
    return {"identity": ours | data}


def _has_other_args(job: Job | AdaptiveJob, saved: Record) -> bool:
    """Than version 1 had. Other data than floats shows only in the best point's cost."""
    args, point = job.objective.args, saved["best"][None]
    floats = [each for each in args if isinstance(each, float | np.ndarray) and _is_float(each)]
    if saved["identity"]["args"] != _digest(floats):
        return True
    if len(floats) == len(args) or isinstance(job.objective.func, str):
        return False
    job.check_members(point, np.zeros(1, job.dtype), 1)
    cost, tolerance = job.problem.ranked(point, job.call)[0], np.finfo(job.dtype).eps ** 0.4
    if math.isclose(cost, saved["cost"], rel_tol=tolerance, abs_tol=tolerance**2):
        return False
    return bool(cost == job.problem.ranked(point, job.call)[0])  # noise shows nothing


def _is_float(value: Any) -> bool:
    return bool(np.asarray(value).dtype.kind == "f")


def _digest(arrays: list[Any]) -> str:
    return hashlib.sha256(b"".join(np.asarray(n, "<f8").tobytes() for n in arrays)).hexdigest()
