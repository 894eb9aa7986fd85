"""Takes short samples of a prepared benchmark, and watches for parallel work."""

from __future__ import annotations

import os
import resource
import sys
import time
from contextlib import nullcontext
from typing import Any

from . import heap
from .prepared import Prepared
from .waits import Waits, thread_ids

_WARM_UP_SECONDS = 0.002
_TURNS_PER_SAMPLE_TIME = 5  # the machine's speed drifts, so short turns are better matched
_QUICK_TURNS = 3
_MOST_SAMPLES = 200
_SAMPLES_ALONE, _WARM_UP_ALONE_SECONDS = 5, 0.1
_LONGEST_SAMPLE_SECONDS = 0.1  # a benchmark's own `number` is cut down to this, set-up included
# Reading the scheduler's clock costs microseconds. Shorter samples are seldom interrupted anyway.
_SHORTEST_CORRECTED_SECONDS = 5e-4
_PARALLEL_SHARE, _BUSY_SHARE = 0.03, 0.9
_CLOCK_SLACK_SECONDS = 5e-5


class Sampler:
    """Answers the requests for one benchmark's samples."""

    def __init__(self, benchmark: Prepared) -> None:
        self._benchmark = benchmark
        self._clock_without_waits = _clock_without_waits()

    def calibrate(self, least_warm_up: float = _WARM_UP_SECONDS) -> dict[str, Any]:
        """Warms up, and finds how many calls make a sample and how many samples make a turn."""
        benchmark = self._benchmark
        turn = benchmark.sample_time / _TURNS_PER_SAMPLE_TIME
        warm_up = max(benchmark.warmup_time, least_warm_up)
        benchmark.run(1)  # this call may compile
        self._filling = heap.fill_gaps()
        began, cpu = self._clock_without_waits(), time.thread_time()
        with OtherWork() as others:
            number, elapsed_per_call = self._warm_up(warm_up, turn)
        is_busy = time.thread_time() - cpu > _BUSY_SHARE * (self._clock_without_waits() - began)
        if benchmark.number:
            number = max(1, min(benchmark.number, int(_LONGEST_SAMPLE_SECONDS / elapsed_per_call)))
        repeat = max(1, min(int(turn / (number * elapsed_per_call)), _MOST_SAMPLES))
        is_quick = number * elapsed_per_call < _QUICK_TURNS * turn
        sizes = {"number": number, "repeat": repeat, "lead_in": is_quick}
        can_share = is_busy and not is_quick and not others.seen and self._is_self_contained()
        return {"sizes": sizes, "is_parallel": others.seen, "can_share_core": can_share}

    def sample(self, seed: int, core: int | None = None, **sizes: Any) -> dict[str, Any]:
        """Without `sizes`, a timed benchmark is running alone, and chooses its own."""
        benchmark = self._benchmark
        if core is not None and sys.platform == "linux":
            os.sched_setaffinity(0, {core})  # this thread alone
        self._waits = Waits()
        with OtherWork() as others:
            if sizes:
                values = self._time(**sizes, is_pinned=core is not None)
            elif benchmark.is_timed:
                values = self._time_alone()
            else:
                values = benchmark.values(seed, lambda: self._waits)
        reply = {"values": values, "waited": self._waits.share, "is_parallel": others.seen}
        return reply | {"is_boolean": benchmark.is_boolean}

    def _is_self_contained(self) -> bool:
        """Whether its work stops while it waits for the core, as a GPU's would not."""
        is_corrected = self._benchmark.clock is time.perf_counter is not self._clock_without_waits
        return is_corrected and len(thread_ids()) == 1

    def _warm_up(self, seconds: float, turn: float) -> tuple[int, float]:
        """The calls that fill a turn, and the wall time of each, with its set-up."""
        benchmark, now = self._benchmark, self._clock_without_waits
        number, until = 1, now() + seconds
        while True:
            began = now()
            self._seconds_per_call = benchmark.time(number, benchmark.clock) / number
            elapsed = now() - began
            if elapsed < turn and not benchmark.number and not benchmark.sets_up_each_call:
                number = max(number + 1, int(number * min(10, 1.1 * turn / elapsed)))
            elif began + elapsed >= until:
                return number, elapsed / number

    def _time(self, number: int, repeat: int, lead_in: bool, is_pinned: bool) -> list[float]:
        benchmark, clock = self._benchmark, self._benchmark.clock
        if lead_in:  # it pays for the caches, or the GPU's context, that the other side took
            benchmark.run(1)
        is_long = is_pinned and number * self._seconds_per_call >= _SHORTEST_CORRECTED_SECONDS
        if is_long and clock is time.perf_counter:
            clock = self._clock_without_waits
        with self._waits if clock is benchmark.clock else nullcontext():
            return [benchmark.time(number, clock) / number for _ in range(repeat)]

    def _time_alone(self) -> list[float]:
        if self._benchmark.schedule:
            warm_ups, samples, number = self._benchmark.schedule
        else:
            sizes = self.calibrate(_WARM_UP_ALONE_SECONDS)["sizes"]
            warm_ups, samples, number = 0, _SAMPLES_ALONE * sizes["repeat"], sizes["number"]
        return self._time(number, warm_ups + samples, lead_in=False, is_pinned=False)[warm_ups:]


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
