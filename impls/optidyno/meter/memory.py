"""Peak GPU memory, as the driver sees it, so that it means the same for every library."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from optidyno.devices.cuda import driver
from optidyno.meter.counter import Unavailable
from optidyno.meter.nvml import NvmlCounter

_SAMPLE_SECONDS = 0.002


@dataclass(frozen=True, kw_only=True)
class GpuMemory:
    """Bytes in use on the whole device, in the driver's steps of 2 MiB. Absent figures are None."""

    before: int | None = None
    """Before the work began, with this process's CUDA context open."""
    peak: int | None = None
    """The most that was seen during the work."""
    why_not: str | None = None
    """Why the figures are None."""


def gpu_memory(work: Callable[[], Any], *, gpu: int = 0) -> GpuMemory:
    """Calls `work` once, sampling memory every 2 ms. A briefer peak can be missed."""
    try:
        counter = NvmlCounter(gpu)
        driver.open_context(gpu)
        before = counter.bytes_used()
    except Unavailable as reason:
        work()
        return GpuMemory(why_not=str(reason))
    finished = threading.Event()

    def watch() -> int:
        peak = before
        while not finished.wait(_SAMPLE_SECONDS):
            peak = max(peak, counter.bytes_used())
        return max(peak, counter.bytes_used())

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            work()
        finally:
            finished.set()
    return GpuMemory(before=before, peak=watching.result())
