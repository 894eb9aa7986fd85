"""The things that can be tuned."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from optidyno.nemo.history import Measurement
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config

Measure = Callable[[Config], Measurement]
"""A configuration's own failure is returned. Only what no other would escape is raised."""


class Objective(ABC):
    is_noisy: bool | None = True
    """None if that is not known."""
    identity: str | None = None
    """Kept in the log, so that one objective never resumes from another's."""

    def space_from(self, given: Any, restrictions: Any) -> Space:
        return Space(given, restrictions)

    @abstractmethod
    def open(
        self, space: Space, wanted: Sequence[str], timeout: float | None
    ) -> AbstractContextManager[Measure]:
        """For one run. `wanted` are the ranked metrics."""
