"""How many threads to start, and how compiled code waits for one."""

import ctypes
import os
import sys


def yield_address() -> int:
    """Of the system's function that lets another thread run."""
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def usable_threads() -> int:
    """Numba's default, without importing it: `NUMBA_NUM_THREADS`, or this process's cores."""
    if (given := os.environ.get("NUMBA_NUM_THREADS", "")).isdigit() and int(given):
        return int(given)
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
