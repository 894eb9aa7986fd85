"""The search of a problem whose variables are all fixed."""

from typing import Any

from optidyno.core.result import Stop
from optidyno.core.run.loop import Done, Loop, Step
from optidyno.de.backends.contract import Engine
from optidyno.de.job import Task
from optidyno.de.search.base import DESearch


class OnePointSearch(DESearch):
    def __init__(self, job: Task, loop: Loop, engine: Engine) -> None:
        super().__init__(job, loop, engine)
        self._engine = engine

    def next_step(self) -> Step | Stop:
        if self.point is None:
            return Step(self._evaluate)
        self.loop.halt_if_satisfied()
        return Stop.CONVERGED

    def _evaluate(self, generations: int) -> Done:
        point = self.job.objective.lower
        return self.done(1, 1, self._engine.costs(point[None])[0], point, 1, "evolve")

    def method_state(self) -> dict[str, Any]:
        return {}

    def restore_method(self, state: dict[str, Any]) -> None:
        """The best point is all that there is."""
