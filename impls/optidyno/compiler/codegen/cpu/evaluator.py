"""An objective as a function that the CPU's kernels call by address."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.cpu.helpers import helpers
from optidyno.compiler.codegen.cpu.llvm import scratch_bytes
from optidyno.compiler.codegen.cpu.machine_code import machine_code
from optidyno.compiler.codegen.cpu.phases import Phases
from optidyno.compiler.ir import CALLBACK_SLOT, FAULT_SLOT, LANES, Fault, Program, padded
from optidyno.compiler.passes import precision, splitting
from optidyno.compiler.refusal import Unsupported
from optidyno.core.errors import ObjectiveError
from optidyno.devices.cpu.memory import aligned_zeros

_MAX_SCRATCH_BYTES = 2**31
_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 6)

InPython = Callable[[NDArray[Any], NDArray[Any]], Any]
"""The cost of a point, given the table of reals, which begins with its problem's data."""


def _at(address: int, count: int, dtype: Any) -> NDArray[Any]:
    return np.frombuffer(
        (ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address), dtype
    )


class Evaluator:
    """The function at `address` is `void (rows, count, costs, reals, ints, scratch)`.

    `rows` holds `LANES` addresses of padded rows, all valid; the first `count` are wanted. A point
    at which the code has a fault goes to `in_python`. With none, its cost is NaN and the fault's
    number is left in `ints`.
    """

    def __init__(
        self,
        program: Program,
        dtype: Any,
        arithmetic: Any = None,
        in_python: InPython | None = None,
    ) -> None:
        self.dtype, self.arithmetic = np.dtype(dtype), np.dtype(arithmetic or dtype)
        self.faults, self.deferrals = program.faults, dict[int, int]()
        """How many points Python has taken, by the number of their fault."""
        self._dim, self._in_python = program.dim, in_python
        self._error: tuple[BaseException, Fault] | None = None
        is_split = splitting.pays_on_cpu(program)
        self._phases = Phases(splitting.split(program, splitting.CPU)) if is_split else None
        program = self._phases.split.program if self._phases else program
        self._scratch_bytes = self._phases.scratch_bytes if self._phases else scratch_bytes(program)
        if self._scratch_bytes > _MAX_SCRATCH_BYTES:
            raise Unsupported(f"needs over {_MAX_SCRATCH_BYTES >> 30} GiB of working arrays")
        self._code = machine_code(
            self._phases or program, self.dtype.itemsize, self.arithmetic.itemsize
        )
        self.address = self._code.address()
        self.reals = precision.as_table(program.reals, self.dtype, self.arithmetic)
        self._callback, self.ints = _SIGNATURE(self._take_faults), program.ints.copy()
        self.ints[CALLBACK_SLOT] = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self._call = _SIGNATURE(self.address)
        self._batch: _Batch | None = None
        self._helped: NDArray[np.uint8] | None = None

    @property
    def is_split(self) -> bool:
        """The lanes share the work of one point, and so can the threads of `helped`."""
        return self._phases is not None

    @contextmanager
    def helped(self, threads: int) -> Iterator[NDArray[np.uint8]]:
        """Gives scratch memory, for one thread at a time, with which a call uses so many threads.

        `costs` uses it meanwhile. A program that is not split gets no help.
        """
        scratch, before = self.scratch(), self._helped
        with ExitStack() as stack:
            if self._phases and threads > 1:
                stack.enter_context(helpers(self._code, self._phases, scratch, threads))
            self._helped, self._batch = scratch, None
            try:
                yield scratch
            finally:
                self._helped, self._batch = before, None

    def _take_faults(
        self, rows: int, count: int, costs: int, reals: int, _: int, numbers: int
    ) -> None:
        results, faults = _at(costs, count, self.dtype), _at(numbers, count, np.int32).tolist()
        for lane, (row, number) in enumerate(
            zip(_at(rows, count, np.int64).tolist(), faults, strict=True)
        ):
            if not number:
                continue
            results[lane], self.deferrals[number] = math.nan, self.deferrals.get(number, 0) + 1
            if self._in_python is None:
                self.ints[FAULT_SLOT] = number
            elif self._error is None:
                table = _at(reals, len(self.reals), self.dtype).view(self.arithmetic)
                try:
                    with np.errstate(all="ignore"):
                        results[lane] = self._in_python(
                            _at(row, self._dim, self.dtype).copy(), table
                        )
                except BaseException as error:  # it cannot pass through compiled code
                    self._error = error, self.faults[number - 1]

    def raise_error(self) -> None:
        """Whatever Python raised at a point that was handed to it."""
        if self._error is None:
            return
        (error, fault), self._error = self._error, None
        if fault.is_error and isinstance(error, Exception):
            cause = f"{type(error).__name__}: {error}"
            raise ObjectiveError(
                f"the objective {fault.what} at a point inside the bounds; {cause}"
            ) from error
        raise error

    def scratch(self) -> NDArray[np.uint8]:
        """One for each thread."""
        return aligned_zeros(self._scratch_bytes, np.uint8)

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        """For one thread at a time."""
        count = len(points)
        if self._batch is None or len(self._batch.costs) < count + LANES:
            scratch = self.scratch() if self._helped is None else self._helped
            self._batch = _Batch(self, count + LANES, self._dim, scratch)
        batch = self._batch
        batch.rows[:count, : self._dim] = points
        batch.rows[count : -(-count // LANES) * LANES] = batch.rows[
            count - 1
        ]  # for the spare lanes
        starts, ends, *tables = batch.addresses
        for first in range(0, count, LANES):
            self._call(
                starts + 8 * first,
                min(LANES, count - first),
                ends + self.dtype.itemsize * first,
                *tables,
            )
        self.raise_error()
        return batch.costs[:count].copy()


class _Batch:
    """Memory for calls from Python, kept because asking NumPy for an address is slow."""

    def __init__(self, evaluator: Evaluator, count: int, dim: int, scratch: NDArray[Any]) -> None:
        self.rows = np.zeros((count, padded(dim)), evaluator.dtype)
        self.costs, self._scratch = np.empty(count, evaluator.dtype), scratch
        self._starts = self.rows.ctypes.data + self.rows.strides[0] * np.arange(count)
        arrays = self._starts, self.costs, evaluator.reals, evaluator.ints, self._scratch
        self.addresses = [each.ctypes.data for each in arrays]
