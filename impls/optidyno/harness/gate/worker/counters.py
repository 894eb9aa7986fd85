"""Two ways to count this thread's instructions on Linux: the CPU's counter, and callgrind."""

from __future__ import annotations

import ctypes
import glob
import math
import mmap
import os
import platform
import re
import struct
import time
from pathlib import Path

CALLGRIND_FILES = "_GATE_CALLGRIND_FILES"
"""The variable that holds how their names begin, in a process that runs under callgrind."""

_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
INSTRUCTIONS = (0, 1)  # PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS
_WITH_TIMES = 0b11  # PERF_FORMAT_TOTAL_TIME_ENABLED and _RUNNING
_USER_ONLY = 0b110_0000  # exclude_kernel and exclude_hv, which needs no privilege
_CLOSE_ON_EXEC = 8

# Valgrind takes a request from a run of instructions that does nothing on a real CPU. Each of these
# is a C function of the request's address, so that no compiler is needed.
_REQUEST_CODE = {
    # mov rax, rdi; rol rdi by 3, 13, 61 and 51; xchg rbx, rbx; ret
    "x86_64": "4889f8 48c1c703 48c1c70d 48c1c73d 48c1c733 4887db c3",
    # mov x4, x0; ror x12 by 3, 13, 51 and 61; orr x10, x10, x10; ret
    "aarch64": "e40300aa 8c0dcc93 8c35cc93 8ccdcc93 8cf5cc93 4a010aaa c0035fd6",
}
MACHINES = tuple(_REQUEST_CODE)
_DUMP, _ZERO, _START, _STOP = 0x43540000, 0x43540001, 0x43540004, 0x43540005
_LONG_SET_UP_SECONDS = 2.0


class HardwareCounter:
    """Adds up the instructions of each `with` block, by perf_event_open(2)."""

    def __init__(self, event: tuple[int, int] = INSTRUCTIONS) -> None:
        kind, which = event
        attributes = struct.pack("IIQ16xQQ16x", kind, 64, which, _WITH_TIMES, _USER_ONLY)
        call = map(ctypes.c_long, (_PERF_EVENT_OPEN[platform.machine()], 0, -1, -1, _CLOSE_ON_EXEC))
        descriptor = ctypes.CDLL(None, use_errno=True).syscall(next(call), attributes, *call)
        if descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        self._file = os.fdopen(descriptor, "rb", buffering=0)
        self.total = 0

    def __enter__(self) -> None:
        self._before = self._file.read(24)

    def __exit__(self, *details: object) -> None:
        readings = (struct.unpack("3Q", each) for each in (self._file.read(24), self._before))
        count, enabled, running = map(int.__sub__, *readings)
        if running < enabled:  # a scaled count would be an estimate
            raise OSError("the CPU's counter ran for only part of the time")
        self.total += count

    def close(self) -> None:
        self._file.close()


class Callgrind:
    """The same, under callgrind. Instrumented code is ten times as slow, and takes a while to make.

    So instrumentation starts with the first block, and stays on unless set-up between them is long.
    """

    def __init__(self) -> None:
        self._code = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, 0b111)  # read, write and run
        self._code.write(bytes.fromhex(_REQUEST_CODE[platform.machine()]))
        address = ctypes.addressof(ctypes.c_char.from_buffer(self._code))
        self._send = ctypes.PYFUNCTYPE(None, ctypes.c_char_p)(address)
        self._files = glob.escape(f"{os.environ[CALLGRIND_FILES]}.{os.getpid()}.") + "*"
        self._zero, self._dump, self._start, self._stop = (
            struct.pack("Q40x", each) for each in (_ZERO, _DUMP, _START, _STOP)
        )
        self._stops, self._ended = False, math.inf
        self.total = 0

    def __enter__(self) -> None:
        self._stops |= time.process_time() - self._ended > _LONG_SET_UP_SECONDS
        self._send(self._start)
        self._send(self._zero)

    def __exit__(self, *details: object) -> None:
        self._send(self._dump)
        if self._stops:
            self._send(self._stop)
        if not (dumps := list(map(Path, glob.glob(self._files)))):
            raise OSError("callgrind wrote no counts")
        for dump in dumps:
            self.total += int(re.findall(rb"\ntotals: (\d+)", dump.read_bytes())[0])
            dump.unlink()
        self._ended = time.process_time()
