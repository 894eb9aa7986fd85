"""A Python function as the objective."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.workers import Portable, processes
from optidyno.nemo.history import FAILED, TIMEOUT, WRONG, Broken, Measurement
from optidyno.nemo.objectives import Measure, Objective
from optidyno.nemo.objectives.time_limit import Overdue, time_limit
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config
from optidyno.nemo.workers import Serial, Workers
from optidyno.nemo.workers.executors import Submitted
from optidyno.nemo.workers.processes import Pool, Processes


class WrongOutput(Exception):
    """Raise it from an objective whose configuration ran, but computed the wrong thing."""


def as_number(value: Any) -> float | None:
    """None for a text, or anything else that is not a number."""
    try:
        return None if isinstance(value, str | bytes) else float(value)
    except OverflowError:
        return math.inf
    except (TypeError, ValueError, RuntimeError):
        return None


def measurement_of(
    returned: Any, wanted: Sequence[str], demand: str = "the objective must give"
) -> Measurement:
    """Entries that are not numbers are dropped. One ranked metric may be a bare number."""
    if not isinstance(returned, Mapping):
        if len(wanted) > 1 or as_number(returned) is None:
            raise ObjectiveError(
                f"{demand} a dict with {', '.join(map(repr, wanted))}, not {returned!r:.80}"
            )
        returned = {wanted[0]: returned}
    numbers = {str(name): as_number(value) for name, value in returned.items()}
    metrics = {name: n for name, n in numbers.items() if n is not None and math.isfinite(n)}
    for name in wanted:
        if name in returned and name not in metrics:
            return Measurement.of_failure(FAILED, f"{name} was {returned[name]!r:.80}")
    return Measurement(metrics)


def failure_of(error: BaseException) -> Measurement:
    """The measurement that ended with that exception."""
    if isinstance(error, WrongOutput):
        return Measurement.of_failure(WRONG, str(error))
    if isinstance(error, TimeoutError):
        return Measurement.of_failure(TIMEOUT, str(error) or "it took too long")
    return Measurement.of_failure(FAILED, f"{type(error).__name__}: {error}")


class Function(Objective):
    """Calls a function, in this process or on workers. Its exceptions are failed measurements."""

    is_noisy = None
    executor_remedy = None

    def __init__(self, function: Callable[[Config], Any]) -> None:
        if not callable(function):
            raise InvalidInput(
                f"objective must be a function, Kernel, Command or Table, not {function!r:.80}"
            )
        self._function = function

    @contextmanager
    def open(self, space: Space, wanted: Sequence[str], timeout: float | None) -> Iterator[Measure]:
        yield partial(self._measure, wanted, timeout)

    @contextmanager
    def open_workers(
        self, space: Space, wanted: Sequence[str], timeout: float | None, workers: Any
    ) -> Iterator[Workers]:
        with self.open(space, wanted, timeout) as measure:
            if workers is None:
                yield Serial(measure)
                return
            pool: Pool
            if isinstance(workers, int):
                portable = Portable(measure, "the objective")
                pool = Processes(portable, workers, timeout, partial(processes, 1, among=workers))
            else:
                pool = Submitted(measure, workers, timeout)
            with closing(pool):
                yield pool

    def _measure(self, wanted: Sequence[str], timeout: float | None, config: Config) -> Measurement:
        try:
            with time_limit(timeout, self):
                returned = self._function(config)
        except Overdue as overdue:
            if timeout is None or overdue.args[0] is not self:  # another tuning is running this one
                raise
            return Measurement.of_timeout(timeout)
        except Broken:
            raise
        except Exception as error:
            return failure_of(error)
        if returned is None:
            return Measurement.of_failure(FAILED, "it returned None")
        return measurement_of(returned, wanted)
