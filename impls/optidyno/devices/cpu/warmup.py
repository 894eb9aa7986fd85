"""When to change from slower code to a Numba kernel that gives the same numbers.

The kernel is opened once the time lost without it is as much as opening it would take, so a run
takes at most about twice as long as it would have with hindsight. This imports no compiler.
"""

import sys
from functools import cached_property
from pathlib import Path

import numpy as np

from optidyno.devices import cache

_PACKAGE = Path(__file__).parents[2]
_IN_EVERY_KERNEL = "devices/cpu/*.py", "core/rng.py"
_BUILT = b"built"
_IMPORT_SECONDS = 0.3  # Numba's own share of loading a first kernel
_SAVED_EVERY = 0.25  # seconds lost
_FORECAST_MARGIN = 1.5


class Warmup:
    """One kernel's account of lost time, shared by all the runs of a process.

    Time lost by earlier processes counts towards a build too, since that serves all later ones.
    """

    def __init__(self, *sources: str, load: float, build: float, variant: str = "") -> None:
        """`sources` are glob patterns in the package, for the files that the kernel is made from.

        `load` and `build` are rough seconds, from the cache and from source, with Numba's import.
        """
        self._sources, self._variant, self._load, self._build = sources, variant, load, build
        self._lost, self._saved = 0.0, load  # so much would be lost to loading it anyway
        self.is_open = False

    def lose(self, seconds: float) -> None:
        """Counts time that the kernel would have saved: CPU time, which load does not stretch."""
        self._lost += seconds
        if self._lost < self._saved + _SAVED_EVERY or self._earlier is None:
            return
        if (stored := self._read()) is not None:  # or another process has just built it
            cache.save(self._key, repr(stored + self._lost - self._saved).encode())
        self._saved = self._lost

    def is_due(self, ahead: float = 0.0) -> bool:
        """Whether to open the kernel now. `ahead` is a forecast of the time yet to be lost."""
        if self.is_open:
            return True
        at_stake = max(self._lost, ahead / _FORECAST_MARGIN)
        if at_stake < self._load - _IMPORT_SECONDS * ("numba" in sys.modules):
            return False
        return self._earlier is None or self._earlier + at_stake >= self._build

    def note_open(self) -> None:
        """Call it once the kernel has been loaded or built, whatever the reason."""
        if not self.is_open:
            self.is_open = True
            if self._read() is not None:
                cache.save(self._key, _BUILT)

    @cached_property
    def _key(self) -> str:
        patterns = *_IN_EVERY_KERNEL, *self._sources
        files = sorted(file for each in patterns for file in _PACKAGE.glob(each))
        versions = sys.version, np.__version__, self._variant
        return cache.key_of("warmup", versions, *(file.read_bytes() for file in files))

    @cached_property
    def _earlier(self) -> float | None:
        """What was stored before this process added to it."""
        return self._read()

    def _read(self) -> float | None:
        """The seconds lost by all processes so far, or None if one has built the kernel."""
        content = cache.load(self._key)
        return None if content == _BUILT else float(content or 0)
