"""Launches one.cu for each evaluation of a search that runs on the host."""

import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import Program
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends.contract import CalledBack
from optidyno.de.fitting.backends.cuda.source import Source
from optidyno.de.fitting.job import Job, Piece
from optidyno.devices.cuda import nvrtc, pinned
from optidyno.devices.cuda.cooperative import CooperativeKernel
from optidyno.devices.cuda.runtime import Runtime

KERNEL = Path(__file__).with_name("one.cu")
CALL = struct.Struct("6Q")
"""Matches Call in one.cu, up to the point."""

_BARRIER_BYTES = 128


class TeamSums(CalledBack):
    def __init__(self, job: Job, source: Source, program: Program, runtime: Runtime) -> None:
        super().__init__(job, source.is_linear)
        cubin = nvrtc.compile_cubin(KERNEL, source.text, runtime.device.architecture)
        self._kernel = CooperativeKernel(cubin, "evaluate", source.threads, runtime.device)
        self._runtime, self._blocks = runtime, min(source.most_blocks, self._kernel.most_blocks)
        self._found = runtime.pinned(8 * layout.count_sums(job.dim)).view(float)
        self._row, ints = runtime.upload(program.reals), runtime.upload(program.ints)
        memory = runtime.allocate(source.team_bytes)
        barrier = runtime.upload(np.zeros(_BARRIER_BYTES, np.uint8))
        self._addresses = CALL.pack(
            self._row, self._row, ints, memory, barrier, self._found.ctypes.data
        )

    def load(self, piece: Piece) -> None:
        """The reals begin with room for it."""
        self._runtime.overwrite(self._row, piece.rows[0])

    def at(self, point: NDArray[np.float64]) -> NDArray[np.float64]:
        self._kernel.launch(self._blocks, self._addresses + point.tobytes(), self._blocks > 1)
        pinned.wait()
        return self._found
