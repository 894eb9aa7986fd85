"""Launches many.cu on each piece."""

import struct
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import Program
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends.contract import Solver
from optidyno.de.fitting.backends.cuda.source import Source
from optidyno.de.fitting.job import Job, Piece
from optidyno.devices.cpu.threads import usable_threads
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.cooperative import CooperativeKernel
from optidyno.devices.cuda.runtime import Runtime
from optidyno.devices.cuda.transfers import Finish, Transfers

KERNEL = Path(__file__).with_name("many.cu")
PIECE = struct.Struct(f"7Q4q{layout.SETTINGS.itemsize}s")
"""Matches Piece in many.cu."""

_WORK_IN_PIECE = 4e7  # for each multiprocessor, in one evaluation of all the fits
_MEMORY_SHARE = 0.25


class Rows:
    """Room for a piece. Data that is fitted as it is stored goes up while the model is staged."""

    def __init__(self, job: Job, runtime: Runtime, stack: ExitStack) -> None:
        seen, threads = job.observations, job.threads or usable_threads()
        self.most, self._row_bytes = min(seen.count, seen.most_in_piece), 8 * seen.width
        self.transfers = stack.enter_context(closing(Transfers(runtime, threads)))
        self._address = runtime.allocate(self.most * self._row_bytes)
        self._sent, self._unfinished = range(0), list[Finish]()
        if seen.table is not None:
            self._sent, rows = range(self.most), seen.table[: self.most]
            self._unfinished.append(self.transfers.begin_upload(self._address, rows))

    def address_of(self, piece: Piece) -> int:
        if self._unfinished:
            self._unfinished.pop()()
        if piece.first + len(piece.stored) - 1 in self._sent:
            return self._address + piece.first * self._row_bytes
        self._sent = range(0)
        self.transfers.begin_upload(self._address, piece.stored)()
        return self._address


class ManySolver(Solver):
    def __init__(
        self, job: Job, source: Source, program: Program, runtime: Runtime, rows: Rows
    ) -> None:
        self._runtime, self._settings, self._source = runtime, job.settings().tobytes(), source
        self._rows, self.is_smooth, device = rows, source.is_smooth, runtime.device
        cubin = nvrtc.compile_cubin(KERNEL, source.text, device.architecture)
        self._kernel = CooperativeKernel(cubin, "fit", source.threads, device)
        self._fits_in_block = 1 if source.team_bytes else source.threads
        roomy = _MEMORY_SHARE * device.memory / max(source.team_bytes, 1)
        self._blocks = max(int(min(self._kernel.most_blocks, rows.most, roomy)), 1)
        enough = _WORK_IN_PIECE * device.multiprocessors / (source.work * device.float64_slowdown)
        self.fewest = max(int(enough), self._blocks * self._fits_in_block)
        words = 3 * job.dim, layout.answer_size(job.dim)
        sizes = *(8 * rows.most * each for each in words), program.reals.nbytes, program.ints.nbytes
        # One allocation, since each takes as long as a few thousand fits.
        *offsets, total = np.cumsum([0, *sizes, self._blocks * source.team_bytes, 4]).tolist()
        start = runtime.allocate(total)
        self._addresses = [start + each for each in offsets]
        runtime.overwrite(self._addresses[2], program.reals)
        runtime.overwrite(self._addresses[3], program.ints)

    def solve(
        self, piece: Piece, answers: NDArray[np.float64], must_stop: Callable[[], bool]
    ) -> None:
        runtime, (boxes, found, *_, taken) = self._runtime, self._addresses
        download = self._rows.transfers.begin_download(answers.T, found)
        runtime.overwrite(taken, np.zeros(1, np.uint32))
        runtime.overwrite(boxes, piece.boxes)
        count, pitch = len(answers), piece.boxes[0].size * (len(piece.boxes) > 1)
        sizes = piece.first, count, pitch, self._source.team_bytes // 8
        argument = PIECE.pack(
            self._rows.address_of(piece), *self._addresses, *sizes, self._settings
        )
        self._kernel.launch(min(self._blocks, -(-count // self._fits_in_block)), argument, False)
        download()
