"""Launches many.cu on each piece."""

import struct
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import Program
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends.contract import Solver
from optidyno.de.fitting.backends.cuda.source import Source
from optidyno.de.fitting.job import Job, Piece
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.cooperative import CooperativeKernel
from optidyno.devices.cuda.runtime import Runtime

KERNEL = Path(__file__).with_name("many.cu")
PIECE = struct.Struct(f"7Q4q{layout.SETTINGS.itemsize}s")
"""Matches Piece in many.cu."""

_WORK_IN_PIECE = 4e7  # for each multiprocessor, in one evaluation of all the fits
_MEMORY_SHARE, _LINE = 0.25, 256


class ManySolver(Solver):
    def __init__(self, job: Job, source: Source, program: Program, runtime: Runtime) -> None:
        seen, device = job.observations, runtime.device
        self._runtime, self._settings, self._source = runtime, job.settings().tobytes(), source
        cubin = nvrtc.compile_cubin(KERNEL, source.text, device.architecture)
        self._kernel = CooperativeKernel(cubin, "fit", source.threads, device)
        self._fits_in_block = 1 if source.team_bytes else source.threads
        roomy = _MEMORY_SHARE * device.memory / max(source.team_bytes, 1)
        self._blocks = max(int(min(self._kernel.most_blocks, seen.count, roomy)), 1)
        enough = _WORK_IN_PIECE * device.multiprocessors / (source.work * device.float64_slowdown)
        self.fewest = max(int(enough), self._blocks * self._fits_in_block)
        self.is_smooth, most = source.is_smooth, min(seen.count, seen.most_in_piece)
        sizes = (
            8 * most * seen.width,
            8 * 3 * job.dim * most,
            8 * most * layout.answer_size(job.dim),
            program.reals.nbytes,
            program.ints.nbytes,
            self._blocks * source.team_bytes,
            4,
        )
        # One allocation, since each takes as long as a few thousand fits.
        *offsets, total = np.cumsum([0, *(-(-each // _LINE) * _LINE for each in sizes)]).tolist()
        start = runtime.allocate(total)
        self._addresses = [start + each for each in offsets]
        runtime.overwrite(self._addresses[3], program.reals)
        runtime.overwrite(self._addresses[4], program.ints)

    def solve(
        self, piece: Piece, answers: NDArray[np.float64], must_stop: Callable[[], bool]
    ) -> None:
        runtime, (rows, boxes, found, *_, taken) = self._runtime, self._addresses
        for address, array in (
            (taken, np.zeros(1, np.uint32)),
            (boxes, piece.boxes),
            (rows, piece.rows),
        ):
            runtime.overwrite(address, array)
        count, pitch = len(answers), piece.boxes[0].size * (len(piece.boxes) > 1)
        sizes = piece.first, count, pitch, self._source.team_bytes // 8
        blocks = min(self._blocks, -(-count // self._fits_in_block))
        self._kernel.launch(blocks, PIECE.pack(*self._addresses, *sizes, self._settings), False)
        runtime.read_into(answers, found)
