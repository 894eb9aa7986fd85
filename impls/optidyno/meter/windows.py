"""Measures time and energy: once around a block, or under steady load for a repeatable call."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Literal, Self

from optidyno.core.errors import InvalidInput
from optidyno.devices.cuda import driver
from optidyno.meter.counter import Counter, Tick, Unavailable
from optidyno.meter.nvml import open_counter
from optidyno.meter.rapl import RaplCounter
from optidyno.meter.reading import Energy, Reading

_SETTLING_SECONDS = 0.25  # for clocks to ramp, and for the counter to catch up with the load


class _Channel:
    """One counter, or the reason there is none. A failure part-way becomes that reason."""

    def __init__(self, opener: Callable[[], Counter]) -> None:
        self.why_not: str | None = None
        self.idle_watts: float | None = None
        self.watts = self.joules = 0.0
        try:
            self.counter = opener()
        except Unavailable as reason:
            self.why_not = str(reason)

    def attempt(self, step: Callable[["_Channel"], object]) -> None:
        if self.why_not is None:
            try:
                step(self)
            except Unavailable as reason:
                self.why_not = str(reason)

    def keep_reading(self, closing: threading.Event) -> None:
        while not closing.wait(self.counter.read_period):
            self.counter.joules()

    def read_idle(self) -> None:
        time.sleep(self.counter.lag)
        first = self.counter.next_tick()
        self.start = self.counter.tick_after(first, self.counter.idle_window)
        self.idle_watts = self.start.watts_since(first)

    def begin(self) -> None:
        self.start = self.counter.next_tick()

    def read_steady(self, seconds: float) -> None:
        time.sleep(_SETTLING_SECONDS + self.counter.lag)
        self.begin()
        window = max(seconds, self.counter.shortest_window)
        self.watts = self.counter.tick_after(self.start, window).watts_since(self.start)

    def read_block(self, began: float, ended: float) -> None:
        """The ticks around a block take in some idle time too, which is measured and removed."""
        if ended - began < self.counter.shortest_window:
            raise Unavailable(
                f"{ended - began:.3f} s is too short for this counter, which needs "
                f"{self.counter.shortest_window} s; meter.measure repeats short work"
            )
        end = self.counter.tick_after(Tick(ended + self.counter.lag, 0), self.counter.idle_window)
        watts_after = self.counter.tick_after(end, self.counter.idle_window).watts_since(end)
        before = (began - self.start.time) * (self.idle_watts or 0)
        self.joules = end.joules - self.start.joules - before - (end.time - ended) * watts_after

    def energy(self, joules: float) -> Energy:
        if self.why_not is not None:
            return Energy(idle_watts=self.idle_watts, why_not=self.why_not)
        return Energy(joules=joules, idle_watts=self.idle_watts, is_sampled=self.counter.is_sampled)


def _open_gpu(ordinal: int | None) -> Counter:
    if ordinal is None:
        raise Unavailable("no GPU was asked for")
    return open_counter(ordinal)


def _synchronise(ordinal: int | None) -> None:
    if ordinal is not None and 0 <= ordinal < driver.device_count():
        driver.synchronise(ordinal)


@contextmanager
def _channels(ordinal: int | None, idle: bool = True) -> Iterator[tuple[_Channel, _Channel]]:
    """The GPU's and the CPU's, with idle power read. A thread reads each that needs one."""
    _synchronise(ordinal)
    cpu, gpu = _Channel(RaplCounter), _Channel(partial(_open_gpu, ordinal))
    closing = threading.Event()
    keep_reading = partial(_Channel.keep_reading, closing=closing)
    try:
        for channel in (cpu, gpu):
            if not channel.why_not and channel.counter.read_period:
                threading.Thread(target=channel.attempt, args=[keep_reading], daemon=True).start()
        for channel in (cpu, gpu) if idle else ():
            channel.attempt(_Channel.read_idle)
        yield gpu, cpu
    finally:
        closing.set()


class Meter:
    """Measures a `with` block. Afterwards it has `seconds`, `gpu` and `cpu`.

    `gpu` is the device's number in CUDA, or None to leave the GPU alone.
    """

    seconds: float
    """The block's wall time, with the GPU synchronised at its end."""
    gpu: Energy
    """The GPU's energy over the block."""
    cpu: Energy
    """The CPU's energy over the block."""

    def __init__(self, *, gpu: int | None = 0) -> None:
        self._ordinal = gpu

    def __enter__(self) -> Self:
        """Starts measuring."""
        self._stack = ExitStack()
        self._gpu, self._cpu = self._stack.enter_context(_channels(self._ordinal))
        self._cpu.attempt(_Channel.begin)
        self._began = time.perf_counter()
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        """Sets the figures, unless the block raised."""
        with self._stack:
            if kind is not None:
                return
            _synchronise(self._ordinal)
            ended = time.perf_counter()
            for channel in (self._cpu, self._gpu):
                channel.attempt(partial(_Channel.read_block, began=self._began, ended=ended))
        self.seconds = ended - self._began
        self.gpu, self.cpu = (channel.energy(channel.joules) for channel in (self._gpu, self._cpu))


def measure(
    work: Callable[[], Any], *, seconds: float = 1.0, gpu: int | None = 0, idle: bool = True
) -> Reading:
    """Time and energy for one call of `work`, however short, by repeating it for `seconds`.

    Call `work` once beforehand if its first call compiles anything. `idle=False` saves the time
    that reading `idle_watts` takes.
    """
    if not 0 <= seconds < float("inf"):
        raise InvalidInput(f"seconds must be a finite number, not below zero; it is {seconds!r}")
    with _channels(gpu, idle) as channels, ThreadPoolExecutor(len(channels)) as pool:
        steady = partial(_Channel.read_steady, seconds=seconds)
        windows = [pool.submit(each.attempt, steady) for each in channels if not each.why_not]
        began, calls = time.perf_counter(), 0
        while (
            not calls or time.perf_counter() < began + seconds or not all(w.done() for w in windows)
        ):
            work()
            _synchronise(gpu)
            calls += 1
        each_call = (time.perf_counter() - began) / calls
        for window in windows:
            window.result()
    gpu_energy, cpu_energy = (channel.energy(channel.watts * each_call) for channel in channels)
    return Reading(seconds=each_call, gpu=gpu_energy, cpu=cpu_energy, calls=calls)


def why_no_energy(device: Literal["cpu", "gpu"], *, gpu: int = 0) -> str | None:
    """Why that device's energy cannot be measured here; None if it can."""
    if device not in ("cpu", "gpu"):
        raise InvalidInput(f'device must be "cpu" or "gpu", not {device!r}')
    channel = _Channel(RaplCounter if device == "cpu" else partial(_open_gpu, gpu))
    channel.attempt(_Channel.begin)
    return channel.why_not
