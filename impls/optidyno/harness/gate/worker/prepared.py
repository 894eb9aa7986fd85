"""A benchmark that has been set up, whichever kind of suite it came from."""

from __future__ import annotations

import importlib
import itertools
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from numbers import Number
from typing import Any

from . import completion

Call = Callable[[], Any]
Clock = Callable[[], float]
Around = Callable[[], AbstractContextManager[Any]]

SETTINGS = ("threshold", "floor", "higher_is_better", "two_sided")
"""What a benchmark may tell the gate about how to judge it."""


class Skipped(Exception):
    """The benchmark declined to run, for the reason given."""


class Prepared:
    """It can be called any number of times. Unlike in `timeit`, garbage is collected meanwhile."""

    is_timed = True
    is_in_process = True
    """False if the work happens in an interpreter of its own, where `around` cannot see it."""
    sets_up_each_call = False
    number = 0
    """The calls in a sample, or 0 to leave that to the gate."""
    sample_time, warmup_time = 0.01, 0.0
    schedule: tuple[int, int, int] | None = None
    """When it runs alone: exactly so many warm-up samples, samples, and calls in each."""
    is_boolean = False
    """Whether `values` were given as True or False."""
    result: Any = None
    """What the last call returned."""

    def __init__(self, clock: Clock = time.perf_counter) -> None:
        self.clock = clock
        self._is_lazy = False
        self._has_run = False

    def next_call(self) -> Call:
        """Does whatever must come before a stretch of calls, and gives the bare call."""
        raise NotImplementedError

    def run(self, number: int, around: Around = nullcontext) -> None:
        """Makes that many calls. All their work is inside `around`, and no set-up is."""
        for work in self._stretches(number):
            with around():
                work()

    def time(self, number: int, clock: Clock) -> float:
        """The seconds that so many calls take in all."""
        seconds = 0.0
        for work in self._stretches(number):
            began = clock()
            work()
            seconds += clock() - began
        return seconds

    def values(self, seed: int, around: Around = nullcontext) -> list[float]:
        """What a benchmark that is not timed reports: one number, or one for each of its seeds."""
        raise NotImplementedError

    def as_numbers(self, result: Any) -> list[float]:
        if isinstance(result, dict) and "samples" in result:
            result = result["samples"]
        result = result.tolist() if hasattr(result, "tolist") else result
        values = result if isinstance(result, (list, tuple)) and result else [result]
        if not all(isinstance(value, Number) or hasattr(value, "item") for value in values):
            raise TypeError(f"the benchmark returned {result!r:.80}, which is not a number")
        values = [value.item() if hasattr(value, "item") else value for value in values]
        self.is_boolean = all(isinstance(value, bool) for value in values)
        return [float(value) for value in values]

    def _stretches(self, number: int) -> Iterator[Call]:
        for calls in [1] * number if self.sets_up_each_call else [number]:
            yield partial(self._repeat, self.next_call(), calls)

    def _repeat(self, call: Call, calls: int) -> None:
        if not self._has_run:
            self._has_run, calls = True, calls - 1
            self.result = call()
            self._is_lazy = completion.is_lazy(self.result)
            if self._is_lazy:
                completion.exhaust([self.result])
        if self._is_lazy:
            completion.exhaust(call() for _ in range(calls))
        elif calls:
            self.result = None  # so that each call pays for freeing one result
            for _ in itertools.repeat(None, calls - 1):
                call()
            self.result = call()


def as_setting(value: Any) -> Any:
    """Fit for JSON. The gate refuses what is not a number, and quotes it."""
    return value if isinstance(value, (int, float)) else repr(value)


def seed_generators(seed: int) -> None:
    """Both sides draw the same numbers. A benchmark that sets its own seed overrides this."""
    random.seed(seed)
    if "numpy" in sys.modules:
        importlib.import_module("numpy.random").seed(seed)
