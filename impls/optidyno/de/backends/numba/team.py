"""Helper threads that stay in compiled code, and take the work that team_kernel.py shares out."""

import ctypes
import os
import threading
from contextlib import suppress
from typing import Any

import numpy as np

from optidyno.de.backends.numba import team_kernel as kernel
from optidyno.de.backends.numba.team_kernel import FIRST_THREAD, IS_ASLEEP, LINE, LOCK
from optidyno.devices.cpu.memory import aligned_zeros
from optidyno.devices.cpu.threads import yield_address

NANOSECONDS_PER_TICKET = 1500
"""The least that is worth handing to a thread that is engaged already."""

# Python's own locks are portable, and need no GIL.
_new_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
_acquire, _release, _free = (
    ctypes.PYFUNCTYPE(None, ctypes.c_void_p, *more)((f"PyThread_{name}_lock", ctypes.pythonapi))
    for name, more in (("acquire", [ctypes.c_int]), ("release", []), ("free", []))
)


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class Team:
    """The calling thread is its leader, and number 0. It has no helpers until `start`."""

    def __init__(self, size: int) -> None:
        self.size, self._helpers, self._process = size, list[threading.Thread](), os.getpid()
        self._words = aligned_zeros(FIRST_THREAD + LINE * size, np.int64)
        self._words[kernel.THREADS] = 1
        self._words[kernel.NANOSECONDS_PER_TICKET] = NANOSECONDS_PER_TICKET
        self._lines = self._words[FIRST_THREAD:].reshape(size, LINE)
        self.address: int = self._words.ctypes.data
        self.is_started = False

    def start(self) -> None:
        words, self.is_started = self._words, True
        words[kernel.YIELD] = yield_address()
        words[kernel.ACQUIRE], words[kernel.RELEASE] = _address(_acquire), _address(_release)
        with suppress(RuntimeError):  # the system allows no more threads
            for number in range(1, self.size):
                self._lines[number, LOCK] = lock = _new_lock()
                _acquire(lock, 1)
                helper = threading.Thread(target=self._help, args=(number,), daemon=True)
                helper.start()
                self._helpers.append(helper)
                words[kernel.THREADS] = number + 1

    def _help(self, number: int) -> None:
        kernel.help_until_closed(self.address, number)

    def close(self) -> None:
        self._words[kernel.THREADS] = self._words[kernel.IS_CLOSED] = 1
        if os.getpid() != self._process:  # a forked child has none of the threads
            return
        # A helper may be about to sleep, or about to be woken by another. So parents end first.
        for line, helper in zip(self._lines[1:], self._helpers, strict=False):
            while helper.is_alive():
                if line[IS_ASLEEP]:
                    line[IS_ASLEEP] = 0
                    _release(int(line[LOCK]))
                helper.join(1e-3)
            _free(int(line[LOCK]))
        self._helpers = []
