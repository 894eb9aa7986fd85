"""How a noisy run shares out its evaluations and its time."""

import math

from optidyno.core.run.loop import Loop
from optidyno.de.job import NoisyJob

FEWEST_REPEATS = 3
_MEASURED_SHARE, _MOST_MEASURED = 0.05, 10_000
_PLANNED_PER_VARIABLE = 6000
_TIME_KEPT = 0.1  # of max_seconds, for the regression and the measurement
_MOST_SIZE, _MOST_NUMBERS = 2**14, 2**22


def measured_count(evaluations: float) -> int:
    """How many evaluations the answer gets, in a run of that length."""
    count = max(_MEASURED_SHARE * evaluations, math.sqrt(evaluations), FEWEST_REPEATS)
    return int(min(count, _MOST_MEASURED))


class Budget:
    def __init__(self, job: NoisyJob, loop: Loop) -> None:
        self._loop, limits = loop, loop.limits
        self.is_counted = limits.evaluations < math.inf and not limits.is_open
        self.planned = limits.evaluations if self.is_counted else _PLANNED_PER_VARIABLE * job.dim
        """Without `max_evals`, it stands in for that."""
        self.largest_batch = max(min(_MOST_SIZE, _MOST_NUMBERS // job.dim), job.population)

    def spare(self, is_noise_free: bool) -> float:
        """What the last measurement does not need."""
        kept = FEWEST_REPEATS if is_noise_free else measured_count(self._loop.limits.evaluations)
        return self._loop.left - kept

    def share_spent(self, evaluations: int) -> float:
        """The clock counts only where there is nothing else to go by, and nothing to resume."""
        loop, share = self._loop, evaluations / self.planned
        if self.is_counted or loop.checkpoint:
            return share
        return max(share, loop.clock.seconds / max(loop.limits.seconds, 1e-9))

    def is_time_to_measure(self, next_seconds: float) -> bool:
        """Never in a run in pieces, which must not spend `max_evals` on measuring each piece."""
        loop = self._loop
        if loop.limits.seconds == math.inf or (loop.checkpoint and self.is_counted):
            return False
        return loop.clock.remaining < _TIME_KEPT * loop.limits.seconds + next_seconds
