"""What a user should know of a finished call, beside its numbers."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from optidyno.de.fitting import audit
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends.python import Fitted
from optidyno.de.fitting.inputs.model import probes
from optidyno.de.fitting.job import Job
from optidyno.de.fitting.losses import NOT_CONVEX

_SAMPLE, _MOST_OUTLIERS = 9, 0.45


def notes_on(job: Job, answers: NDArray[np.float64]) -> Iterator[str]:
    if (answers[:, layout.ENDING] == layout.NOT_FINITE).all():
        curves = [job.model(each) for each in probes(job.boxes[0])]
        is_bad = ~np.isfinite(curves).any(0) & ~np.isnan(job.observations.values(0, 1)[0])
        if is_bad.any():
            yield f"The model was never finite at point {np.argwhere(is_bad)[0].tolist()}."
    if job.loss.name in NOT_CONVEX:
        shares = []
        for n in audit.sample(answers[:, layout.IS_MINIMUM] > 0, _SAMPLE):
            residuals = Fitted(job, job.piece(n, n + 1)).residuals(
                layout.point_of(answers[n], job.dim)
            )
            shares.append(np.mean(np.abs(residuals) > job.loss.scale))
        if shares and np.mean(shares) > _MOST_OUTLIERS:
            yield (
                f"{np.mean(shares):.0%} of the residuals exceed f_scale, so the errors are too "
                "small; set it to twice the noise or more."
            )
