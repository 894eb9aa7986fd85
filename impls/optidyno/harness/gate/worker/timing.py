"""Takes short samples of a `time_` benchmark through asv_runner, and watches for parallel work."""

from __future__ import annotations

import os
import resource
import sys
import time
from typing import Any

_WARM_UP_SECONDS = 0.002
_TURNS_PER_SAMPLE_TIME = 5  # the machine's speed drifts, so short turns are better matched
_QUICK_TURNS = 3
_MOST_SAMPLES = 200
# Reading the scheduler's clock costs microseconds. Shorter samples are seldom interrupted anyway.
_SHORTEST_CORRECTED_SECONDS = 5e-4
_PARALLEL_SHARE = 0.03
_CLOCK_SLACK_SECONDS = 5e-5


class Timer:
    """Times one benchmark that has been set up."""

    def __init__(self, benchmark: Any) -> None:
        self._benchmark = benchmark
        self._own_clock = getattr(benchmark, "timer", None)
        self._clock_without_waits = _clock_without_waits()

    def calibrate(self) -> dict[str, Any]:
        """Warms up, and finds how many calls make a sample and how many samples make a turn."""
        benchmark = self._benchmark
        number, turn = benchmark.number, benchmark.sample_time / _TURNS_PER_SAMPLE_TIME
        warm_up = max(benchmark.warmup_time, _WARM_UP_SECONDS)
        self._run(number=1)  # this call may compile
        with OtherWork() as others:
            result = self._run(
                number=number, sample_time=turn, warmup_time=warm_up, repeat=(1, 1, 0)
            )
        number, self._seconds_per_call = result["number"], result["samples"][0]
        is_quick = others.seconds < warm_up + _QUICK_TURNS * turn
        repeat = 1
        # Where `setup` runs before each call, a sample is one call, however short.
        if is_quick and number * self._seconds_per_call < turn / 2:
            repeat = len(self._run(number=number, repeat=(1, _MOST_SAMPLES, turn))["samples"])
        sizes = {"number": number, "repeat": repeat, "lead_in": is_quick}
        return {"sizes": sizes, "is_parallel": others.seen}

    def sample(self, number: int, repeat: int, lead_in: bool, is_pinned: bool) -> list[float]:
        if lead_in:  # it pays for the caches, or the GPU's context, that the other side took
            self._run(number=1)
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
        self.seconds = time.perf_counter() - self._began
        allowed = _PARALLEL_SHARE * self.seconds + _CLOCK_SLACK_SECONDS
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
