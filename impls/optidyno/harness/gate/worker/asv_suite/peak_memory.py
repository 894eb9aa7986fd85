"""The peak resident memory of a block of code, with that of the processes that it uses."""

from __future__ import annotations

import ctypes
import gc
import os
import re
import resource
import sys
import threading
from contextlib import suppress
from pathlib import Path

_POLL_SECONDS = 0.001
_HAS_PROC = sys.platform == "linux"
_NOT_EXECUTED = 0x40  # PF_FORKNOEXEC, among the flags in /proc/PID/stat


class PeakMemory:
    """After the block, `rise` is its peak over its start, and `total` the peak of all time.

    The kernel keeps each process's peak, but forgets it as the process ends, so children are
    polled. Without /proc, only the largest child counts, and the rise is over the earlier peak.
    """

    def __enter__(self) -> PeakMemory:
        self._earlier_peak = self._start = _most_resident(resource.RUSAGE_SELF)
        self._largest_ended = _most_resident(resource.RUSAGE_CHILDREN)
        self._children_rise = self._children_start = 0
        self._done = threading.Event()
        if _HAS_PROC:
            self._watch()
        return self

    def __exit__(self, *details: object) -> None:
        self._done.set()
        own = _most_resident(resource.RUSAGE_SELF)
        if _HAS_PROC:
            self._thread.join()
            self._poll()
            own = _sizes("self")["VmHWM"]
        ended = _most_resident(resource.RUSAGE_CHILDREN)
        if ended > self._largest_ended:  # one may have peaked and ended between two polls
            # Linux starts a child's figure at its parent's, until that is outgrown.
            inherited = own if _HAS_PROC else 0
            is_its_own = self._children_rise and not self._has_forked and ended > 1.05 * inherited
            self._children_rise = max(self._children_rise, ended - (0 if is_its_own else inherited))
        self.rise = max(own - self._start, 0) + self._children_rise
        self.total = max(self._earlier_peak, self._start + self._children_start + self.rise)

    def _watch(self) -> None:
        gc.collect()
        with suppress(AttributeError):  # glibc would reuse what `setup` freed, unseen
            ctypes.CDLL(None).malloc_trim(0)
        self._family, self._others = {str(os.getpid())}, set[str]()
        self._starts: dict[str, int] = {}
        self._has_forked = False
        for child in self._children():
            with suppress(OSError, KeyError):
                self._starts[child] = _restart_peak(child)
        self._children_start = sum(self._starts.values())
        self._thread = threading.Thread(target=self._keep_polling, daemon=True)
        self._thread.start()
        self._start = _restart_peak("self")

    def _keep_polling(self) -> None:
        while not self._done.wait(_POLL_SECONDS):
            self._poll()

    def _poll(self) -> None:
        rise = 0
        for child in self._children():
            with suppress(OSError, KeyError):  # it has ended
                rise += self._rise_of(child)
        self._children_rise = max(self._children_rise, rise)

    def _rise_of(self, child: str) -> int:
        is_copy = int(_status(child)[6]) & _NOT_EXECUTED
        sizes = _sizes(child)
        if child in self._starts:
            return sizes["VmHWM"] - self._starts[child]
        if not is_copy:
            return sizes["VmHWM"]
        # A fork starts with its parent's pages, which are already counted.
        parent = _sizes(_status(child)[1])
        if (sizes["VmSize"], sizes["VmRSS"]) == (parent["VmSize"], parent["VmRSS"]):
            return 0  # the instant of a vfork
        self._has_forked = True
        return sizes["VmHWM"] - parent["RssAnon"]

    def _children(self) -> set[str]:
        """And theirs in turn."""
        present = set(filter(str.isdigit, os.listdir("/proc")))
        for process in sorted(present - self._family - self._others, key=int):
            with suppress(OSError):
                parent, group = _status(process)[1:3]
                is_ours = parent in self._family or int(group) == os.getpgrp()
                (self._family if is_ours else self._others).add(process)
        return (self._family & present) - {str(os.getpid())}


def _most_resident(whose: int) -> int:
    return resource.getrusage(whose).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _restart_peak(process: str) -> int:
    with suppress(OSError):  # a sandbox may forbid it
        Path(f"/proc/{process}/clear_refs").write_text("5")
    return _sizes(process)["VmHWM"]


def _sizes(process: str) -> dict[str, int]:
    text = Path(f"/proc/{process}/status").read_text(errors="replace")
    return {name: 1024 * int(size) for name, size in re.findall(r"(\w+):\s+(\d+) kB", text)}


def _status(process: str) -> list[str]:
    """The fields of /proc/PID/stat that follow the name."""
    return Path(f"/proc/{process}/stat").read_text(errors="replace").rpartition(")")[2].split()
