"""The time and energy that a measurement returns."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Energy:
    """One device's whole draw, other programs' share included. Absent figures are None."""

    joules: float | None = None
    """The energy used."""
    idle_watts: float | None = None
    """The draw just before the work began. It is not subtracted from `joules`."""
    why_not: str | None = None
    """Why `joules` is None."""
    is_sampled: bool = False
    """Whether `joules` is an integral of power readings, since the device has no energy counter."""

    def __str__(self) -> str:
        if self.joules is None:
            return f"unavailable: {self.why_not}"
        idle = "" if self.idle_watts is None else f" (idle {self.idle_watts:.0f} W)"
        return f"{self.joules:.4g} J{idle}" + ", from power samples" * self.is_sampled


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The time and energy of one call of the work."""

    seconds: float
    """Wall time."""
    gpu: Energy
    """The GPU's energy."""
    cpu: Energy
    """The CPU's energy."""
    calls: int = 1
    """How many calls this is the mean of."""
