"""Each kind of asv benchmark, as a `Prepared`."""

from __future__ import annotations

import textwrap
from contextlib import nullcontext
from functools import partial
from typing import Any

from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.benchmarks.peakmem import PeakMemBenchmark
from asv_runner.benchmarks.time import TimeBenchmark
from asv_runner.benchmarks.timeraw import TimerawBenchmark

from .. import completion
from ..prepared import Around, Call, Clock, Prepared, seed_generators
from . import discovery
from .peak_memory import PeakMemory


class AsvBenchmark(Prepared):
    """A `track_` or `mem_` benchmark, or a plugin's, at each of those parameters in turn."""

    is_timed = False
    sets_up_each_call = True

    def __init__(self, benchmark: Any, indexes: list[int]) -> None:
        super().__init__()
        self._benchmark, self._indexes, self._function = benchmark, indexes, benchmark.func
        for hooks in (benchmark._setups, benchmark._teardowns):
            hooks[:] = map(completion.awaiting, hooks)
        self._is_set_up = self._is_unused = False

    def set_up(self, seed: int, index: int | None = None) -> None:
        self._seed = seed
        self._benchmark.set_param_idx(self._indexes[0] if index is None else index)
        seed_generators(seed)
        is_skipped = self._benchmark.do_setup()
        self._is_set_up = self._is_unused = True
        if is_skipped:
            raise SkipNotImplemented

    def tear_down(self) -> None:
        if self._is_set_up:
            self._is_set_up = False
            self._benchmark.do_teardown()

    def next_call(self) -> Call:
        self._renew(self._seed)
        return partial(self._function, *self._benchmark._build_params())

    def values(self, seed: int, around: Around = nullcontext) -> list[float]:
        values = []
        for index in self._indexes:
            self._renew(seed, index)
            with around():
                values += self.as_numbers(self._measure())
        return values

    def _measure(self) -> Any:
        self._benchmark.func = lambda *arguments: completion.outcome(self._function(*arguments))
        return self._benchmark.do_run()

    def _renew(self, seed: int, index: int | None = None) -> None:
        if not self._is_unused:
            self.tear_down()
            self.set_up(seed, index)
        self._is_unused = False


class Timed(AsvBenchmark):
    """`time_`."""

    is_timed = True

    def set_up(self, seed: int, index: int | None = None) -> None:
        super().set_up(seed, index)
        benchmark = self._benchmark  # its `setup` may have set these
        self.sets_up_each_call, self.number = bool(benchmark._setups), benchmark.number
        self.sample_time, self.warmup_time = benchmark.sample_time, benchmark.warmup_time
        self.clock = getattr(benchmark, "timer", self.clock)
        if discovery.times_first_call(benchmark):
            self.schedule = (0, 1, 1 if self.sets_up_each_call else self.number or 1)

    def next_call(self) -> Call:
        self._is_unused = True  # no new seed, which would repeat one input
        self._benchmark.redo_setup()
        return super().next_call()


class TimedRaw(Timed):
    """`timeraw_`, whose code runs and is timed in a new interpreter."""

    is_in_process = False

    def run(self, number: int, around: Around = nullcontext) -> None:
        with around():
            self.time(number, self.clock)

    def time(self, number: int, clock: Clock) -> float:
        self._benchmark.func = self._code
        return float(self._benchmark._get_timer(*self._benchmark._build_params()).timeit(number))

    def _code(self, *arguments: Any) -> tuple[str, str]:
        code = self._function(*arguments)
        statement, setup = code if isinstance(code, tuple) else (code, "")
        return statement, f"__import__('gc').enable()\n{textwrap.dedent(setup)}"


class Peak(AsvBenchmark):
    """`peakmem_`: the whole process's peak, with its children's."""

    def _measure(self) -> Any:
        return self._watch().total

    def _watch(self) -> PeakMemory:
        with PeakMemory() as memory:
            completion.exhaust([self._function(*self._benchmark._build_params())])
        return memory


class Rise(Peak):
    """`peakmem_`: how far the call itself raises that, which a large `setup` would hide."""

    def _measure(self) -> Any:
        return self._watch().rise


def of(benchmark: Any, measures_rise: bool) -> type[AsvBenchmark]:
    peak = Rise if measures_rise else Peak
    kinds = {TimerawBenchmark: TimedRaw, TimeBenchmark: Timed, PeakMemBenchmark: peak}
    return next((ours for kind, ours in kinds.items() if isinstance(benchmark, kind)), AsvBenchmark)
