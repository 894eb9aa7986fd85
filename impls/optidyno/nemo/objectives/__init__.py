"""The things that can be tuned."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager
from typing import Any, Self

from optidyno.core.errors import InvalidInput
from optidyno.nemo.history import Measurement
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config

Measure = Callable[[Config], Measurement]
"""A configuration's own failure is returned. Only what no other would escape is raised."""


class Staged(ABC):
    """A `Measure` with a build, which can run ahead of it on one of the run's `workers`."""

    builds_while_measuring = True
    """False if a build would disturb a measurement, as it does one that is timed on the CPU."""

    @abstractmethod
    def build(self, config: Config, threads: Executor) -> Future[Any]:
        """Starts the build. It is called on the tuner's thread, and the future's outcome is not
        looked at: a build's failure is given when its configuration is measured."""

    @abstractmethod
    def __call__(self, config: Config) -> Measurement:
        """On the tuner's thread, one at a time. It builds the configuration if that is not done."""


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
    """None if that is not known."""
    identity: str | None = None
    """Kept in the log, so that one objective never resumes from another's."""

    def on(self, device: str | None) -> Self:
        """The objective, as it is measured on the `device` of a run."""
        require_cpu(f"a {type(self).__name__.lower()}", device)
        return self

    def space_from(self, given: Any, restrictions: Any) -> Space:
        """The space to search, from the user's arguments."""
        return Space(given, restrictions)

    @abstractmethod
    def open(
        self, space: Space, wanted: Sequence[str], timeout: float | None
    ) -> AbstractContextManager[Measure]:
        """For one run. `wanted` are the ranked metrics."""
