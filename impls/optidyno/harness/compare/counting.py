"""The counted objective that holds a contender to its budget, and the score of its answer."""

import itertools
import math
import numbers
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.workload import Run

Bounds = Sequence[tuple[float, float]]

OVERRAN = "it asked for more than the budget, and was stopped"
_ROUNDING = 1e-12  # of the box's width; scaling a point to the box can carry it this far out
_CLAIM_TOLERANCE = 1e-6


class Stop(BaseException):
    """Ends a contender's run. It is no `Exception`, so that a contender will not swallow it."""


class BadAnswer(Exception):
    """What a contender gave cannot be scored. The message is its row's."""


@dataclass(frozen=True)
class Box:
    """A function to minimise between bounds."""

    func: Callable[[Any], Any]
    """Takes one point, or a row for each of several."""
    bounds: Bounds
    target: float = -math.inf
    """No better score can be had below this, so the run ends there."""
    residuals: Callable[[Any], Any] | None = None


def _is_array(given: Any) -> bool:
    return isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0


class Answer(NamedTuple):
    """What a contender returned, in whichever of the usual shapes."""

    x: Any = None
    value: Any = None
    evaluations: Any = None

    @staticmethod
    def of(given: Any) -> "Answer":
        if isinstance(given, tuple | list) and len(given) >= 2 and not hasattr(given, "x"):
            for x, value in (given[:2], given[1::-1]):
                if _is_array(x) and (isinstance(given, tuple) or not _is_array(value)):
                    return Answer(x, value)
        if isinstance(given, numbers.Real):
            return Answer(None, given)

        def field(*names: str) -> Any:
            get = given.get if isinstance(given, Mapping) else lambda n: getattr(given, n, None)
            return next((each for each in map(get, names) if each is not None), None)

        x = field("x", "solution", "best_x", "xbest")
        return Answer(
            given if x is None else x, field("fun", "value"), field("nfev", "evaluations")
        )

    def point(self, dim: int) -> Any:
        try:
            return np.array(self.x, float).reshape(dim)
        except (TypeError, ValueError):
            raise BadAnswer(f"it returned {self.x!r:.60}, not a point of {dim} numbers") from None


class Fitted(NamedTuple):
    """One curve's parameters, and their standard errors."""

    x: Any
    stderr: Any


class Counted:
    """The objective as a contender sees it. It takes one point, or a row for each of several.

    It also has the box and the budget, for a contender that takes a whole problem as one argument.
    """

    def __init__(self, box: Box, budget: float) -> None:
        self.__name__, self._box, self._budget = "objective", box, budget
        self.bounds, self.dim, self.max_evals = list(box.bounds), len(box.bounds), budget
        self.lower, self.upper = np.array(box.bounds, float).T
        margin = _ROUNDING * (self.upper - self.lower)
        self._lower, self._upper = self.lower - margin, self.upper + margin
        self.func, self.budget = self.__call__, budget
        self.count, self.best = 0, math.inf
        self.notes: set[str] = set()
        self.seconds, self.objective_seconds = 0.0, 0.0
        """In here altogether, and in the objective itself."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> Any:
        raise BadAnswer("the objective cannot go to another process, where it would not be counted")

    @property
    def is_over(self) -> bool:
        return self.count >= self._budget or self.best <= self._box.target

    def holds(self, points: Any) -> Any:
        """Whether each is in the box."""
        return ((self._lower <= points) & (points <= self._upper)).all(-1)

    def __call__(self, x: Any) -> Any:
        began, points = time.perf_counter(), np.asarray(x, float)
        if points.ndim not in (1, 2) or points.shape[-1] != len(self._lower):
            wanted = f"a point of {len(self._lower)} numbers, or a row for each of several"
            raise BadAnswer(f"the objective takes {wanted}, not the shape {points.shape}")
        if self.is_over:
            self._stop()
        is_one = points.ndim == 1
        allowed = points if is_one else points[: int(min(self._budget - self.count, len(points)))]
        started = time.perf_counter()
        costs = self._box.func(allowed)
        self.objective_seconds += time.perf_counter() - started
        self.count += 1 if is_one else len(allowed)
        inside = self.holds(allowed)
        if not (inside if is_one else inside.all()):
            self.notes.add("it evaluated points outside the box, which cannot be its answer")
        if not is_one:
            self.best = float(np.fmin.reduce(costs[inside], initial=self.best))
        elif inside and isinstance(costs, float) and costs < self.best:
            self.best = float(costs)
        if len(allowed) < len(points):
            self._stop()
        self.seconds += time.perf_counter() - began
        return costs

    def residuals(self, x: Any) -> Any:
        """Those whose squares the objective sums. A call is one evaluation."""
        assert self._box.residuals
        self(x)
        return self._box.residuals(x)

    def _stop(self) -> None:
        if self.best > self._box.target:
            self.notes.add(OVERRAN)
        raise Stop


def search(contender: Contender, box: Box, budget: float, seed: int, **more: Any) -> Run:
    """Run a contender within a budget, and give the runner's own figures for it.

    "value" is that of the point returned; or where there is none, the best that was evaluated.
    """
    counted, answer, began = Counted(box, budget), Answer(), time.perf_counter()
    np.random.seed(seed)  # for a contender that takes no seed
    for start in itertools.count():
        left, answer = budget - counted.count, Answer()
        offered = {"func": counted, "residuals": counted.residuals, "bounds": list(box.bounds)}
        try:
            given = contender(
                **offered, max_evals=left, seed=seed + 1000 * start, device="cpu", **more
            )
        except (Stop, Exception):  # a library in C++ may pass `Stop` on as an error of its own
            if not (OVERRAN in counted.notes or counted.best <= box.target):
                raise
            break
        if not contender.restarts:
            answer = Answer.of(given)
        if not contender.restarts or counted.is_over or counted.count == budget - left:
            break
    whole = time.perf_counter() - began
    if isinstance(answer.evaluations, int | np.integer) and answer.evaluations != counted.count:
        counted.notes.add("the number of evaluations that it claims is not the runner's count")
    return {
        "value": _score(answer, counted, box) if more.get("objectives", 1) == 1 else None,
        "evaluations": counted.count,
        "seconds": whole - counted.seconds + counted.objective_seconds,  # counting is not its cost
        "objective_seconds": counted.objective_seconds,
        "notes": sorted(counted.notes - ({OVERRAN} if contender.restarts else set())),
    }


def _score(answer: Answer, counted: Counted, box: Box) -> float:
    value = counted.best
    if answer.x is None and not counted.count:
        raise BadAnswer("it neither called the objective nor returned a point")
    if counted.count and not (answer.x is None or _is_array(answer.x)):
        counted.notes.add("no point was found in what it returned, so its best evaluation counts")
    elif answer.x is not None:
        if counted.holds(point := answer.point(len(box.bounds))):
            value = float(box.func(point))
        elif counted.best < math.inf:
            counted.notes.add("its answer is outside the box, so its best point inside counts")
        else:
            raise BadAnswer("its answer is outside the box, and it evaluated no point inside")
    is_claimed = isinstance(answer.value, numbers.Real)
    if is_claimed and not np.isclose(answer.value, value, _CLAIM_TOLERANCE, equal_nan=True):
        counted.notes.add("the value that it claims is not its answer's; the runner's counts")
    return math.inf if math.isnan(value) else value
