"""The metrics of a GPU kernel, whether it is a `Kernel` or one of Triton's."""

from collections.abc import Sequence

from optidyno import meter
from optidyno.core.errors import BackendUnavailable, InvalidInput
from optidyno.nemo.history import FAILED, Measurement

UNITS = {"time": "s", "power": "W", "energy": "J"}


def require_known(wanted: Sequence[str]) -> None:
    """Refuses any that a kernel does not have."""
    if unknown := [name for name in wanted if name not in UNITS]:
        raise InvalidInput(f"a kernel's metrics are {', '.join(UNITS)}, not {unknown[0]!r}")


def are_metered(wanted: Sequence[str]) -> bool:
    """Whether power or energy is among them."""
    return set(wanted) != {"time"}


def require_meter(wanted: Sequence[str], gpu: int | None) -> None:
    """If they need one. `gpu` is None in Triton's interpreter."""
    if not are_metered(wanted):
        return
    if reason := "no GPU is in use" if gpu is None else meter.why_no_energy("gpu", gpu=gpu):
        raise BackendUnavailable(f"cannot measure the GPU's power: {reason}")


def with_energy(seconds: float, reading: meter.Reading) -> Measurement:
    """Of a launch that takes that long, from a reading of many in a row."""
    if reading.gpu.joules is None:
        return Measurement.of_failure(FAILED, f"no energy was read: {reading.gpu.why_not}")
    watts = reading.gpu.joules / reading.seconds
    return Measurement({"time": seconds, "power": watts, "energy": watts * seconds})
