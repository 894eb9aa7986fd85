"""What every fused kernel reads on the device: the box, the objective's tables, and the data."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.cuda import DeviceObjective
from optidyno.compiler.ir import padded
from optidyno.de.backends.contract import side_by_side
from optidyno.de.job import Task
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


class Tables:
    def __init__(self, job: Task, runtime: Runtime, form: DeviceObjective | None = None) -> None:
        """`form` stands in for the objective's form for one thread."""
        self._runtime, self._buffers = runtime, Buffers(runtime)
        self.objective = objective = form or job.objective.for_gpu()
        objective.check_room(runtime.device)

        def upload_rows(rows: NDArray[Any]) -> int:
            padding = (0, 0), (0, padded(job.dim) - job.dim)
            return runtime.upload(np.pad(np.atleast_2d(rows), padding))

        self.fields: dict[str, Any] = {
            "lower": upload_rows(job.objective.lower),
            "upper": upload_rows(job.objective.upper),
            "x0": upload_rows(job.x0) if len(job.x0) else 0,
            "reals": runtime.upload(objective.reals),
            "ints": runtime.upload(objective.ints),
            "target": math.nan if job.target is None else job.target,
        }

    def raise_fault(self) -> None:
        if self.objective.faults:
            self.objective.raise_fault(self._runtime.download(self.fields["ints"], 1, np.int64)[0])

    def in_parts(
        self, count: int, data: list[NDArray[Any]], bytes_each: int
    ) -> Iterator[tuple[slice, dict[str, int]]]:
        """As many problems as fit at once, each with its own copy of the reals if it has data."""
        reals = self.objective.reals
        at_once = max(_BYTES_AT_ONCE // (bytes_each + reals.nbytes * bool(data)), 1)
        for first in range(0, count, at_once):
            part, fields = (
                slice(first, first + at_once),
                {"reals": self.fields["reals"], "reals_each": 0},
            )
            if data:
                rows = side_by_side(
                    [each[part] for each in data],
                    len(data[0][part]),
                    reals.dtype,
                    self.objective.arithmetic,
                )
                copies = np.tile(reals, (len(rows), 1))
                copies[:, : rows.shape[1]] = rows
                fields = {"reals": self._buffers.upload("reals", copies), "reals_each": len(reals)}
            yield part, fields
