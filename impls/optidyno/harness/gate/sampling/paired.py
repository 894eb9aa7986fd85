"""Takes one restart's samples of one case, on BASE and HEAD in turn."""

import os
import random
import signal
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from optidyno.harness.gate.cases import Case
from optidyno.harness.gate.sampling.processes import Failure, Server
from optidyno.harness.gate.sampling.restarts import Restart, Revision
from optidyno.harness.gate.sampling.samples import HEAD, Samples

_LEAST_ALLOWED_SECONDS = 0.15
_MOST_BLOCKS = 8  # past this, processes differ by more than turns do, and a restart is worth more
_LONGER_IN_TOTAL = 5


class _Throttled(Exception):
    """A pinned worker started threads, which are confined to its core."""


@dataclass
class PairedSampler:
    """`revisions` and `cases` each hold BASE's, then HEAD's."""

    revisions: list[Revision]
    cases: list[Case]
    seeds: random.Random
    may_pin: bool = True
    effort: int = 1
    """How many times as many turns a quick benchmark may take."""
    in_total: bool = False
    """The turns go on for as long as they may, and make one sample, their mean."""

    def __post_init__(self) -> None:
        self._leader = self.seeds.randrange(2)

    def next_restart(self) -> None:
        """Draws a new seed, and lets the other side go first."""
        self._leader = 1 - self._leader
        self._seed = self.seeds.randrange(2**31)
        self._draws = random.Random(self._seed)

    def apart(self, restart: Restart) -> Samples:
        """One side after the other, each alone in a new process, exactly as asv runs it."""
        samples = Samples()
        for revision in self.revisions:
            restart.server(revision)
        for index in self._order():
            with noting_failure(samples, index), self._worker(restart, index, "") as worker:
                self._send_prepare(worker, index, calibrate=False)
                worker.receive()
                samples.add(index, worker.ask("sample", seed=self._seed))
                worker.ask("finish")
        return samples

    def together(self, restart: Restart, deadline: float) -> Samples:
        """Both sides set up, then take turns until the ratio is steady or as long as that took."""
        samples, began, was_throttled = Samples(), time.monotonic(), False
        for revision, case in zip(self.revisions, self.cases, strict=True):
            restart.server(revision, case.module)
        with ExitStack() as stack:
            workers, plans = {}, []
            for index in self._order():
                with noting_failure(samples, index):
                    worker = self._worker(restart, index, self.cases[index].module)
                    workers[index] = stack.enter_context(worker)
            for index, each in workers.items():
                self._send_prepare(each, index, self.calibrates())
            for index, each in workers.items():
                with noting_failure(samples, index):
                    plans.append(each.receive())
            now = time.monotonic()
            until = min(now + max(now - began, self.effort * _LEAST_ALLOWED_SECONDS), deadline)
            try:
                if not samples.failures:
                    self.take_turns(workers, plans, samples, until)
            except _Throttled:
                self.may_pin, samples, was_throttled = False, Samples(), True
            for index in workers.keys() - samples.failures.keys():
                with noting_failure(samples, index):
                    workers[index].ask("finish")
        if was_throttled and not samples.failures:
            return self.together(restart, deadline)
        return samples.in_total() if self.in_total and all(samples.calls) else samples

    def calibrates(self) -> bool:
        return bool(self.cases[HEAD].benchmark["is_timed"])

    def take_turns(
        self,
        workers: dict[int, Server],
        plans: list[dict[str, Any]],
        samples: Samples,
        until: float,
    ) -> None:
        """Blocks of ABBA or BAAB, which cancel a steady drift. A slow case gets half a block."""
        keys = plans[0].get("sizes", ())
        sizes = {key: min(plan["sizes"][key] for plan in plans) for key in keys}
        if self.in_total and sizes.get("lead_in"):  # which marks a quick benchmark
            sizes["repeat"] *= _LONGER_IN_TOTAL
        cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
        shared_core = self._draws.choice(cores) if cores and self.may_pin else None
        core, latest, order, began = None, None, self._order(), time.monotonic()
        is_parallel = any(plan.get("is_parallel", True) for plan in plans)
        for turn in range(2 * _MOST_BLOCKS * self.effort):
            core = core if is_parallel else shared_core
            replies = []
            for index in order:
                asked = sizes | {"lead_in": False} if sizes and index == latest else sizes
                latest = index
                # Idle thread pools spin, and would take cores from the side being measured.
                with _paused(workers[1 - index], is_parallel), noting_failure(samples, index):
                    reply = workers[index].ask("sample", seed=self._seed + turn, core=core, **asked)
                    samples.add(index, reply)
                    replies.append(reply)
            if samples.failures or samples.is_identical_over_seeds:
                return
            is_parallel = any(reply["is_parallel"] for reply in replies)
            if is_parallel and core is not None:
                raise _Throttled
            ends_block = turn % 2 == 1
            now = time.monotonic()
            if ends_block and (
                now >= until or (not self.in_total and samples.is_steady(self.effort))
            ):
                return
            if not turn and now >= max(until, began + 1):
                return
            order = self._draws.sample(order, 2) if ends_block else order[::-1]

    def _order(self) -> list[int]:
        return [self._leader, 1 - self._leader]

    def _worker(self, restart: Restart, index: int, preload: str) -> AbstractContextManager[Server]:
        revision, case = self.revisions[index], self.cases[index]
        folder = restart.cache_folder(revision, case)
        return restart.worker(revision, revision.timeout(case), folder, preload)

    def _send_prepare(self, worker: Server, index: int, calibrate: bool) -> None:
        case = self.cases[index]
        labels = case.benchmark["labels"]
        worker.send(
            "prepare",
            place=case.benchmark["place"],
            wanted=[(each, labels[each]) for each in case.indexes],
            count=len(labels),
            seed=self._seed,
            calibrate=calibrate,
        )


@contextmanager
def noting_failure(samples: Samples, index: int) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        samples.failures[index] = failure


@contextmanager
def _paused(worker: Server, wanted: bool) -> Iterator[None]:
    if wanted:
        worker.signal_worker(signal.SIGSTOP)
    yield
    if wanted:
        worker.signal_worker(signal.SIGCONT)
