"""Runs one test, and gives its benchmark or its figures as a `Prepared`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

import pytest
from _pytest.runner import call_and_report, runtestprotocol

from ..prepared import Around, Call, Prepared, Skipped, seed_generators
from .discovery import uses_fixture
from .fixture import BenchmarkFixture

Serve = Callable[[Prepared], None]


class Runner:
    """A pytest plugin, which supplies the fixtures and notes how a test ends."""

    def __init__(self) -> None:
        self._serve: Serve | None = None
        self._problems: list[BaseException] = []
        self.extra_info: dict[str, Any] = {}

    @pytest.fixture
    def benchmark(self, codspeed_benchmark: BenchmarkFixture) -> BenchmarkFixture:
        return codspeed_benchmark

    @pytest.fixture
    def codspeed_benchmark(self, request: Any) -> Iterator[BenchmarkFixture]:
        fixture = BenchmarkFixture(request.node, self._serve)
        yield fixture
        self.extra_info = fixture.extra_info
        for weave in fixture.weaves:
            weave.rollback()

    @pytest.fixture
    def benchmark_weave(self, benchmark: BenchmarkFixture) -> Any:
        return benchmark.weave

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Any:
        report = (yield).get_result()
        if report.skipped:
            is_expected = hasattr(report, "wasxfail")
            reason = "it is expected to fail" if is_expected else report.longrepr[-1]
            self._problems.append(Skipped(reason.removeprefix("Skipped: ")))
        elif lacking := getattr(report.longrepr, "errorstring", None):
            self._problems.append(LookupError(lacking))  # of a fixture
        elif report.failed:
            self._problems.append(
                call.excinfo.value if call.excinfo else Exception(report.longrepr)
            )

    def time(self, item: Any, seed: int, serve: Serve) -> None:
        served = []

        def serve_once(benchmark: Prepared) -> None:
            if self._serve is None:  # a plugin is running the test again
                return
            self._serve = None
            serve(benchmark)
            served.append(benchmark)

        if not uses_fixture(item):
            _WholeTest(item, self).stand_in_for_its_call(serve_once)
        seed_generators(seed)
        self._serve = serve_once
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        self.check()
        if not served:
            raise Skipped("the test passed without completing a call of the benchmark fixture")

    def run_untimed(self, item: Any) -> None:
        """Wider fixtures stay set up for the next run."""
        self.extra_info = {}
        item.user_properties.clear()
        runtestprotocol(item, log=False, nextitem=item.parent)
        self.check()

    def check(self) -> None:
        """Raises what first failed or skipped the test."""
        if self._problems:
            raise self._problems[0]


class _WholeTest(Prepared):
    """A test that has the marker and no fixture. Each call gets new function-scoped fixtures."""

    def __init__(self, item: Any, runner: Runner) -> None:
        super().__init__()
        self._item, self._runner, self._runtest = item, runner, item.runtest
        # Those of a parameter hold no state, and plugins' automatic ones are not the test's.
        given = getattr(getattr(item, "callspec", None), "params", {})
        asked = item._fixtureinfo.argnames
        stateful = (
            each.scope == "function" and not (name in given and _is_pytest_s(each.func))
            for name, (*_, each) in item._fixtureinfo.name2fixturedefs.items()
            if name in asked or each.baseid
        )
        self.sets_up_each_call = any(stateful) or "request" in asked or hasattr(item.cls, "setUp")
        self._is_unused = True

    def stand_in_for_its_call(self, serve: Serve) -> None:
        self._item.runtest = partial(serve, self)

    def next_call(self) -> Call:
        item = self._item
        if self.sets_up_each_call and not self._is_unused:
            call_and_report(item, "teardown", log=False, nextitem=item.parent)
            item._initrequest()
            call_and_report(item, "setup", log=False)
            self._runner.check()
        self._is_unused = False
        if type(item) is not pytest.Function or inspect.iscoroutinefunction(item.obj):
            return self._runtest  # type: ignore[no-any-return]
        arguments = {name: item.funcargs[name] for name in item._fixtureinfo.argnames}
        return partial(item.obj, **arguments)  # pytest's hooks would add microseconds


def _is_pytest_s(function: Any) -> bool:
    return bool(function.__module__.startswith("_pytest."))


class Figure(Prepared):
    """A number that tests report, by `record_property` or `benchmark.extra_info`."""

    is_timed = False
    sets_up_each_call = True

    def __init__(self, name: str, items: list[Any], runner: Runner) -> None:
        super().__init__()
        self._name, self._items, self._runner = name, items, runner

    def next_call(self) -> Call:
        return partial(self._runner.run_untimed, self._items[0])

    def values(self, seed: int, around: Around = nullcontext) -> list[float]:
        values = []
        for item in self._items:
            seed_generators(seed)
            with around():
                self._runner.run_untimed(item)
            reported = self._runner.extra_info | dict(item.user_properties)
            if self._name not in reported:
                raise LookupError(f"the test did not call record_property({self._name!r}, ...)")
            values += self.as_numbers(reported[self._name])
        return values

    def tear_down(self) -> None:
        self._items[-1].session._setupstate.teardown_exact(None)
