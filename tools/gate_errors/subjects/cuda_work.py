"""Two kernels: one whose time can be raised, and one whose energy can at a fixed time."""

from functools import cache
from pathlib import Path
from typing import Any

import cupy

FACTORS: dict[str, float] = {}

_THREADS = 1024
_STEPS = 100_000
_NANOSECONDS = 5_000_000
_BUSY_SHARE = 0.4


@cache
def _device() -> tuple[Any, Any, int]:
    module = cupy.RawModule(code=Path(__file__).with_name("kernels.cu").read_text())
    blocks = cupy.cuda.Device().attributes["MultiProcessorCount"]
    return module, cupy.empty(blocks * _THREADS, "float32"), blocks


def fixed_steps() -> None:
    module, sink, blocks = _device()
    steps = cupy.int32(_STEPS * FACTORS.get("steps", 1))
    module.get_function("fixed_steps")((blocks,), (_THREADS,), (sink, steps))
    cupy.cuda.Device().synchronize()


def fixed_time(factor: float | None = None) -> None:
    module, sink, blocks = _device()
    busy = cupy.int32(round(blocks * _BUSY_SHARE * (factor or FACTORS.get("busy", 1))))
    arguments = (sink, cupy.uint64(_NANOSECONDS), busy)
    module.get_function("fixed_time")((blocks,), (_THREADS,), arguments)
    cupy.cuda.Device().synchronize()
