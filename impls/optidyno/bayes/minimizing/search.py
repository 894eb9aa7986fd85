"""The search of a box, which `minimize` and `Optimizer` both drive, and its checkpoint."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optidyno.bayes.acquisition.maximiser import sobol
from optidyno.bayes.arrays import Floats
from optidyno.bayes.backends import Choice
from optidyno.bayes.minimizing.box import Box
from optidyno.bayes.minimizing.feasible.maximiser import FeasibleMaximiser
from optidyno.bayes.minimizing.feasible.region import Region
from optidyno.bayes.minimizing.feasible.sample import Sample
from optidyno.bayes.minimizing.trials import Proposal, Trials
from optidyno.bayes.model import prior
from optidyno.bayes.model.surrogate import Learned
from optidyno.bayes.result import Result
from optidyno.bayes.suggester import Suggester
from optidyno.core import checks
from optidyno.core.constraints import NONE_MET
from optidyno.core.result import Stop
from optidyno.core.run.checkpoint import Checkpoint, Format, Record
from optidyno.core.run.controls import Controls
from optidyno.core.run.loop import Done, Loop, Search, Step

MOST_EVALS = 100_000
_STARTUP_EVALS = 10
_NO_OTHER = "No other point that meets the constraints could be found."


def _from_version_1(saved: Record) -> Record:
    """It had no integers, log scales, constraints or standard errors."""
    lacking: Record = {"integrality": [], "scales": [], "constraints": None, "focus": None}
    rows = len(saved["values"])
    return saved | lacking | {"violations": np.zeros(rows), "stderr": np.full(rows, np.nan)}


FORMAT = Format(
    "optidyno-bayes-checkpoint", 2, "bayes.minimize or bayes.Optimizer", _from_version_1
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Progress:
    """What a callback gets, after each evaluation."""

    solution: Floats
    """The best point so far."""
    value: float
    """The best so far. Infinite until a feasible point has a value."""
    evaluations: int
    """How many points have been evaluated."""
    seconds: float
    """Wall time of the search so far."""


class BoxSearch(Search):
    """Proposes `x0`, then startup points until ten results are in, and then the model's choices."""

    objective: Callable[[Floats], float] | None = None
    """With none, the caller does the evaluating, and gives each result to `record`."""
    survives_errors = True

    def __init__(
        self, bounds: Any, x0: Any, constraints: Any, integrality: Any, controls: Controls
    ) -> None:
        box = self.box = Box(bounds, integrality)
        self.x0 = box.rounded(box.bounds.points("x0", [] if x0 is None else x0))
        self.region = Region(box, constraints)
        self._choice = Choice(controls.backend, controls.device)
        self._choice.check()
        loop = self.loop = Loop(controls, FORMAT)
        if box.is_one_point:
            loop.limits = replace(loop.limits, evaluations=1, is_open=False)
        self.trials, self._random = Trials(self.region), np.random.default_rng(loop.seed)
        self._learned: dict[str, Learned] = {}
        self._suggester: Suggester | None = None
        focus = None
        if loop.checkpoint and loop.saved:
            with loop.checkpoint.reading():
                focus = self._restore(loop.checkpoint, loop.saved)
            self._require_same_constraints(loop.checkpoint)
        self._sample = Sample(self.region, loop.seed, self.x0, focus) if self.region else None
        if not loop.saved:
            for solution in self.x0:
                self.trials.propose(Proposal(solution, box.points_of(solution)))
        self._choice.engine(0)  # compiles
        self._sobol = sobol(_STARTUP_EVALS, box.space.dim, loop.seed)
        loop.clock.start()

    def end(self) -> Stop | None:
        """Why it is over, if no point is left to try or the budget is spent."""
        if self.box.is_one_point and self.loop.left < 1:
            return Stop.MAX_EVALS
        if not (self.trials.open or self._has_untried()):
            return Stop.STALLED if self._sample and not self._sample.is_whole else Stop.EXHAUSTED
        return Stop.MAX_EVALS if self.loop.left < 1 else None

    def _has_untried(self) -> bool:
        trials = self.trials
        if self._sample:
            return self._sample.untried(trials.tried) is not None
        is_large = self.box.size > len(trials.values) + len(trials.proposals)
        return is_large or self.box.size > len(np.unique(trials.tried, axis=0))

    def propose(self, in_batch: bool = False) -> bool:
        """Adds an open proposal, if a new point is left. If it is interrupted, nothing has changed.

        One point at a time, the model may repeat a point to measure the noise. A batch never does,
        and nor does a search of integers alone.
        """
        if not self._has_untried():
            return False
        trials, random = self.trials, self._random.bit_generator.state
        made, unsettled = len(trials.proposals), len(trials.open)
        learned = {name: replace(each) for name, each in self._learned.items()}
        try:
            has_incumbent = not self.region or (trials.costs < math.inf).any()
            if has_incumbent and trials.is_modelled.sum() >= _STARTUP_EVALS:
                trials.propose(self._suggestion(in_batch or self.box.space.discrete.all().item()))
            else:
                trials.propose(self._startup())
        except BaseException:
            self._random.bit_generator.state, self._learned, self._suggester = random, learned, None
            del trials.proposals[made:], trials.open[unsettled:]
            raise
        return True

    def _startup(self) -> Proposal:
        """A new point, without the model: Sobol's next, or under constraints, the sample's."""
        box, trials = self.box, self.trials
        if self._sample and (untried := self._sample.untried(trials.tried)):
            return Proposal(*untried)
        if (place := len(trials.values) + len(trials.open)) >= len(self._sobol):
            self._sobol = sobol(2 * place, box.space.dim, self.loop.seed)
        point = box.space.spread(self._sobol[place, None])[0]
        if box.size < math.inf and (trials.tried == point).all(axis=1).any():
            observed = trials.observations(len(trials.values), trials.open)
            point = self._suggester_that(refuses_repeats=True).explore(observed, self._random)
        return Proposal(box.solution_at(point), point)

    def _suggestion(self, refuses_repeats: bool) -> Proposal:
        suggester, rows = self._suggester_that(refuses_repeats), len(self.trials.values)
        point = suggester.suggest(self.trials.observations(rows, self.trials.open), self._random)
        if self.region and not (suggester.novelty.allows(point) and self.region.holds(point)):
            return replace(self._startup(), rows=rows)
        return Proposal(self.box.solution_at(point), point, rows)

    def _suggester_that(self, refuses_repeats: bool) -> Suggester:
        if self._suggester is None:
            self._suggester = Suggester(self.box.space, self._choice, self._learned, True, True)
            first_fit = min((each.trials for each in self._learned.values()), default=math.inf)
            self._suggester.earlier = self.trials.earlier_observations(first_fit)
            if self._sample:
                self._suggester.maximiser = FeasibleMaximiser(self.region, self._sample)
        self._suggester.novelty.refuses_repeats = refuses_repeats
        return self._suggester

    def record(
        self, solution: Floats, value: float, proposal: Proposal | None, stderr: float = math.nan
    ) -> Done:
        """Takes in one result, for the loop to count."""
        self.trials.add(solution, value, stderr, proposal)
        return Done(1, 1, float(self.trials.costs.min()))

    def next_step(self) -> Step | Stop:
        loop = self.loop
        loop.halt_if_satisfied()
        if stop := self.end():
            return stop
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
        solution, tally, seconds = self._best()[0], self.loop.tally, self.loop.clock.seconds
        value, count = tally.value, tally.evaluations
        return Progress(solution=solution, value=value, evaluations=count, seconds=seconds)

    def _best(self) -> tuple[Floats, float]:
        """The solution and its violation."""
        trials, sample, found = self.trials, self._sample, []
        if len(trials.values):
            found.append((trials.solutions[row := trials.best()], trials.violations[row]))
        if sample and not len(sample.points):
            found.append((sample.closest, sample.least_violation))
        solution, violation = min(found, key=lambda each: each[1])
        return solution.copy(), float(violation)

    def result(self, stop: Stop) -> Result:
        """There must have been an evaluation, or no feasible point to make one at."""
        outcome, (solution, violation) = self.loop.outcome(stop), self._best()
        if stop is Stop.MAX_EVALS and len(self.x0) > len(self.trials.values):
            outcome["notes"] += (f"The budget did not cover the {len(self.x0):,} points of x0.",)
        if violation:
            outcome["notes"] += (NONE_MET,)
        elif outcome["value"] == math.inf:
            where = "feasible point" if self.region else "point"
            outcome["notes"] += (f"The objective was NaN or infinite at every {where} tried.",)
        if stop is Stop.STALLED and not violation:
            outcome["notes"] += (_NO_OTHER,)
        if not outcome["evaluations"]:
            del outcome["history"]
        outcome |= {"violation": violation, "_readings": self._readings()}
        return Result(solution=solution, backend=self._choice.name, **outcome)

    def _readings(self) -> Record:
        trials = self.trials
        return {
            "solutions": trials.solutions,
            "rows": np.flatnonzero(trials.is_modelled),
            "observed": trials.observations(len(trials.values), [])._asdict(),
        }

    def __getstate__(self) -> dict[str, Any]:
        """A copy rebuilds the model, as a resumed search does."""
        return vars(self) | {"_suggester": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from before constraints lacks them."""
        vars(self).update({"region": Region(state["box"], None), "_sample": None} | state)

    def _problem(self) -> Record:
        box = self.box
        return {
            "integrality": np.flatnonzero(box.is_integer).tolist(),
            "scales": np.flatnonzero(box.is_log).tolist(),
            "bounds": np.column_stack([box.least, box.most]).tolist(),
            "constraints": self.region.digest,
            "x0": self.x0.tolist(),
        }

    def state(self) -> Record | None:
        if self.objective and not self.loop.tally.evaluations:
            return None  # so that `args` which made the first call raise can be corrected
        return {
            **self._problem(),
            "focus": np.array([self.box.origin, self.box.widths]) if self.region else None,
            "random": self._random.bit_generator.state,
            "learned": {name: each.stored() for name, each in self._learned.items()},
            **self.trials.state(),
        }

    def _restore(self, checkpoint: Checkpoint, saved: Record) -> Floats | None:
        """Returns the box's focus, if there are constraints."""
        if not len(self.x0):  # it need not be given again
            self.x0 = np.array(saved["x0"], np.float64)
        checkpoint.require_same(saved, self._problem())
        self.x0 = self.x0.reshape(-1, len(self.box.least))
        self.trials.restore(saved)
        if not np.array_equal(saved["history"][:, 1], np.minimum.accumulate(self.trials.costs)):
            raise ValueError("its history is not that of its results")
        self._random.bit_generator.state = saved["random"]
        self._learned = {name: Learned.of(each) for name, each in saved["learned"].items()}
        for each in self._learned.values():
            checks.stored_counts("fits", [each.trials], 1, len(self.trials.values) + 1)
            is_sound = each.logs.shape == (self.box.space.dim + 2,) and each.knee > 0
            if not (is_sound and (abs(each.logs) < 2 * -prior.LOWEST_LOG).all()):
                raise ValueError("its hyperparameters are out of range")
        if not self.region:
            return None
        focus = np.asarray(saved["focus"], np.float64).reshape(2, self.box.space.dim)
        if not ((focus >= 0).all() and (focus <= 1).all() and focus[1].all()):
            raise ValueError("its focus is out of range")
        return focus

    def _require_same_constraints(self, checkpoint: Checkpoint) -> None:
        """A change to their functions shows if it moves a saved point in or out."""
        trials = self.trials
        chosen = [each for each in trials.proposals[len(self.x0) :] if not each.settled_at]
        has_moved = (self.region.violations(trials.solutions) == 0) != (trials.violations == 0)
        if has_moved.any() or self.region.violations(trials.solutions_of(chosen)).any():
            raise checkpoint.mismatch("constraints")
