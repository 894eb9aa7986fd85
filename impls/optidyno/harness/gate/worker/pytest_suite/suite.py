"""A pytest suite, as `tasks.Suite`. All the work is done inside a session, in place of its loop."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from ..origin import Origin
from ..prepared import Prepared, Skipped
from . import discovery, stand_ins
from .running import Figure, Runner

_ARGUMENTS = ["--capture=no", "--quiet", "--color=no", "--override-ini=required_plugins="]
_ARGUMENTS += ["--override-ini=faulthandler_timeout=0"]


class PytestSuite:
    """The tests at those paths in `tree`, a copy of the repository. It is a pytest plugin too."""

    def __init__(self, tree: str, paths: list[str], origin: Origin) -> None:
        self._tree, self._paths, self._origin = tree, paths, origin
        self._runner = Runner()
        self._tests: discovery.Tests | None = None
        self._failures: dict[str, str] = {}
        self._avoid: list[str] = []
        self._progress: Path | None = None
        stand_ins.supply_missing_modules()

    def load(self, module: str, then: Callable[[], None]) -> None:
        with suppress(Exception):  # the worker meets the same error, and reports it
            self._in_session(module.split("\n"), then)
        then()

    def discover(self, avoid: list[str], progress: str) -> dict[str, Any]:
        self._avoid, self._progress = avoid, Path(progress)
        found: list[dict[str, Any]] = []
        paths = [path for path in self._paths if path not in avoid]
        self._in_session(paths, lambda: found.extend(discovery.describe(self._tests or {})))
        return {"benchmarks": found, "failures": self._failures}

    def run(self, serve: Callable[[Prepared], None], **which: Any) -> None:
        action = partial(self._run, serve, which["seed"], *which["place"])
        if self._tests is None:
            self._in_session(which["place"][:1], action)
        else:
            os.chdir(self._root)
            action()

    def _run(self, serve: Any, seed: int, file: str, function: str, *choice: Any) -> None:
        figure, count, wanted = choice
        for place, report in self._failures.items():
            if f"{file}/".startswith(f"{place}/"):
                print(report)
                cause = report.rpartition("\n")[2]
                raise Skipped(cause) if cause.startswith("Skipped") else ImportError(cause)
        tests = (self._tests or {}).get((file, function), {})
        # The package may supply the parameters, so their ids can differ between the sides.
        if len(tests) != count and any(name not in tests for _, name in wanted):
            raise LookupError("the suite has no such test here")
        items = [tests.get(name) or list(tests.values())[index] for index, name in wanted]
        if figure is None:
            self._runner.time(items[0], seed, serve)
        else:
            serve(prepared := Figure(figure, items, self._runner))
            prepared.tear_down()

    def _in_session(self, paths: list[str], action: Callable[[], None]) -> None:
        """Collects those of the paths that exist, and runs the action."""
        self._action, self._failures = action, {}
        self._error: BaseException | None = None
        self._wanted = [each for path in paths if os.path.exists(each := f"{self._tree}/{path}")]
        if not self._wanted:
            self._tests = {}
            return action()
        os.chdir(self._tree)
        plugins = [stand_ins.StandIns(), self._runner, self]
        pytest.main([*_ARGUMENTS, *self._wanted], plugins)
        if self._error:
            raise self._error
        if self._tests is None:
            raise RuntimeError("pytest did not start")
        return None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Any:
        """pytest has just put its own import hook ahead of the gate's."""
        self._origin.go_first()
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_parse(self) -> Any:
        if failure := (yield).excinfo:
            error = failure[1].__cause__ or failure[1]
            is_usage = isinstance(error, pytest.UsageError)
            cause = next((each for each in str(error).splitlines() if "error:" in each), error)
            self._error = pytest.UsageError(cause) if is_usage else error

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Any:
        config.args[:] = self._wanted  # `addopts` may name others
        # Suites open files from where their authors run pytest.
        is_configured = config.inipath and config.rootpath.is_relative_to(self._tree)
        self._root = config.rootpath if is_configured else self._tree
        os.chdir(self._root)
        yield

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._error = excinfo.value

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return self._relative(collection_path) in self._avoid or None

    def pytest_collectstart(self, collector: Any) -> None:
        if self._progress and isinstance(collector, pytest.Module):
            self._progress.write_text(self._relative(collector.path))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        report = (yield).get_result()
        if not report.passed:
            text = report.longrepr[-1] if report.skipped else report.longreprtext
            errors = re.findall(r"^E +([\w.]+(?:: .*)?)$", text, re.MULTILINE)
            self._failures[self._relative(collector.path)] = "\n".join([text, *errors[-1:]])
            # Otherwise pytest would give up on the other paths that it was given.
            report.outcome, report.longrepr, report.result = "passed", None, []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        if self._progress:
            self._progress.write_text("")
        try:
            self._tests = discovery.benchmarks_among(session.items, self._tree)
            self._action()
        except BaseException as error:
            self._error = error
        return True

    def _relative(self, path: Path) -> str:
        return os.path.relpath(path, self._tree)
