"""What `minimize` and `Optimizer` report."""

from dataclasses import dataclass
from typing import Any

import optidyno
from optidyno.bayes.backends import Choice
from optidyno.bayes.observations import Observations
from optidyno.bayes.recommendation import Recommendation
from optidyno.bayes.space import Axis, Space
from optidyno.bayes.surrogates import Surrogates
from optidyno.core.errors import InvalidInput


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(optidyno.Result):
    """What `minimize` returns."""

    violation: float = 0.0
    """The total by which the solution breaks the constraints. If it is not 0, `value` is inf."""
    _readings: dict[str, Any] | None = None  # plain values, since results are pickled

    def recommend(self) -> Recommendation:
        """The evaluated point that the model believes to be the best, and what it expects there.

        Under noise, `solution` and `value` are only those of the luckiest reading.
        """
        readings = self._readings
        if not readings or not (observed := Observations(**readings["observed"])).admissible.any():
            raise InvalidInput("this result holds no feasible point with a value")
        space = Space([Axis(0.0, 1.0)] * observed.points.shape[1])
        found = Surrogates(space, Choice("numba"), {}, True, True).estimate(observed)
        row = int(readings["rows"][found.row])
        solution = readings["solutions"][row].copy()
        return Recommendation(
            solution=solution, number=row, value=found.cost, interval=found.interval
        )
