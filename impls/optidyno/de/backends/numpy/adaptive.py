"""The reference for the adaptive methods. It defines what the other backends must do."""

import copy
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.objective import Objective
from optidyno.core import rng
from optidyno.de.backends.choices import FIRST_CROSSOVER_DRAW, below
from optidyno.de.backends.contract import TO_THE_END, Engine, Epochs, Members, MustStop
from optidyno.de.job import AdaptiveJob, Costs, Problems
from optidyno.de.methods import rules
from optidyno.de.methods.rules import ONE, QUANTILES

Integers = NDArray[np.int64]

_TEN_BIT_SHIFTS = 10 * np.arange(1 + rules.TRIES)


class NumpyEngine(Engine):
    _members: Members

    def __init__(
        self,
        job: AdaptiveJob,
        caller_of: Callable[[Objective], Costs] = lambda each: each.costs,
        rank: Costs | None = None,
    ) -> None:
        """`caller_of` stands in for the job's `call` where the data vary, and `rank` for it
        and the constraints."""
        self._caller_of, self._rank = caller_of, rank
        job.objective.require_python()
        job.check_host_memory(copies=12)
        self.job, self._problem, self._call = job, job.problem, job.call
        self._draws = np.arange(FIRST_CROSSOVER_DRAW + (job.dim + 3) // 4)

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        return self._rank(points) if self._rank else self._problem.ranked(points, self._call)

    @property
    def latest(self) -> Members | None:
        return getattr(self, "_members", None)

    def members(self, count: int) -> Members:
        return self._members

    def restore(self, members: Members) -> None:
        self._members = members

    def advance(self, epoch: Epochs, generations: int) -> NDArray[Any]:
        (state,) = epoch
        for _ in range(generations):
            if state["ending"] != rules.RUNNING:
                break
            generation_key = rng.draw(state["key"], epoch["generation"])
            keys = rng.draw(generation_key, np.arange(state["size"]))[:, None]
            members = (
                self._challenge(state, keys) if state["generation"] else self._start(state, keys)
            )
            self._close(state, members)
        return np.array(self._members.points[0])

    def finish(self, epochs: Epochs, problems: Problems, must_stop: MustStop) -> NDArray[Any]:
        engines = (self.of_problem(problems[place]) for place in range(len(epochs)))
        return np.array(
            [own.advance(epochs[n : n + 1], TO_THE_END) for n, own in enumerate(engines)]
        )

    def of_problem(self, one: Problems) -> "NumpyEngine":
        own = copy.copy(self)
        own.job = self.job.of_problem(one)
        own._problem = own.job.problem
        if one.data:
            own._call = self._caller_of(own._problem.plain)
        return own

    def _start(self, epoch: Any, keys: Integers) -> Members:
        points = self.job.starting_points(keys, epoch["x0_count"])
        return Members(points, points, self.costs(points))

    def _challenge(self, epoch: Any, keys: Integers) -> Members:
        points, archive, costs = self._members
        words = rng.draw(keys, self._draws)
        scales, rates = self._controls(epoch, words)
        with np.errstate(over="ignore", invalid="ignore"):  # the repair deals with both
            trials = self._trials(epoch, words, scales, rates)
        trial_costs = self.costs(trials)
        gains = trial_costs < costs
        taught = gains[: len(gains) - self._recentres(epoch)].nonzero()
        with np.errstate(over="ignore"):
            amounts = np.subtract(costs[taught], trial_costs[taught], dtype=np.float64)
        self._learn(epoch, np.minimum(amounts, rules.LARGEST_GAIN), scales[taught], rates[taught])
        return Members(
            np.where((trial_costs <= costs)[:, None], trials, points),
            np.where(gains[:, None], points, archive),
            np.minimum(trial_costs, costs),
        )

    def _recentres(self, epoch: Any) -> int:
        return int(self.job.method.recentres and epoch["size"] >= rules.FEWEST_TO_RECENTRE)

    def _controls(self, epoch: Any, words: Integers) -> tuple[Integers, Integers]:
        memory = below(words[:, 0] >> 32, self.job.method.memories)
        noise, picks = rules.noise(), (words[:, 3, None] >> _TEN_BIT_SHIFTS) & (QUANTILES - 1)
        rates = np.minimum(np.maximum(epoch["rates"][memory] + noise[picks[:, 0]], 0), ONE)
        usual = epoch["scales"][memory]
        tries = usual[:, None] + noise[QUANTILES + picks[:, 1:]]
        first = tries[np.arange(len(tries)), (tries > 0).argmax(axis=1)]
        scales = np.minimum(np.where(first > 0, first, usual), ONE)
        if self.job.method.is_jso:
            percent = _percent(epoch)
            rates = np.maximum(rates, ONE * (7 if percent < 25 else 6 if percent < 50 else 0) // 10)
            scales = np.minimum(scales, ONE * (7 if percent < 60 else 10) // 10)
        return scales, rates

    def _trials(
        self, epoch: Any, words: Integers, scales: Integers, rates: Integers
    ) -> NDArray[Any]:
        """current-to-pbest/1/bin: x + pull (guide − x) + F (a − b), where b may be archived."""
        job, (points, archive, _), size = self.job, self._members, int(epoch["size"])
        elite, pulls, pools = (11 * size + 50) // 100, scales.copy(), np.full(size, 2 * size)
        if job.method.is_jso:
            percent = _percent(epoch)
            elite = size * (200 - percent) // 800
            pulls = scales * (7 if percent < 20 else 8 if percent < 40 else 12) // 10
        guides = points[below(words[:, 1], max(elite, 2))]
        if self._recentres(epoch):
            guides[-1], pulls[-1], rates[-1], pools[-1] = self._members.centre(), ONE, ONE, size

        own = np.arange(size)
        a, b = below(words[:, 1] >> 32, size - 1), below(words[:, 2], pools - 2)
        b += b >= a
        differences = points[a + (a >= own)] - np.concatenate([points, archive])[b + (b >= own)]
        pull, scale = ((each / ONE).astype(job.dtype)[:, None] for each in (pulls, scales))
        mutants = points + pull * (guides - points) + scale * differences

        lower, upper = job.objective.lower, job.objective.upper
        if not ((mutants >= lower) & (mutants <= upper)).all():  # halfway from the parent instead
            mutants = np.where(mutants >= lower, mutants, lower + (points / 2 - lower / 2))
            mutants = np.where(mutants <= upper, mutants, upper + (points / 2 - upper / 2))
        crosses = words[:, FIRST_CROSSOVER_DRAW:].view(np.uint16)[:, : job.dim] < rates[:, None]
        crosses[own, below(words[:, 0], job.dim)] = True
        return np.where(crosses, mutants, points)

    def _learn(self, epoch: Any, gains: NDArray[Any], scales: Integers, rates: Integers) -> None:
        """The next memory takes the Lehmer means of what succeeded, weighted by the gains."""
        if not len(gains):
            return
        method, memory = self.job.method, epoch["memory"]
        weights = (gains / gains.max() * rules.WEIGHT_STEPS).astype(np.int64) + 1
        for kept, used in ((epoch["scales"], scales), (epoch["rates"], rates)):
            mean = weights @ (used * used) // max(weights @ used, 1)
            kept[memory] = (kept[memory] + mean) // 2 if method.is_jso else mean
        epoch["memory"] = (memory + 1) % (method.memories - method.is_jso)

    def _close(self, epoch: Any, members: Members) -> None:
        """Ranks the members, drops the worst, and sees whether the epoch is over."""
        spent, allowance = int(epoch["evaluations"] + epoch["size"]), int(epoch["allowance"])
        size = rules.size_after(spent, int(epoch["first_size"]), allowance)
        order = members.costs.argsort(kind="stable")[:size]
        self._members = members = Members(*(each[order] for each in members))
        best, worst = float(members.costs[0]), float(members.costs[-1])
        if not epoch["generation"]:
            epoch["first_best"], epoch["first_worst"] = best, worst
        epoch["evaluations"], epoch["size"], epoch["best"] = spent, size, best
        epoch["generation"] += 1

        epsilon = float(np.finfo(self.job.dtype).eps)
        # Equal costs from the very start are a plateau, which may hide something.
        costs_agree = worst - best <= 8 * epsilon * abs(best) and worst < epoch["first_worst"]
        is_due = epoch["generation"] % rules.GATHERING_PERIOD == 0
        if self.job.target is not None and best <= self.job.target:
            epoch["ending"] = rules.ON_TARGET
        elif costs_agree or (is_due and self._has_gathered(epsilon)):
            epoch["ending"] = rules.CONVERGED
        elif spent + size > allowance or (best == np.inf and spent >= self.job.most_not_finite):
            epoch["ending"] = rules.SPENT

    def _has_gathered(self, epsilon: float) -> bool:
        box, halves = self.job.objective, self._members.points.astype(np.float64) / 2
        width = box.upper.astype(np.float64) / 2 - box.lower.astype(np.float64) / 2
        reach = 4 * epsilon * np.maximum(np.abs(halves[0]), np.minimum(width, 1.0))
        return bool((np.abs(halves - halves[0]) <= reach).all())


def _percent(epoch: Any) -> int:
    return int(100 * epoch["evaluations"] // epoch["allowance"])


def start_adaptive(name: str, job: AdaptiveJob) -> nullcontext[Engine]:
    return nullcontext(NumpyEngine(job))
