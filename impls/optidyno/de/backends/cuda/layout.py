"""Which fused kernel suits a problem, and in what shape."""

import math
from dataclasses import dataclass, replace

from optidyno.compiler.ir import QUAD, padded
from optidyno.de.backends.cuda.forecast import LANES, seconds_of, trial_seconds
from optidyno.de.job import Job
from optidyno.devices.cuda.driver import Device

_STATIC_SHARED_BYTES = 1024  # the kernels' own small arrays
_TILE_BYTES = 40 * 1024
_WARP = 32
_FIRST_WITH_CLUSTERS, _LARGEST_CLUSTER = 90, 8

# A rough model of a generation, fitted on an H100.
_LAUNCH_SECONDS = 5e-6
_CLUSTER_SECONDS = 0.9e-6
_LONGEST_LAUNCH, _BLOCKS_TO_FILL = 0.05, 8  # seconds, and blocks on a multiprocessor


@dataclass(frozen=True)
class Tuning:
    """Of the streaming kernel. `python -m tools.tune_kernels de` searches these."""

    threads: int = 128
    tile_kib: int = 40
    """A tile is halved until its trials fit in this, or it is down to a warp."""
    blocks_at_once: int = 2
    """On a multiprocessor. The compiler limits a thread's registers to make room for them."""
    unroll: int = 1


TUNING = Tuning()


@dataclass(frozen=True)
class Layout:
    resident: bool
    threads: int
    blocks: int
    tile: int = 0
    trials_are_shared: bool = True
    shared_bytes: int = 0
    blocks_at_once: int = 1
    unroll: int = 2
    slice: int = 0
    """The blocks in one launch, if a whole generation would be too long."""


def choose_layout(job: Job, work: float, device: Device) -> Layout:
    layouts = [resident_layout(job, 1), streaming_layout(job, device)]
    if device.architecture >= _FIRST_WITH_CLUSTERS:
        layouts.append(
            resident_layout(job, min(math.ceil(job.population / _WARP), _LARGEST_CLUSTER))
        )
    fitting = [
        each for each in layouts if each.shared_bytes + _STATIC_SHARED_BYTES <= device.shared_bytes
    ]
    best = min(fitting, key=lambda layout: _seconds(job, work, layout, device))
    slices = math.ceil(_seconds(job, work, best, device) / _LONGEST_LAUNCH)
    if best.resident or slices == 1:
        return best
    return replace(best, slice=max(best.blocks // slices, _BLOCKS_TO_FILL * device.multiprocessors))


def seconds_per_generation(job: Job, work: float, device: Device) -> float:
    """Good enough to choose between the CPU and the GPU."""
    return _seconds(job, work, choose_layout(job, work, device), device)


def resident_layout(job: Job, blocks: int) -> Layout:
    share, size = math.ceil(job.population / blocks), job.dtype.itemsize
    plan_bytes = 8 + 4 * (3 + len(job.strategy.roles))
    own_bytes = share * (plan_bytes + _trial_bytes(job) + size + 1)
    # A thread for each quad, and at least one to plan each member beside one to evaluate it.
    wanted = share * max(padded(job.dim) // QUAD, 2)
    threads = min(max(_WARP * math.ceil(wanted / _WARP), 2 * _WARP), 512)
    return Layout(
        True, threads, blocks, shared_bytes=job.population * padded(job.dim) * size + own_bytes
    )


def streaming_layout(job: Job, device: Device) -> Layout:
    threads, row_bytes, wanted_bytes = TUNING.threads, _trial_bytes(job), 1024 * TUNING.tile_kib
    are_shared = 8 * row_bytes <= _TILE_BYTES
    tile = threads if are_shared else 8
    # Small tiles let many blocks share a multiprocessor, some fetching while others compute.
    while tile > _WARP and (
        tile * row_bytes > wanted_bytes or job.population < tile * device.multiprocessors
    ):
        tile //= 2
    while are_shared and tile * row_bytes > _TILE_BYTES:
        tile //= 2
    if tile * row_bytes > _TILE_BYTES / 2:  # few blocks fit, so each must keep more loads in flight
        threads *= 2
    blocks = math.ceil(job.population / tile)
    return Layout(False, threads, blocks, tile, are_shared, 0, TUNING.blocks_at_once, TUNING.unroll)


def _trial_bytes(job: Job) -> int:
    return int((padded(job.dim) + 1) * job.dtype.itemsize)


def _seconds(job: Job, work: float, layout: Layout, device: Device) -> float:
    """One thread evaluates a whole member, however many threads are idle."""
    members = job.population / min(layout.blocks, device.multiprocessors)
    evaluating = max(members / LANES, 1.5) * seconds_of(job, work, device)
    overhead = _CLUSTER_SECONDS * (layout.blocks > 1) if layout.resident else _LAUNCH_SECONDS
    return overhead + evaluating + members / LANES * trial_seconds(job, device)
