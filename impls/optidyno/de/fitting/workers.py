"""Sends pieces to other processes or machines, a few ahead of the one that is awaited."""

import math
from collections import deque
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import ObjectiveError
from optidyno.core.run.clock import Clock
from optidyno.core.workers import checked_workers, pickled, processes
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.fitter import Fitter
from optidyno.de.fitting.job import Job, Piece
from optidyno.devices.cpu.threads import usable_threads

_AHEAD, _PIECES_EACH, _SHARE_OF_PIECE = 2, 8, 8
_POLL_SECONDS = 0.1

Outcome = tuple[NDArray[np.float64], str, list[str]]
"""The answers, the backend and its notes."""


def _solve(task: bytes, piece: Piece) -> Outcome:
    import cloudpickle

    job, backend, device = cloudpickle.loads(task)
    answers = layout.new_answers(len(piece.stored), job.dim)
    with ExitStack() as stack:
        fitter = Fitter(job, backend, device, stack, Clock(math.inf))
        fitter.solve(piece, answers, lambda: False)
    return answers, fitter.backend, fitter.notes


class Workers:
    def __init__(
        self, job: Job, backend: str, device: str | None, given: Any, stack: ExitStack
    ) -> None:
        self._job, self._task = (
            job,
            pickled((job.without_data(), backend, device), "the model or x"),
        )
        self._executor, count = checked_workers(given), usable_threads()
        if hasattr(given, "nthreads"):  # a Dask client
            count = max(sum(given.nthreads().values()), 1)
        elif isinstance(self._executor, int):
            count, self._executor = self._executor, processes(self._executor)
            stack.callback(self._executor.shutdown, kill_workers=True)
        seen, self._most_sent = job.observations, _AHEAD * count
        even = -(-seen.count // (_PIECES_EACH * count))
        self._size = max(min(even, seen.most_in_piece // _SHARE_OF_PIECE), 1)
        self._sent: deque[tuple[int, Future[Outcome]]] = deque()
        stack.callback(self._cancel)

    def _cancel(self) -> None:
        for _, future in self._sent:
            future.cancel()

    def outcome(self, first: int, clock: Clock) -> Outcome:
        """Of the piece that begins with that fit. Raises `Halt` if the run must stop first."""
        count, sent = self._job.observations.count, self._sent
        while len(sent) < self._most_sent and (start := sent[-1][0] if sent else first) < count:
            piece = self._job.piece(start, end := min(start + self._size, count))
            sent.append((end, self._executor.submit(_solve, self._task, piece)))
        while not wait([sent[0][1]], _POLL_SECONDS).done:
            clock.halt_if_due()
        try:
            return sent.popleft()[1].result()
        except BrokenExecutor as error:
            raise ObjectiveError(
                f"a worker died while it fitted the piece from fit {first:,}"
            ) from error
