"""DE's checkpoints, and how one is known to be of the same problem. See docs/runs.md."""

import hashlib
import math
from typing import Any

import numpy as np

from optidyno.core.checkpoint import Checkpoint, Format, Record
from optidyno.core.fingerprint import fingerprint
from optidyno.de.job import AdaptiveJob, Job

FORMAT = Format("optidyno-de-checkpoint", 2, "de.minimize")
"""Version 1 has no digest of `args` but for their floats."""


class Identity:
    """What a resumed run must share with the saved one. The function itself cannot be compared."""

    def __init__(self, job: Job | AdaptiveJob, polish: bool) -> None:
        box, problem, self._job = job.objective, job.problem, job
        if isinstance(job, Job):
            method = {"method": job.strategy.name, "population": job.population}
            method |= {"mutation": job.mutation, "recombination": job.recombination}
        else:
            method = {"method": job.method.name, "polish": polish and job.method.restarts}
            method |= {"population": job.population if job.is_population_fixed else None}
        self._fields = method | {
            "dtype": job.dtype.name,
            "integrality": _digest([] if problem.integers is None else [problem.integers]),
            "bounds": _digest([box.lower, box.upper]),
            "constraints": _digest([n for c in problem.constraints for n in (c.low, c.high)]),
            "constraints' data": fingerprint([each.data for each in problem.constraints]),
            "args": fingerprint(box.args),
        }

    def record(self) -> Record:
        """An objective may change its own `args`, so they are recorded as they are now, too."""
        return {"identity": self._fields, "latest_args": fingerprint(self._job.objective.args)}

    def require(self, checkpoint: Checkpoint, saved: Record) -> None:
        """Refuses another problem's checkpoint."""
        theirs, ours = saved["identity"], self._fields
        if saved["version"] == 1:
            args = self._job.objective.args
            floats = [n for n in args if isinstance(n, float | np.ndarray) and _is_float(n)]
            ours = {name: ours[name] for name in theirs} | {"args": _digest(floats)}
            checkpoint.require_same(theirs, ours)
            if len(floats) < len(args) and self._has_other_cost(saved):
                checkpoint.require_same({}, {"args": True})
            return
        if ours["args"] == saved["latest_args"]:
            ours["args"] = theirs["args"]
        checkpoint.require_same(theirs, ours)

    def _has_other_cost(self, saved: Record) -> bool:
        """At the saved best point. An objective that is noisy shows nothing that way."""
        job, point = self._job, saved["best"][None]
        if isinstance(job.objective.func, str):
            return False
        job.check_members(point, np.zeros(1, job.dtype), 1)
        first, tolerance = job.problem.ranked(point, job.call)[0], np.finfo(job.dtype).eps ** 0.4
        is_same = math.isclose(first, saved["cost"], rel_tol=tolerance, abs_tol=tolerance**2)
        return not is_same and first == job.problem.ranked(point, job.call)[0]


def _is_float(value: Any) -> bool:
    return bool(np.asarray(value).dtype.kind == "f")


def _digest(arrays: list[Any]) -> str:
    return hashlib.sha256(b"".join(np.asarray(n, "<f8").tobytes() for n in arrays)).hexdigest()
