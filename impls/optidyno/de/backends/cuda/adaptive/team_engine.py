"""The adaptive methods on a GPU, for an objective that takes a team of blocks for each point."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.backends.contract import EPOCH, Epochs, MustStop
from optidyno.de.backends.cuda import forecast
from optidyno.de.backends.cuda.adaptive.engine import REPLACE, ROWS_IN_HOME, TRY, GpuEngine
from optidyno.de.backends.cuda.teams.evaluator import TeamEvaluator
from optidyno.de.job import AdaptiveJob, Problems
from optidyno.de.methods import rules
from optidyno.devices.cuda.runtime import Runtime

_TRIAL = 2  # a row of a home, as in adaptive.cuh
_ENDING = 8 * (EPOCH.names or ()).index("ending")  # bytes into an epoch
_MOST_QUEUED, _MOST_SECONDS = 32, 0.05  # generations; those after an epoch's end are lost time


class TeamEngine(GpuEngine):
    def __init__(self, job: AdaptiveJob, runtime: Runtime) -> None:
        self._evaluator = TeamEvaluator(job, runtime)
        super().__init__(job, runtime, self._evaluator.tables)

    def _queue(self, epoch: Epochs, generations: int) -> None:
        job, fields = self.job, self._fields
        size, first_size, spent, allowance = (
            int(epoch[name][0]) for name in ("size", "first_size", "evaluations", "allowance")
        )
        fitting = int(_MOST_SECONDS / forecast.team_seconds(job, size, self.runtime.device))
        arena, evolve, spread = self._packed(), self._evolver(1, size), self._spreader(size)
        trials = fields["rows"] + _TRIAL * job.dim * job.dtype.itemsize, ROWS_IN_HOME * job.dim
        ending = fields["epochs"] + _ENDING
        for _ in range(min(generations, max(fitting, 1), _MOST_QUEUED)):
            spread(arena, TRY)
            self._evaluator.queue(size, *trials, fields["trial_costs"], fields["homes"], ending)
            spread(arena, REPLACE)
            evolve(arena, 1, 1)
            size = rules.size_after(spent := spent + size, first_size, allowance)
            if spent + size > allowance:
                break

    def finish(self, epochs: Epochs, problems: Problems, must_stop: MustStop) -> NDArray[Any]:
        """One problem after another, since each fills the GPU."""
        bests = np.zeros((len(epochs), self.job.dim), self.job.dtype)
        for place in range(len(epochs)):
            epoch = epochs[place : place + 1]
            self.of_problem(problems[place])
            while epoch["ending"][0] == rules.RUNNING:
                bests[place] = self.advance(epoch, _MOST_QUEUED)
                if must_stop():
                    return bests
        return bests

    def of_problem(self, one: Problems) -> "TeamEngine":
        self.tables.set_problem(one)
        return self

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        return self._evaluator.costs(points)
