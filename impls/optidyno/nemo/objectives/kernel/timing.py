"""Checks and measures one compiled kernel after another, on the GPU."""

import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno import meter
from optidyno.devices.cuda import driver
from optidyno.devices.cuda.runtime import Runtime
from optidyno.nemo.history import FAILED, WRONG, Measurement
from optidyno.nemo.objectives.kernel.metrics import with_energy

_BATCH_SECONDS = 0.01  # against which a wait for the GPU costs little
_MOST_IN_A_BATCH, _BATCHES = 1000, 5


class Argument(NamedTuple):
    """One of a kernel's arguments, with what it must hold afterwards if it is an output."""

    value: Any
    """A NumPy scalar, or an array's contents before the launch."""
    expected: NDArray[Any] | None = None

    @property
    def is_scalar(self) -> bool:
        return isinstance(self.value, np.generic)


class Setup(NamedTuple):
    """What is the same for every configuration."""

    runtime: str
    device: int
    arguments: list[Argument]
    rtol: float
    atol: float
    is_metered: bool


class Variant(NamedTuple):
    """One configuration's compiled kernel, and the shape of its launch."""

    cubin: bytes
    name: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int


def mismatch(found: NDArray[Any], expected: NDArray[Any], rtol: float, atol: float) -> str | None:
    """How an output differs from the expected, or None if it does not."""
    if found.dtype.kind in "biu":
        is_wrong = found != expected
    else:
        is_wrong = ~np.isclose(found, expected, rtol, atol, equal_nan=True)
    if not is_wrong.any():
        return None
    first = np.unravel_index(is_wrong.argmax(), found.shape)
    return (
        f"{is_wrong.sum():,} of {found.size:,} elements are wrong; at {[int(n) for n in first]} "
        f"it has {found[first]} for {expected[first]}"
    )


class Timer:
    """Holds the arguments on the GPU."""

    def __init__(self, setup: Setup, runtime: Runtime) -> None:
        self._setup, self._runtime = setup, runtime
        self._codes, self._values = [], []
        for each in setup.arguments:
            if each.is_scalar:  # passed by its bits, so that any type will do
                bits = each.value.view(f"u{each.value.itemsize}")
                self._codes.append({1: "B", 2: "H", 4: "I", 8: "Q"}[bits.itemsize])
                self._values.append(int(bits))
            else:
                self._codes.append("Q")
                self._values.append(runtime.allocate(each.value.nbytes))

    def measure(self, variant: Variant) -> Measurement:
        """Launches it once to check its outputs, and then times it."""
        setup, runtime = self._setup, self._runtime
        sizes = [each.value.itemsize if each.is_scalar else 8 for each in setup.arguments]
        if (taken := driver.parameter_sizes(variant.cubin, variant.name)) not in (None, sizes):
            trouble = f"the kernel takes arguments of {taken} bytes, and was given {sizes}"
            return Measurement.of_failure(FAILED, trouble)
        shape = variant.grid, variant.block, variant.shared_bytes
        launch = partial(
            runtime.kernel(variant.cubin, variant.name, self._codes, *shape), *self._values
        )
        # The inputs too, in case an earlier configuration wrote where it should not have.
        for each, address in zip(setup.arguments, self._values, strict=True):
            if not each.is_scalar:
                runtime.overwrite(address, each.value)
        self._seconds_each(launch, 1)
        for place, (value, expected) in enumerate(setup.arguments):
            if expected is not None:
                found = runtime.download(self._values[place], value.size, value.dtype)
                if wrong := mismatch(found.reshape(value.shape), expected, setup.rtol, setup.atol):
                    return Measurement.of_failure(WRONG, f"in argument {place}, {wrong}")
        return self._timed(launch)

    def _seconds_each(self, launch: Callable[[], None], count: int) -> float:
        started = time.perf_counter()
        for _ in range(count):
            launch()
        driver.synchronise(self._setup.device)
        return (time.perf_counter() - started) / count

    def _timed(self, launch: Callable[[], None]) -> Measurement:
        count = 1
        for _ in range(2):  # a lone launch's time is mostly the wait
            count = math.ceil(_BATCH_SECONDS / self._seconds_each(launch, count))
            count = min(count, _MOST_IN_A_BATCH)
        batch = partial(self._seconds_each, launch, count)
        if not self._setup.is_metered:
            return Measurement({"time": statistics.median(batch() for _ in range(_BATCHES))})
        times: list[float] = []
        options: dict[str, Any] = {"seconds": 0, "gpu": self._setup.device, "idle": False}
        reading = meter.measure(lambda: times.append(batch()), **options)
        return with_energy(statistics.median(times), reading)
