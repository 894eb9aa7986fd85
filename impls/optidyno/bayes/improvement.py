"""What a new trial must beat, according to the surrogates."""

import numpy as np

from optidyno.bayes.acquisition import boxes
from optidyno.bayes.acquisition.maximiser import STARTS
from optidyno.bayes.arrays import Floats
from optidyno.bayes.model.surrogate import Surrogate
from optidyno.bayes.observations import Observations

_REFERENCE_MARGIN = 0.1


def improving_region(
    observed: Observations,
    objectives: list[Surrogate],
    limited: list[Surrogate],
    limits: Floats,
    margin: float,
    random: np.random.Generator,
) -> tuple[boxes.Boxes, Floats]:
    """Where the objectives would improve, and the best trials' points to search from.

    The best are the model's, which a lucky reading hardly moves.
    """
    succeeded = ~observed.failed
    is_feasible = observed.admissible[succeeded]
    values = np.column_stack([each.model.smoothed() for each in objectives])
    points, costs = observed.points[succeeded][is_feasible], values[is_feasible]
    if len(pending := observed.pending):
        means = np.transpose([each.model.predict(pending)[0] for each in objectives + limited])
        will_do = (means[:, len(objectives) :] <= limits).all(axis=1)
        points = np.concatenate([points, pending[will_do]])
        costs = np.concatenate([costs, means[will_do, : len(objectives)]])
    if not len(costs):
        return boxes.anywhere(), points
    if len(objectives) == 1:
        return boxes.below(costs.min() - margin), points[costs.argmin(), None]
    front = random.permutation(np.flatnonzero(boxes.on_front(costs)))
    worst = np.maximum(values.max(axis=0), costs.max(axis=0))
    reference = worst + _REFERENCE_MARGIN * np.maximum(worst - costs.min(axis=0), 1)
    return boxes.beyond(costs[front], reference), points[front[: STARTS // 2]]
