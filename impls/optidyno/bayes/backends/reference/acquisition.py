"""The acquisition function in torch. `backends/numba/acquisition.py` explains it."""

import math
from typing import Any

import torch

from optidyno.bayes.acquisition.function import LEAST_SHARE, LEAST_VARIANCE, Goal
from optidyno.bayes.backends.reference.model import tensor

_FAR_BELOW = -20.0


def _log_gain(z: Any) -> Any:
    """log(zΦ(z) + φ(z)). Each branch gets only arguments that keep its gradient finite."""
    near = z.clamp_min(_FAR_BELOW)
    density = torch.exp(-near * near / 2) / math.sqrt(math.tau)
    log_gain = torch.log(near * torch.erfc(-near * math.sqrt(0.5)) / 2 + density)
    if z.min() > _FAR_BELOW:
        return log_gain
    u = z.clamp_max(_FAR_BELOW) ** -2
    series = u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u * (1 - 9 * u))))
    return torch.where(z > _FAR_BELOW, log_gain, series.log() - (z * z + math.log(math.tau)) / 2)


def acquire(means: Any, variances: Any, goal: Goal) -> Any:
    """`means` and `variances` are (models, points)."""
    (edges, lower, upper), sigmas = goal.boxes, variances.clamp_min(LEAST_VARIANCE).sqrt()
    objectives, total = len(edges), 0.0
    for model, limit in enumerate(goal.limits, objectives):
        total += torch.special.log_ndtr((float(limit) - means[model]) / sigmas[model])
    if not objectives:
        return total
    by_box: Any = 0.0
    for model in range(objectives):
        z = (tensor(edges[model, :, None]) - means[model]) / sigmas[model]
        gains = _log_gain(z) + sigmas[model].log()
        highs = gains[upper[:, model]]
        by_box = by_box + highs
        if (has_floor := lower[:, model] >= 0).any():
            shares = -torch.expm1((gains[lower[:, model]] - highs).clamp_max(-LEAST_SHARE))
            by_box = by_box + tensor(has_floor[:, None]) * shares.log()
    return total + (by_box[0] if len(upper) == 1 else by_box.logsumexp(0))
