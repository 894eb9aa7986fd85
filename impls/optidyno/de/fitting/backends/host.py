"""Runs searches on the CPU, whatever it is that evaluates their sums.

They run as plain Python until the kernel, which gives the same numbers, is worth opening.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import LANES
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends.contract import SIGNATURE, Solver, Sums
from optidyno.de.fitting.job import Job, Piece
from optidyno.de.fitting.search import rounds as in_python
from optidyno.de.fitting.search import state
from optidyno.devices.cpu import plain
from optidyno.devices.cpu.warmup import Warmup

_CALL_SECONDS, _GROWTH = 0.02, 64

WARMUP = Warmup("de/fitting/search/*.py", load=0.35, build=5.0)


class Searches:
    """A search on each lane of the sums. They take the fits of a piece in turn."""

    def __init__(self, job: Job, sums: Sums) -> None:
        self.states = np.zeros(sums.lanes, state.STATE)
        self.tables = np.zeros((sums.lanes, state.count_rows(job.dim), job.dim))
        self._sums, self._settings, self._rounds = sums, job.settings(), 1
        self._rows = sums.points.ctypes.data + sums.points.strides[0] * np.arange(LANES)
        arguments = self._rows, sums.sums, *sums.tables
        self._call = np.array([sums.address, *(each.ctypes.data for each in arguments)], np.int64)
        self._begin(Piece(0, np.zeros((0, 1)), job.boxes), np.zeros((0, 1)))

    def open_kernel(self) -> None:
        """Loads or builds it, for every search in the process."""
        self._in_kernel(0)
        WARMUP.note_open()

    def begin(self, piece: Piece, answers: NDArray[np.float64]) -> None:
        self._begin(piece, answers)
        self._sums.load(piece)

    def _begin(self, piece: Piece, answers: NDArray[np.float64]) -> None:
        self._piece, self._answers, self.taken, self.states["fit"] = piece, answers, 0, -1
        self._data, self._boxes = piece.rows.view(), piece.boxes.view()
        self._data.flags.writeable = self._boxes.flags.writeable = False  # one type, one kernel

    def resume(self, states: NDArray[Any], tables: NDArray[np.float64]) -> None:
        """The first lane goes on from there with the first fit, which must have been begun."""
        self.states[:1], self.tables[:1], self.taken = states, tables, 1
        self._sums.data[:, 0] = self._data[0, : len(self._sums.data)]

    def advance(self, rounds: int) -> bool:
        """Evaluates so many points on each lane. Gives whether the piece is finished.

        Each unfinished fit's answer is then its best so far.
        """
        self.taken = self._in_kernel(rounds) if WARMUP.is_open else self._in_python(rounds)
        self._sums.raise_error()
        return self.taken == len(self._data) and bool((self.states["fit"] < 0).all())

    def _run(
        self, run: Callable[..., int], states: Any, settings: Any, call: Any, rounds: int
    ) -> int:
        sums = self._sums
        return run(
            *(states, self.tables, settings, sums.kinds, call),
            *(sums.points, sums.data, sums.sums, self._data, self._boxes, self._answers),
            *(self._piece.first, self.taken, rounds),
        )

    def _in_kernel(self, rounds: int) -> int:
        from optidyno.de.fitting.search.kernel import run

        return self._run(run, self.states, self._settings, self._call, rounds)

    @np.errstate(all="ignore")
    def _in_python(self, rounds: int) -> int:
        address, rows, *rest = self._call.tolist()
        function, began = SIGNATURE(address), time.thread_time()

        def call(lanes: int) -> None:
            nonlocal began
            before = time.thread_time()
            function(rows, lanes, *rest)
            began += time.thread_time() - before  # the kernel would not have saved this

        states, settings = plain.records(self.states), plain.records(self._settings)
        taken = self._run(in_python.run, states, settings, call, rounds)
        WARMUP.lose(time.thread_time() - began)
        return taken

    def finish(
        self, piece: Piece, answers: NDArray[np.float64], must_stop: Callable[[], bool]
    ) -> None:
        self.begin(piece, rows := np.empty(answers.shape))
        began = time.perf_counter()
        while not (self.advance(self._rounds) or must_stop()):
            took, began = time.perf_counter() - began, time.perf_counter()
            growth = min(_CALL_SECONDS / max(took, 1e-9), _GROWTH)
            self._rounds = max(int(self._rounds * growth), 1)
        layout.clear(rows[self.taken :])
        answers[:] = rows


class HostSolver(Solver):
    def __init__(
        self, job: Job, make_sums: Callable[[], Sums], threads: int = 1, each: int = 1
    ) -> None:
        """A thread is worth starting for `each` fits."""
        self._job, self._make_sums, self._threads, self._each = job, make_sums, threads, each
        self.fewest, self._lanes = threads * each, (first := make_sums()).lanes
        self.searches = [Searches(job, first)]

    def solve(
        self, piece: Piece, answers: NDArray[np.float64], must_stop: Callable[[], bool]
    ) -> None:
        count = len(answers)
        if self._lanes == 1:
            layout.clear(answers)
            for n in range(count):
                if not (n and must_stop()):
                    self.searches[0].finish(piece.only(n, n + 1), answers[n : n + 1], must_stop)
            return
        threads = min(self._threads, max(4 * count // self._each, 1), -(-count // self._lanes))
        threads = threads if WARMUP.is_open else 1
        while len(self.searches) < threads:
            self.searches.append(Searches(self._job, self._make_sums()))
        spans = list(pairwise(count * n // threads for n in range(threads + 1)))

        def work(thread: int) -> None:
            first, end = spans[thread]
            self.searches[thread].finish(piece.only(first, end), answers[first:end], must_stop)

        with ThreadPoolExecutor(threads) as pool:
            others = pool.map(work, range(1, threads))
            work(0)
            list(others)
