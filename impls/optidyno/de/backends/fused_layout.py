"""Which fused kernel suits a problem, and in what shape."""

import math
from dataclasses import dataclass

from optidyno.cuda.driver import Device
from optidyno.de.job import Job

_STATIC_SHARED_BYTES = 1024  # the kernels' own small arrays
_TILE_BYTES = 40 * 1024
_LAUNCH_SECONDS = 5e-6
_CYCLES_PER_SECOND = 1.7e9
_OPERATIONS_PER_GENE = 25  # to build a trial
_LANES = 128  # in one multiprocessor


@dataclass(frozen=True)
class Layout:
    resident: bool
    threads: int
    blocks: int = 1
    tile: int = 0
    trials_are_shared: bool = True
    shared_bytes: int = 0
    min_blocks: int = 1
    """How many blocks should fit on a multiprocessor; it caps their registers."""


def choose_layout(job: Job, work: float, device: Device) -> Layout:
    streaming = streaming_layout(job, device)
    resident = resident_layout(job)
    fits = resident.shared_bytes + _STATIC_SHARED_BYTES <= device.shared_bytes
    if fits and _seconds(job, work, 1) <= _LAUNCH_SECONDS + _seconds(
        job, work, min(streaming.blocks, device.multiprocessors)
    ):
        return resident
    return streaming


def seconds_per_generation(job: Job, work: float, device: Device) -> float:
    """A rough forecast, good enough to choose between the CPU and the GPU."""
    layout = choose_layout(job, work, device)
    launch = 0 if layout.resident else _LAUNCH_SECONDS
    return launch + _seconds(job, work, min(layout.blocks, device.multiprocessors))


def resident_layout(job: Job) -> Layout:
    threads = min(max(64 * math.ceil(job.population / 32), 128), 512)
    return Layout(resident=True, threads=threads, shared_bytes=_resident_bytes(job))


def streaming_layout(job: Job, device: Device) -> Layout:
    threads, row_bytes = 128, _trial_bytes(job)
    are_shared = 8 * row_bytes <= _TILE_BYTES
    tile = threads if are_shared else 8
    # Small tiles let many blocks share a multiprocessor, some fetching while others compute.
    while tile > 32 and (
        tile * row_bytes > _TILE_BYTES / 2 or job.population < tile * device.multiprocessors
    ):
        tile //= 2
    while are_shared and tile * row_bytes > _TILE_BYTES:
        tile //= 2
    return Layout(False, threads, math.ceil(job.population / tile), tile, are_shared, min_blocks=4)


def _trial_bytes(job: Job) -> int:
    return int((4 * math.ceil(job.dim / 4) + 1) * job.dtype.itemsize)


def _resident_bytes(job: Job) -> int:
    plan = 8 + 4 * (3 + len(job.strategy.roles))
    # A trial is one number longer than a row, which leaves room for the cost.
    return job.population * (2 * _trial_bytes(job) + plan + 1)


def _seconds(job: Job, work: float, multiprocessors: int) -> float:
    """One thread evaluates a whole member, however many threads are idle."""
    members = job.population / multiprocessors
    cycles = max(members / _LANES, 2) * work + members * job.dim * _OPERATIONS_PER_GENE / _LANES
    return float(cycles * job.dtype.itemsize / 4 / _CYCLES_PER_SECOND)
