"""A checkpoint of `de.fit`: the answers so far, and for one fit, the state of its search."""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray

from optidyno.core import checks
from optidyno.core.run.checkpoint import Format, Record
from optidyno.core.run.fingerprint import fingerprint
from optidyno.core.run.loop import Loop
from optidyno.de.fitting import audit
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends.host import Searches
from optidyno.de.fitting.job import Job
from optidyno.de.fitting.search.state import MEMBERS

FORMAT = Format("optidyno.de.fit", 1, "de.fit")


def identity(job: Job) -> Record:
    """What a run that resumes must share, by the names that a refusal uses."""
    seen, digest = job.observations, hashlib.sha256()
    for span in seen.spans():
        digest.update(seen.piece(*span).data)
        seen.release_pages()
    return {
        "y or sigma": fingerprint([digest.hexdigest(), seen.fits, seen.weights, seen.whitening]),
        "x": fingerprint(job.model.x),
        "bounds or p0": fingerprint([job.boxes, job.is_log, job.model.values]),
        "loss or absolute_sigma": list(job.loss),
        "method or effort": job.effort,
        "target": job.target,
        "max_evals": job.most_evaluations if job.most_evaluations < math.inf else None,
    }


def restore(loop: Loop, job: Job, own: Record, answers: NDArray[np.float64]) -> Record | None:
    """Fills in the answers that were saved, if there is a checkpoint, and gives its record."""
    if not (loop.checkpoint and (saved := loop.saved)):
        return None
    loop.checkpoint.require_same(saved, own)
    with loop.checkpoint.reading():
        (found := answers[: len(saved["answers"])])[:] = saved["answers"]
    for n in audit.sample(found[:, layout.VALUE] < math.inf, 1):
        if not audit.has_value(job, job.piece(n, n + 1), found[n]):
            raise loop.checkpoint.mismatch("model")
    return saved


def restore_search(loop: Loop, saved: Record, searches: Searches) -> None:
    assert loop.checkpoint
    with loop.checkpoint.reading():
        searches.resume(saved["search"], saved["table"])
        state = searches.states[0]
        checks.stored_counts("places", [int(state["fit"])], -1, 1)
        checks.stored_counts("counts", [int(state["members"])], 0, MEMBERS + 1)
        checks.stored_counts("counts", [int(state["wraps"])])
