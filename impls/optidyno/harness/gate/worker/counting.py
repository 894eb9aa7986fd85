"""Counts the instructions in a benchmark's calls."""

from __future__ import annotations

import gc
import os
from functools import cache
from typing import Any

from . import heap
from .counters import CALLGRIND_FILES, Callgrind, HardwareCounter
from .prepared import Prepared
from .timing import OtherWork

_MOST_SET_UPS = 3
_KEPT: list[object] = []


def warm_up(benchmark: Prepared) -> dict[str, Any]:
    """Makes the first call, which may compile, uncounted; and then a counted one."""
    if not benchmark.is_in_process:
        return {"why_not": "runs in a process of its own"}
    benchmark.run(1)
    # What the imports left would otherwise decide when the collector runs, and at what cost.
    gc.collect()
    _KEPT.append(heap.fill_gaps())
    gc.freeze()
    most = _MOST_SET_UPS if benchmark.sets_up_each_call else benchmark.number
    return count(benchmark, 1) | {"most": most}


def count(benchmark: Prepared, number: int) -> dict[str, Any]:
    """The mean of that many calls, less what it takes to read the counter."""
    counter, blocks = _counter(), 0

    def counted() -> Callgrind | HardwareCounter:
        nonlocal blocks
        blocks += 1
        return counter

    counter.total = 0
    with counter:
        pass
    overhead, counter.total = counter.total, 0
    gc.collect()
    with OtherWork() as others:
        benchmark.run(number, counted)
    if others.seen:
        return {"why_not": "uses threads or child processes"}
    return {"values": [max(1, counter.total - blocks * overhead) / number]}


@cache
def _counter() -> Callgrind | HardwareCounter:
    return Callgrind() if CALLGRIND_FILES in os.environ else HardwareCounter()
