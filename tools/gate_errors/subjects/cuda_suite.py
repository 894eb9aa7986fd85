"""The time of both kernels, and the energy of the one that takes a fixed time."""

import work

from optidyno import meter


def time_fixed_steps() -> None:
    work.fixed_steps()


def time_fixed_time() -> None:
    work.fixed_time()


def track_energy() -> float | None:
    work.fixed_time()
    return meter.measure(work.fixed_time, seconds=0.5).gpu.joules


track_energy.unit = "joules"
