"""The search of a box, which `minimize` and `Optimizer` both drive, and its checkpoint."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optidyno.bayes.acquisition.maximiser import sobol
from optidyno.bayes.arrays import Floats
from optidyno.bayes.backends import Choice
from optidyno.bayes.box import Box
from optidyno.bayes.model import prior
from optidyno.bayes.model.surrogate import Learned
from optidyno.bayes.suggester import Suggester
from optidyno.bayes.trials import Proposal, Trials
from optidyno.core import checks
from optidyno.core.result import Result, Stop
from optidyno.core.run.checkpoint import Checkpoint, Format, Record
from optidyno.core.run.controls import Controls
from optidyno.core.run.loop import Done, Loop, Search, Step

FORMAT = Format("optidyno-bayes-checkpoint", 1, "bayes.minimize or bayes.Optimizer")
MOST_EVALS = 100_000
_STARTUP_EVALS = 10


@dataclass(frozen=True, kw_only=True, eq=False)
class Progress:
    """What a callback gets, after each evaluation."""

    solution: Floats
    value: float
    """The best so far. Infinite while every evaluation has failed."""
    evaluations: int
    seconds: float


class BoxSearch(Search):
    """Proposes `x0`, then Sobol points until ten results are in, and then the model's choices."""

    objective: Callable[[Floats], float] | None = None
    """With none, the caller does the evaluating, and gives each result to `record`."""
    survives_errors = True

    def __init__(self, bounds: Any, x0: Any, controls: Controls) -> None:
        box = self.box = Box(bounds)
        self.x0 = checks.points("x0", [] if x0 is None else x0, box.lower, box.upper)
        self._choice = Choice(controls.backend, controls.device)
        self._choice.check()
        loop = self.loop = Loop(controls, FORMAT)
        if box.is_one_point:
            loop.limits = replace(loop.limits, evaluations=1, is_open=False)
        self.trials, self._random = Trials(box), np.random.default_rng(loop.seed)
        self._learned: dict[str, Learned] = {}
        self._suggester: Suggester | None = None
        if loop.checkpoint and loop.saved:
            with loop.checkpoint.reading():
                self._restore(loop.checkpoint, loop.saved)
        else:
            for solution in self.x0:
                self.trials.propose(Proposal(solution, box.points_of(solution)))
        self._choice.engine(0)  # compiles
        self._sobol = sobol(_STARTUP_EVALS, box.space.dim, loop.seed)
        loop.clock.start()

    def propose(self, in_batch: bool = False) -> None:
        """Adds an open proposal. If it is interrupted, nothing has changed.

        One point at a time, the model may repeat a point to measure the noise. A batch never does.
        """
        trials, random = self.trials, self._random.bit_generator.state
        made, unsettled = len(trials.proposals), len(trials.open)
        learned = {name: replace(each) for name, each in self._learned.items()}
        try:
            if (rows := len(trials.values)) >= _STARTUP_EVALS:
                point = self._suggestion(in_batch)
            else:
                point, rows = self._sobol_point(rows + unsettled), 0
            trials.propose(Proposal(self.box.solution_at(point), point, rows))
        except BaseException:
            self._random.bit_generator.state, self._learned, self._suggester = random, learned, None
            del trials.proposals[made:], trials.open[unsettled:]
            raise

    def _sobol_point(self, place: int) -> Floats:
        if place >= len(self._sobol):
            self._sobol = sobol(2 * place, self.box.space.dim, self.loop.seed)
        return np.asarray(self._sobol[place])

    def _suggestion(self, in_batch: bool) -> Floats:
        trials = self.trials
        if self._suggester is None:
            self._suggester = Suggester(self.box.space, self._choice, self._learned, True, True)
            first_fit = min((each.trials for each in self._learned.values()), default=math.inf)
            self._suggester.earlier = trials.earlier_observations(first_fit)
        self._suggester.novelty.refuses_repeats = in_batch
        observed = trials.observations(len(trials.values), trials.open)
        return self._suggester.suggest(observed, self._random)

    def record(self, solution: Floats, value: float, proposal: Proposal | None) -> Done:
        """Takes in one result, for the loop to count."""
        self.trials.add(solution, value, proposal)
        return Done(1, 1, value if value < self.loop.tally.value else self.loop.tally.value)

    def next_step(self) -> Step | Stop:
        loop = self.loop
        loop.halt_if_satisfied()
        if loop.left < 1:
            return Stop.MAX_EVALS
        if loop.tally.evaluations:
            loop.clock.halt_if_due()
            loop.save(self)  # an evaluation costs far more than saving it
        # The suggestion comes before the step, so that no evaluation begins past `max_seconds`.
        if not self.trials.open:
            with loop.clock.interruptible():
                self.propose()
        return Step(self._evaluate)

    def _evaluate(self, _: int) -> Done:
        assert self.objective
        proposal = self.trials.open[0]
        with self.loop.clock.interruptible():
            value = self.objective(proposal.solution.copy())
        return self.record(proposal.solution, value, proposal)

    def progress(self) -> Progress:
        solution, tally, seconds = self.trials.best(), self.loop.tally, self.loop.clock.seconds
        value, count = tally.value, tally.evaluations
        return Progress(solution=solution, value=value, evaluations=count, seconds=seconds)

    def result(self, stop: Stop) -> Result:
        """There must have been an evaluation."""
        outcome = self.loop.outcome(stop)
        if stop is Stop.MAX_EVALS and len(self.x0) > len(self.trials.values):
            outcome["notes"] += (f"The budget did not cover the {len(self.x0):,} points of x0.",)
        if outcome["value"] == math.inf:
            outcome["notes"] += ("The objective was NaN or infinite at every point tried.",)
        return Result(solution=self.trials.best(), backend=self._choice.name, **outcome)

    def __getstate__(self) -> dict[str, Any]:
        """A copy rebuilds the model, as a resumed search does."""
        return vars(self) | {"_suggester": None}

    def _problem(self) -> Record:
        bounds = np.column_stack([self.box.lower, self.box.upper])
        return {"bounds": bounds.tolist(), "x0": self.x0.tolist()}

    def state(self) -> Record | None:
        if self.objective and not self.loop.tally.evaluations:
            return None  # so that `args` which made the first call raise can be corrected
        return {
            **self._problem(),
            "random": self._random.bit_generator.state,
            "learned": {name: each.stored() for name, each in self._learned.items()},
            **self.trials.state(),
        }

    def _restore(self, checkpoint: Checkpoint, saved: Record) -> None:
        if not len(self.x0):  # it need not be given again
            self.x0 = np.array(saved["x0"], np.float64)
        checkpoint.require_same(saved, self._problem())
        self.trials.restore(saved)
        so_far = np.minimum.accumulate(np.fmin(self.trials.values, np.inf))
        if not np.array_equal(saved["history"][:, 1], so_far):
            raise ValueError("its history is not that of its results")
        self._random.bit_generator.state = saved["random"]
        self._learned = {name: Learned.of(each) for name, each in saved["learned"].items()}
        for each in self._learned.values():
            checks.stored_counts("fits", [each.trials], 1, len(self.trials.values) + 1)
            is_sound = each.logs.shape == (self.box.space.dim + 2,) and each.knee > 0
            if not (is_sound and (abs(each.logs) < 2 * -prior.LOWEST_LOG).all()):
                raise ValueError("its hyperparameters are out of range")
