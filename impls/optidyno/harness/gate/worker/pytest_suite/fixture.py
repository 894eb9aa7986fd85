"""The `benchmark` fixture of pytest-benchmark and pytest-codspeed, which hands over its call."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import completion
from ..prepared import Call, Clock, Prepared


class FixtureCall(Prepared):
    """A function, with `pedantic`'s `setup` and `teardown` if it has them."""

    def __init__(
        self,
        target: Callable[..., Any],
        args: Any,
        kwargs: Any,
        setup: Call | None = None,
        teardown: Callable[..., Any] | None = None,
    ) -> None:
        super().__init__()
        self._target, self._setup, self._teardown = target, setup, teardown
        self._given = args, kwargs
        self._used: Any = None
        self.sets_up_each_call = bool(setup or teardown)
        self.times: list[float] = []

    def time(self, number: int, clock: Clock) -> float:
        seconds = super().time(number, clock)
        self.times.append(seconds / number)
        return seconds

    def next_call(self) -> Call:
        self.tear_down()
        made = self._setup() if self._setup else None
        if made and any(self._given):
            raise TypeError("pedantic takes no args or kwargs when its setup returns them")
        args, kwargs = self._used = made or self._given
        return partial(self._target, *args, **kwargs) if args or kwargs else self._target

    def tear_down(self) -> None:
        used, self._used = self._used, None
        if used and self._teardown:
            self._teardown(*used[0], **used[1])


class _Statistics(dict[str, Any]):
    """`benchmark.stats`, which a test may read by key, by attribute or through `.stats`."""

    def __init__(self, times: list[float]) -> None:
        low, middle, high = statistics.quantiles(times * 2)
        mean = statistics.fmean(times)
        super().__init__(min=min(times), max=max(times), mean=mean, ops=1 / mean if mean else 0)
        self.update(q1=low, median=middle, q3=high, iqr=high - low, stddev=statistics.pstdev(times))
        self.update(data=times, rounds=len(times), iterations=1, total=sum(times), stats=self)
        self.__dict__ = self


class BenchmarkFixture:
    """`serve` gets the call. Without it the call is made once, as for a test's other figures."""

    enabled, disabled, skipped, has_error = True, False, False, False

    def __init__(self, node: Any, serve: Callable[[Prepared], None] | None) -> None:
        self._serve, self._is_used = serve, False
        marker = node.get_closest_marker("benchmark")
        self._options = marker.kwargs if marker else {}
        callspec = getattr(node, "callspec", None)
        self.name, self.fullname, self.group = node.name, node.nodeid, self._options.get("group")
        self.param: Any = callspec and callspec.id
        self.params: Any = callspec and callspec.params
        self.extra_info: dict[str, Any] = {}
        self.stats: _Statistics | None = None
        self.weaves: list[Any] = []

    def __call__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return self._hand_over(FixtureCall(function, args, kwargs))

    def pedantic(
        self,
        target: Callable[..., Any],
        args: Any = (),
        kwargs: Any = None,
        setup: Call | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        call = FixtureCall(target, args, kwargs or {}, setup, teardown)
        call.schedule = warmup_rounds, max(rounds, 1), iterations
        return self._hand_over(call)

    def weave(self, target: Any, **options: Any) -> None:
        import aspectlib

        def aspect(function: Callable[..., Any]) -> Callable[..., Any]:
            return lambda *args, **kwargs: self(function, *args, **kwargs)

        self.weaves.append(aspectlib.weave(target, aspect, **options))

    patch = weave

    def _hand_over(self, call: FixtureCall) -> Any:
        if self._is_used:
            raise RuntimeError("the benchmark fixture can be used only once in a test")
        self._is_used = True
        call.clock = self._options.get("timer", time.perf_counter)
        if self._serve:
            self._serve(call)
        if not call.times:
            call.time(1, call.clock)
        self.stats = _Statistics(call.times)
        # The test gets a coroutine or generator that has not been used up.
        result = call.next_call()() if completion.is_lazy(call.result) else call.result
        call.tear_down()
        return result
