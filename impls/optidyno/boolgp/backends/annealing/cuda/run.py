"""Copies a batch to a GPU, anneals it there in one launch, and copies it back."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.backends.annealing import batch as b
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.driver import Device
from optidyno.devices.cuda.runtime import Runtime
from optidyno.devices.cuda.selection import open_runtime

_ARRAYS = [
    "fields",
    "gates",
    "outputs",
    "arrivals",
    "deadlines",
    "samples",
    "table",
    "links",
    "memory",
]
_SIZES = [
    "signals",
    "most_outputs",
    "inputs",
    "blocks",
    "delay",
    "xor_weight",
    "free_inverters",
    "ands",
    "xor_polarity",
    "row_bytes",
    "list_bytes",
]
BATCH = np.dtype([(n, "u8") for n in _ARRAYS] + [(n, "u4") for n in _SIZES], align=True)
"""The struct in chain.cuh."""

_GOAL_ROWS = 2 * (b.LINKS + 1)
_RESERVED_BYTES, _MOST_BLOCKS = 1024, 32  # for each block, and on a multiprocessor
_MOST_WAVES = 2


class Layout(NamedTuple):
    """A chain's memory, and which of it is shared memory."""

    row_bytes: int
    list_bytes: int
    shared_lists: bool
    shared_rows: bool

    @property
    def shared_bytes(self) -> int:
        return self.list_bytes * self.shared_lists + self.row_bytes * self.shared_rows

    def resident(self, device: Device) -> int:
        """How many chains run at once."""
        each = (device.shared_bytes + _RESERVED_BYTES) // (self.shared_bytes + _RESERVED_BYTES)
        return device.multiprocessors * min(each, _MOST_BLOCKS)


def choose_layout(signals: int, words: int, chains: float, device: Device) -> Layout:
    """Shared memory makes a chain quick, but lets few run at once."""
    rows = -(-((2 * signals + _GOAL_ROWS) * 8 * words + 4 * _GOAL_ROWS * signals) // 128) * 128
    lists = -(-(27 * signals + 8 * b.LINKS + 4 * _GOAL_ROWS) // 128) * 128
    layouts = (Layout(rows, lists, True, n) for n in (True, False))
    fitting = [each for each in layouts if each.resident(device)]
    roomy = (each for each in fitting if chains <= _MOST_WAVES * each.resident(device))
    return next(roomy, fitting[-1] if fitting else Layout(rows, lists, False, False))


def compile_kernel(device: Device, **macros: int) -> bytes:
    """With those constants, and all of `batch.py`'s."""
    constants = {name: value for name, value in vars(b).items() if isinstance(value, int)}
    constants |= {"GOAL_ROWS": _GOAL_ROWS, "MOST_BLOCKS": _MOST_BLOCKS} | macros
    header = "".join(f"constexpr int {name} = {value:d};\n" for name, value in constants.items())
    return nvrtc.compile_cubin(Path(__file__).with_name("anneal.cu"), header, device.architecture)


class _Buffers:
    """Memory on the GPU, by name, which is kept from one batch to the next."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._held = runtime, dict[str, tuple[int, int]]()

    def reserve(self, name: str, size: int) -> int:
        if self._held.get(name, (0, -1))[1] < size:
            room = size + size // 2 + 16
            self._held[name] = self._runtime.allocate(room), room
        return self._held[name][0]

    def upload(self, name: str, array: NDArray[Any], copies: int = 1) -> int:
        address = self.reserve(name, copies * array.nbytes)
        if array.size:
            self._runtime.overwrite(address, array)
        return address


@contextmanager
def start(name: str, options: b.Options) -> Iterator[b.Annealer]:
    with open_runtime(name, options.device) as runtime:
        device, buffers = runtime.device, _Buffers(runtime)

        def anneal(batch: b.Batch) -> None:
            (chains, signals, _), words = batch.gates.shape, batch.samples.shape[2]
            layout, given = choose_layout(signals, words, chains, device), batch._asdict()
            given |= batch.rules._asdict() | layout._asdict()
            for each in _ARRAYS[:-1]:  # the outputs have a working copy after them
                given[each] = buffers.upload(each, given[each], 1 + (each == "outputs"))
            spilled = chains * (layout.row_bytes + layout.list_bytes) * (not layout.shared_rows)
            given["memory"] = buffers.reserve("memory", spilled)
            given |= {
                "signals": signals,
                "most_outputs": batch.outputs.shape[1],
                "blocks": len(batch.table),
            }
            began = time.perf_counter()
            cubin = compile_kernel(
                device,
                WORDS=2 * words,
                SHARED_LISTS=layout.shared_lists,
                SHARED_ROWS=layout.shared_rows,
                HAS_CARES=batch.has_cares,
                IS_TIMED=batch.arrivals.shape[1] > 0,
                HAS_LOOKUPS=bool({b.IF_LINK, b.LOOKUP_LINK} & {*batch.rules.links.tolist()}),
            )
            options.set_aside(time.perf_counter() - began)
            launch = runtime.kernel(
                cubin, "anneal", [f"{BATCH.itemsize}s"], chains, 32, layout.shared_bytes
            )
            launch(np.array([tuple(given[each] for each in _ARRAYS + _SIZES)], BATCH).tobytes())
            for each in ("fields", "gates", "outputs", *["samples"] * bool(len(batch.table))):
                runtime.read_into(getattr(batch, each), given[each])

        def capacity(signals: int, words: int) -> int:
            return choose_layout(signals, words, math.inf, device).resident(device)

        yield b.Annealer(anneal, capacity)
