"""The things that can be tuned."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any, Self

from optidyno.core.errors import InvalidInput
from optidyno.nemo.history import Broken as Broken
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.workers import Measure as Measure
from optidyno.nemo.workers import Serial, Workers
from optidyno.nemo.workers.builds import Builds
from optidyno.nemo.workers.builds import Staged as Staged


def require_cpu(what: str, device: str | None) -> None:
    """Refuses a GPU for anything but a kernel."""
    if device not in (None, "cpu"):
        raise InvalidInput(
            f"device {device!r} does not apply to {what}: the tuner's search runs on the CPU, "
            "and only a Kernel is run on a GPU by it; leave device out"
        )


class Objective(ABC):
    """Turns configurations into measurements."""

    is_noisy: bool | None = True
    """Whether repeated measurements differ, or None if that is not known."""
    units: Mapping[str, str] = {}
    """Of the metrics whose unit is certain."""
    identity: str | None = None
    """Kept in the log, so that one objective never resumes from another's."""
    executor_remedy: str | None = "it is measured here"
    """Ends the message that refuses an executor as its workers. None if it takes one."""

    def on(self, device: str | None) -> Self:
        """The objective, as it is measured on the `device` of a run."""
        require_cpu(f"a {type(self).__name__.lower()}", device)
        return self

    def check_workers(self, workers: Any) -> None:
        """Refuses an executor, unless it takes one."""
        if self.executor_remedy and not isinstance(workers, int | None):
            raise InvalidInput(
                f"a {type(self).__name__}'s workers must be a number; {self.executor_remedy}"
            )

    def is_noisy_in(self, wanted: Sequence[str]) -> bool | None:
        """Whether any of those metrics varies from one measurement to the next."""
        return self.is_noisy

    def space_from(self, given: Any, restrictions: Any) -> Space:
        """The space to search, from the user's arguments."""
        return Space(given, restrictions)

    @abstractmethod
    def open(
        self, space: Space, wanted: Sequence[str], timeout: float | None
    ) -> AbstractContextManager[Measure]:
        """For one run. `wanted` are the ranked metrics."""

    @contextmanager
    def open_workers(
        self, space: Space, wanted: Sequence[str], timeout: float | None, workers: Any
    ) -> Iterator[Workers]:
        """As `open`, with `workers` as None, a number above 1, or an executor that it takes."""
        with self.open(space, wanted, timeout) as measure:
            if workers is None or not isinstance(measure, Staged):
                yield Serial(measure)
            else:
                with closing(Builds(measure, workers)) as builds:
                    yield builds
