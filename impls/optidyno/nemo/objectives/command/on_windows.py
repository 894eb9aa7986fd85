"""A running command on Windows: a job object, which accounts for all its processes and ends them.

The structures are those of winnt.h, with the fields that are not used as padding.
"""

import ctypes
import math
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from ctypes import c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import psutil

from optidyno.nemo.objectives.command.templates import ASSIGNMENT

assert sys.platform == "win32"  # for mypy

_KERNEL = ctypes.WinDLL("kernel32", use_last_error=True)
_KERNEL.CreateJobObjectW.restype = c_void_p
_SUSPENDED = 0x4
_NO_CRASH_DIALOG, _KILL_ON_CLOSE = 0x400, 0x2000
_TICKS_PER_SECOND, _FIRST_EXCEPTION_CODE = 1e7, 0xC000_0000
_ENDING_SECONDS, _POLL_SECONDS = 5.0, 0.005


class _Accounts(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION."""

    KIND = 1
    _fields_ = (
        ("user_ticks", c_int64),
        ("kernel_ticks", c_int64),
        ("_this_period", c_int64 * 2),
        ("_totals", c_uint32 * 2),
        ("active_processes", c_uint32),
        ("_terminated", c_uint32),
    )


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, in a 64-bit process."""

    KIND = 9
    _fields_ = (
        ("_times", c_int64 * 2),
        ("flags", c_uint32),
        ("_basic_limits", c_int64 * 5),
        ("_input_and_output", c_int64 * 6),
        ("_memory_limits", c_size_t * 2),
        ("peak_process_bytes", c_size_t),
        ("_peak_job_bytes", c_size_t),
    )


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _program(name: str, folder: Path | None) -> str:
    """Windows would look for it from the tuner's folder, not the command's."""
    path = os.path.abspath(os.path.join(folder or "", name))
    is_there = os.path.isfile(path) or os.path.isfile(f"{path}.exe")
    return path if is_there or os.path.dirname(name) else name


class Running:
    """As `on_posix.Running`."""

    def __init__(self, command: Sequence[str], cwd: Path | None, env: Any, **options: Any) -> None:
        words, env = list(command), dict(env or os.environ)
        if words[0] == "env" and len(words) > 2 and ASSIGNMENT.match(words[1]):  # Windows has none
            del words[0]
            while len(words) > 1 and ASSIGNMENT.match(words[0]):
                name, _, value = words.pop(0).partition("=")
                env[name.upper()] = value
        self._job = c_void_p(_checked(_KERNEL.CreateJobObjectW(None, None)))
        self._process: Any = None
        try:
            limits = _Limits(flags=_NO_CRASH_DIALOG | _KILL_ON_CLOSE)
            arguments = limits.KIND, ctypes.byref(limits), ctypes.sizeof(limits)
            _checked(_KERNEL.SetInformationJobObject(self._job, *arguments))
            # Suspended, it can start nothing outside the job. In a group, Ctrl-C passes it by.
            self._process = subprocess.Popen(
                [_program(words[0], cwd), *words[1:]],
                cwd=cwd,
                env=env,
                creationflags=_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP,
                **options,
            )
            _checked(_KERNEL.AssignProcessToJobObject(self._job, c_void_p(self._process._handle)))
            suspended = psutil.Process(self._process.pid)
            self._started, self._seconds = time.perf_counter(), math.nan
            suspended.resume()
        except BaseException as error:
            if self._process:
                self._process.kill()
            _KERNEL.CloseHandle(self._job)
            if isinstance(error, OSError | psutil.Error):
                raise OSError(f"cannot run {words[0]}: {error}") from None
            raise

    def _read(self, kind: Any) -> Any:
        found = kind()
        arguments = kind.KIND, ctypes.byref(found), ctypes.sizeof(found), None
        _checked(_KERNEL.QueryInformationJobObject(self._job, *arguments))
        return found

    def wait(self) -> None:
        self._process.wait()
        self._seconds = time.perf_counter() - self._started

    def end(self) -> tuple[str | None, dict[str, float], float]:
        try:
            _checked(_KERNEL.TerminateJobObject(self._job, 1))
            # A process keeps its files from the next build until it has quite gone.
            deadline = time.monotonic() + _ENDING_SECONDS
            while self._read(_Accounts).active_processes and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            accounts, peak = self._read(_Accounts), self._read(_Limits).peak_process_bytes
        finally:
            _KERNEL.CloseHandle(self._job)
        if status := self._process.wait():
            return f"exit status {status if status < _FIRST_EXCEPTION_CODE else hex(status)}", {}, 0
        metrics = {"time": self._seconds}
        if peak:  # Wine keeps no accounts
            ticks = accounts.user_ticks + accounts.kernel_ticks
            metrics |= {"cpu_time": ticks / _TICKS_PER_SECOND, "memory": float(peak)}
        return None, metrics, math.inf
