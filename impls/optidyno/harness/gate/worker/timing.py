"""Takes short samples of a `time_` benchmark through asv_runner, and watches for parallel work."""

from __future__ import annotations

import os
import resource
import sys
import time
from typing import Any

_WARM_UP_SECONDS = 0.01
# Reading the scheduler's clock costs microseconds. Shorter samples are seldom interrupted anyway.
_SHORTEST_CORRECTED_SECONDS = 5e-4
_PARALLEL_SHARE = 0.03
_CLOCK_SLACK_SECONDS = 5e-5


class Timer:
    def __init__(self, benchmark: Any) -> None:
        self._benchmark = benchmark
        self._own_clock = getattr(benchmark, "timer", None)
        self._clock_without_waits = _clock_without_waits()

    def calibrate(self) -> dict[str, Any]:
        """Warms up, and finds the calls and samples that fill half of asv's `sample_time`."""
        benchmark = self._benchmark
        number, slot = benchmark.number, benchmark.sample_time / 2
        warm_up = _WARM_UP_SECONDS if benchmark.warmup_time < 0 else benchmark.warmup_time
        self._run(number=1)  # this call may compile
        began = time.perf_counter()
        result = self._run(number=number, sample_time=slot, warmup_time=warm_up, repeat=(1, 1, 0))
        number, seconds = result["number"], result["samples"][0] * result["number"]
        is_long = seconds >= slot or time.perf_counter() - began > warm_up + 10 * slot
        began = time.perf_counter()
        with OtherWork() as others:
            repeat = (
                1 if is_long else len(self._run(number=number, repeat=(1, 999, slot))["samples"])
            )
        self._seconds_per_call = seconds / number
        return {"number": number, "repeat": repeat, "is_parallel": others.seen}

    def sample(self, number: int, repeat: int, is_pinned: bool) -> list[float]:
        clock = self._own_clock
        is_long = number * self._seconds_per_call >= _SHORTEST_CORRECTED_SECONDS
        if is_pinned and is_long and clock is time.perf_counter:
            clock = self._clock_without_waits
        result = self._run(number=number, repeat=(repeat, repeat, 0), timer=clock)
        return list(result["samples"])

    def _run(self, **attributes: Any) -> Any:
        """Every `setup` reloads these attributes from the benchmark, so they are set each time."""
        defaults = {"repeat": 1, "warmup_time": 0, "min_run_count": 1}
        vars(self._benchmark).update(defaults, **attributes)
        return self._benchmark.do_run()


def _clock_without_waits() -> Any:
    """Wall time, less the time this thread stood ready while another program had its core.

    Unlike CPU time, it still counts sleeps, locks, disks and GPUs.
    """
    try:
        descriptor = os.open("/proc/thread-self/schedstat", os.O_RDONLY)
    except OSError:
        return time.perf_counter

    def waited() -> int:
        return int(os.pread(descriptor, 128, 0).split()[1])

    def clock() -> float:
        while True:
            before, now = waited(), time.perf_counter_ns()
            if waited() == before:
                return (now - before) * 1e-9

    return clock


class OtherWork:
    """Sees whether other threads or child processes took part in a block of code."""

    def __enter__(self) -> OtherWork:
        self._began, self._others = time.perf_counter(), _cpu_seconds_of_others()
        return self

    def __exit__(self, *details: object) -> None:
        allowed = _PARALLEL_SHARE * (time.perf_counter() - self._began) + _CLOCK_SLACK_SECONDS
        self.seen = _cpu_seconds_of_others() - self._others > allowed or _has_children()


def _cpu_seconds_of_others() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() - time.thread_time() + children.ru_utime + children.ru_stime


def _has_children() -> bool:
    if sys.platform != "linux":
        return True  # nothing is pinned there
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
