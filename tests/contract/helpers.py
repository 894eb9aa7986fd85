from unittest import mock

import numpy as np

from optidyno import de
from optidyno.de import api


def exact_cost(x):
    """Every backend rounds this alike, so whole runs can be compared bit for bit."""
    middle = x[:, x.shape[1] // 2]
    return (x[:, 0] - 0.3) * (x[:, 0] - 0.3) + abs(x[:, -1] + 0.2) + middle * middle - 5


def box(dim):
    return np.column_stack([-1 - np.arange(dim) / dim, 0.5 + np.arange(dim) % 3])


def search(func, bounds, **options):
    """The result, and the final population with its costs."""
    seen = []

    def drive_and_look(job, run, limits, drive=api.drive):
        stop = drive(job, run, limits)
        seen.extend(run.members(job.population))
        return stop

    with mock.patch.object(api, "drive", drive_and_look):
        result = de.minimize(func, bounds, **({"vectorized": True, "seed": 7} | options))
    return result, *seen
