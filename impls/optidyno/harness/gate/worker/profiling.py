"""Profiles a benchmark, and charges a library's time to the project's function that called it."""

from __future__ import annotations

import cProfile
import os
import re
import sys
import threading
import time
from collections import defaultdict
from types import CodeType
from typing import Any

from .prepared import Prepared, Skipped
from .waits import Waits

_OWN_FOLDER = os.path.dirname(__file__) + os.sep
_BUSY_SHARE = 0.97
_COMPREHENSION = re.compile(r"(\.<locals>)?\.<(listcomp|setcomp|dictcomp|genexpr)>")


class _Profile(cProfile.Profile):
    """A built-in function's time is its caller's. Python 3.14 ignores that in the constructor."""

    def enable(self, subcalls: bool = True, builtins: bool = False) -> None:
        super().enable(subcalls, builtins)


def profile(benchmark: Prepared, number: int, roots: list[str], on_cpu: bool) -> dict[str, Any]:
    """Each function's place, own seconds and calls by caller, for one call of the benchmark.

    `roots` are the folders of the project's code and of its benchmarks. `on_cpu` uses the thread's
    CPU time, which other programs do not disturb; `is_busy` says whether that would miss nothing.
    """
    if not benchmark.is_in_process:
        raise Skipped("its work is in another process")
    clock: Any = {"timer": time.thread_time_ns, "timeunit": 1e-9} if on_cpu else {}
    profiles = [_Profile(**clock)]

    def profile_thread(*_: object) -> None:
        own = _Profile()
        profiles.append(own)
        own.enable()

    if sys.version_info < (3, 12):  # from then on, one profiler sees every thread
        threading.setprofile(profile_thread)
    began, cpu = time.perf_counter(), time.thread_time()
    with Waits() as waits:
        benchmark.run(number, lambda: profiles[0])
    busy = (time.thread_time() - cpu) / (time.perf_counter() - began) + waits.share
    graph = _CallGraph([entry for each in profiles for entry in each.getstats()], roots)
    return {"functions": graph.functions(1 / number), "is_busy": busy > _BUSY_SHARE}


class _CallGraph:
    def __init__(self, entries: list[Any], roots: list[str]) -> None:
        self._entries, self._roots = entries, [os.path.join(each, "") for each in roots]
        self._callers: dict[CodeType, list[tuple[CodeType, Any]]] = defaultdict(list)
        for entry in entries:
            for call in entry.calls or ():
                self._callers[call.code].append((entry.code, call))
        self._owners = self._find_owners()

    def functions(self, scale: float) -> list[dict[str, Any]]:
        found: dict[tuple[str, str], dict[str, Any]] = {}

        def record(code: CodeType) -> dict[str, Any]:
            file, name = key = self._file(code) or os.path.basename(code.co_filename), _name(code)
            blank = {"file": file, "function": name, "line": code.co_firstlineno, "seconds": 0.0}
            each = found.setdefault(key, blank | {"calls": 0.0, "callers": defaultdict(float)})
            each["line"] = min(each["line"], code.co_firstlineno)
            return each

        for entry in self._entries:
            code, left = entry.code, entry.inlinetime
            if code.co_filename.startswith(_OWN_FOLDER):
                continue
            if not self._file(code):
                for caller, call in self._callers[code]:
                    for owner, share in self._owners.get(caller, {}).items():
                        record(owner)["seconds"] += share * call.inlinetime * scale
                        left -= share * call.inlinetime
                if left <= 0.01 * entry.inlinetime:  # more is an event loop's, or a thread pool's
                    continue
            own = record(code)
            own["seconds"] += left * scale
            if not _COMPREHENSION.search(_full_name(code)):
                own["calls"] += entry.callcount * scale
                for caller, call in self._callers[code]:
                    if self._file(caller) and caller is not code:
                        own["callers"][_name(caller)] += call.callcount * scale
        return list(found.values())

    def _find_owners(self) -> dict[CodeType, dict[CodeType, float]]:
        """The project's nearest callers of each function, with shares by time, as in gprof.

        Libraries recurse, so the shares are passed down in sweeps until they reach nothing new.
        """
        owners = {each.code: {each.code: 1.0} for each in self._entries if self._file(each.code)}
        libraries = [each for each in self._callers if each not in owners]
        known = 0
        while known < (known := sum(map(len, owners.values()))):
            for code in libraries:
                weights: dict[CodeType, float] = defaultdict(float)
                for caller, call in self._callers[code]:
                    for owner, share in owners.get(caller, {}).items():
                        weights[owner] += share * (call.totaltime + 1e-12)
                total = sum(weights.values())
                owners[code] = {owner: each / total for owner, each in weights.items()}
        return owners

    def _file(self, code: CodeType) -> str | None:
        """Its path in the project, or None if it is a library's."""
        path = code.co_filename
        return next((path[len(root) :] for root in self._roots if path.startswith(root)), None)


def _full_name(code: CodeType) -> str:
    return getattr(code, "co_qualname", code.co_name)


def _name(code: CodeType) -> str:
    return _COMPREHENSION.sub("", _full_name(code))
