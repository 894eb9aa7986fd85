"""The threads that help a split evaluation. While there is work they stay in compiled code."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.cpu.machine_code import MachineCode
from optidyno.compiler.codegen.cpu.phases import CONTROL_OFFSET, Phases
from optidyno.compiler.codegen.cpu.threads import CONTROL, HELPER_ENTRY_POINT, LINE
from optidyno.devices.cpu.memory import aligned_zeros
from optidyno.devices.cpu.threads import yield_address

_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)
_NAP_SECONDS = 1e-3


@contextmanager
def helpers(
    code: MachineCode, phases: Phases, scratch: NDArray[np.uint8], threads: int
) -> Iterator[None]:
    """Inside the block, a call with that scratch memory has so many threads, its own included."""
    control = scratch[CONTROL_OFFSET:][: CONTROL.itemsize].view(CONTROL)
    queues, stop = aligned_zeros(threads * LINE, np.uint8), Event()
    control["queues"], control["yield_cpu"] = queues.ctypes.data, yield_address()
    control["threads"], help_ = threads, _SIGNATURE(code.address(HELPER_ENTRY_POINT))

    def serve(thread: int) -> None:
        own = aligned_zeros(phases.memory.own_bytes + LINE, np.uint8)
        while not stop.is_set():
            help_(control.ctypes.data, own.ctypes.data, thread)
            done = int(control["done"][0])
            while done == control["done"][0] and not stop.wait(_NAP_SECONDS):
                continue

    started: list[Thread] = []
    try:
        for thread in range(1, threads):
            (helper := Thread(target=serve, args=(thread,), daemon=True)).start()
            started.append(helper)
        yield
    finally:
        stop.set()
        control["is_stopped"] = 1
        for helper in started:
            helper.join()
