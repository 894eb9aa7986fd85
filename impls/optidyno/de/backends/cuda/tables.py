"""What every fused kernel reads on the device: the box, the objective's tables, and the data."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.gpu import tables as gpu_tables
from optidyno.compiler.codegen.gpu.cuda import DeviceObjective
from optidyno.compiler.ir import padded
from optidyno.de.backends.contract import side_by_side
from optidyno.de.backends.cuda.header import box_pitch
from optidyno.de.job import Problems, Task
from optidyno.devices.cuda import arrays
from optidyno.devices.cuda.runtime import Runtime

_BYTES_AT_ONCE = 2**29


class Buffers:
    """Device memory by name. One that must grow loses its contents."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._known: dict[str, tuple[int, int]] = {}

    def room(self, name: str, size: int) -> int:
        if (before := self._known.get(name, (0, 0))[1]) < size:
            size = max(size, 2 * before)  # the runtime frees nothing until it closes
            self._known[name] = self._runtime.allocate(size), size
        return self._known[name][0]

    def upload(self, name: str, array: NDArray[Any]) -> int:
        self._runtime.overwrite(address := self.room(name, array.nbytes), array)
        return address


def _padded(rows: NDArray[Any]) -> NDArray[Any]:
    dim = rows.shape[-1]
    return np.pad(rows, [*[(0, 0)] * (rows.ndim - 1), (0, padded(dim) - dim)])


class Tables:
    def __init__(self, job: Task, runtime: Runtime, form: DeviceObjective | None = None) -> None:
        """`form` stands in for the objective's form for one thread."""
        self._runtime, self._buffers = runtime, Buffers(runtime)
        self.objective = objective = form or job.objective.for_gpu()
        objective.check_room(runtime.device)
        self._box_bytes = box_pitch(job) * job.dtype.itemsize
        reals, ints = gpu_tables.upload(objective, runtime)
        self.fields: dict[str, Any] = {
            "lower": runtime.upload(_padded(job.objective.lower)),
            "upper": runtime.upload(_padded(job.objective.upper)),
            "x0": runtime.upload(_padded(job.x0)) if len(job.x0) else 0,
            "reals": reals,
            "ints": ints,
            "target": math.nan if job.target is None else job.target,
        }

    def raise_fault(self) -> None:
        if self.objective.faults:
            self.objective.raise_fault(self._runtime.download(self.fields["ints"], 1, np.int64)[0])

    def set_problem(self, one: Problems) -> None:
        """Puts its box, its `x0` and its data where `fields` has the first problem's."""
        if (box := one.boxes()) is not None:
            for name, rows in {"lower": box[0], "upper": box[1], "x0": box[2:]}.items():
                if self.fields[name]:
                    self._runtime.overwrite(self.fields[name], _padded(rows))
        address, dtype = self.fields["reals"], self.objective.arithmetic
        for each in one.data:
            if arrays.is_on_gpu(each):
                arrays.copy_to(address, dtype, each)
            else:
                self._runtime.overwrite(address, side_by_side([each], 1, dtype, dtype))
            address += math.prod(each.shape) * dtype.itemsize

    def in_parts(
        self, count: int, problems: Problems, bytes_each: int
    ) -> Iterator[tuple[slice, dict[str, int]]]:
        """As many problems as fit at once, and the fields that are their own.

        Each has its own copy of the reals if it has data.
        """
        data, boxes = problems.data, problems.boxes()
        own_bytes = gpu_tables.bytes_before(self.objective) + self.objective.reals.nbytes
        at_once = max(_BYTES_AT_ONCE // (bytes_each + own_bytes * bool(data) + self._box_bytes), 1)
        copy = self._copy_on_gpu if self.objective.device_tables else self._copy_from_host
        for first in range(0, count, at_once):
            part, fields = slice(first, first + at_once), self.fields | {"reals_each": 0}
            if data:
                fields["reals"] = copy([n[part] for n in data])
                fields["reals_each"] = own_bytes // self.objective.reals.itemsize
            if boxes is not None:
                start = self._buffers.upload("boxes", rows := _padded(boxes[part]))
                names = ("lower", "upper", "x0")[: rows.shape[1]]
                fields |= {name: start + n * rows[0, 0].nbytes for n, name in enumerate(names)}
            yield part, fields

    def bytes_each(self, fields: dict[str, int]) -> dict[str, int]:
        """From one problem's to the next's, in a part's fields."""
        each = {name: self._box_bytes for name in ("lower", "upper", "x0") if fields[name]}
        return each | {"reals": fields["reals_each"] * self.objective.reals.itemsize}

    def _copy_from_host(self, data: list[NDArray[Any]]) -> int:
        """The address of the first problem's reals."""
        reals = self.objective.reals
        rows = side_by_side(data, len(data[0]), reals.dtype, self.objective.arithmetic)
        copies = np.tile(reals, (len(rows), 1))
        copies[:, : rows.shape[1]] = rows
        return self._buffers.upload("reals", copies)

    def _copy_on_gpu(self, data: list[Any]) -> int:
        """The same, where some of the data or of the shared tables is there already."""
        objective, count = self.objective, len(data[0])
        example, dtype = objective.device_tables[0].source, objective.arithmetic
        before = gpu_tables.bytes_before(objective)
        pitch = (before + objective.reals.nbytes) // dtype.itemsize
        start = self._buffers.room("reals", count * pitch * dtype.itemsize)
        shared = arrays.view_beside(example, self.fields["reals"] - before, pitch, dtype)
        arrays.copy_to(start, dtype, shared[None], count, pitch)
        address = start + before
        for each in data:
            rows = each if arrays.is_on_gpu(each) else arrays.beside(example, each)
            arrays.copy_to(address, dtype, rows, count, pitch)
            address += math.prod(each.shape[1:]) * dtype.itemsize
        return start + before
