"""Takes one restart's samples of one case, on BASE and HEAD in turn."""

import os
import random
import time
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any

from optidyno.harness.gate.cases import Case
from optidyno.harness.gate.sampling.processes import Server
from optidyno.harness.gate.sampling.restarts import Restart, Revision
from optidyno.harness.gate.sampling.samples import HEAD, Samples, noting_failure
from optidyno.harness.gate.sampling.turns import Throttled, Turns, is_undisturbed

_LEAST_ALLOWED_SECONDS = 0.15
_MOST_BLOCKS = 8  # past this, processes differ by more than turns do, and a restart is worth more
_LONGER_IN_TOTAL = 5
_TRIALS_OF_SLICING = 2  # noise can spoil one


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
        self._is_slicing_sound, self._trials_left = False, _TRIALS_OF_SLICING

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
        self._has_sliced = False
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
            except Throttled:
                self.may_pin, samples, was_throttled = False, Samples(), True
            for index in workers.keys() - samples.failures.keys():
                with noting_failure(samples, index):
                    workers[index].ask("finish")
        if self._has_sliced and samples.failures:  # the sides may share a file
            self._is_slicing_sound, self._trials_left = False, 0
            return self.together(restart, deadline)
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
        turns = Turns(workers, sizes, shared_core, any(n.get("is_parallel", True) for n in plans))
        may_slice = shared_core is not None and all(n.get("can_share_core") for n in plans)
        order, began = self._order(), time.monotonic()
        least_seconds = self.effort * _LEAST_ALLOWED_SECONDS
        for turn in range(2 * _MOST_BLOCKS * self.effort):
            if may_slice and self._is_slicing_sound:
                self._has_sliced = True
                samples.extend(turns.time_sliced(order, self._seed + turn))
            elif may_slice and self._trials_left and not turn:
                samples.extend(self._try_slicing(turns, order))
            else:
                samples.extend(turns.alternating(order, self._seed + turn))
            if samples.failures or samples.is_identical_over_seeds:
                return
            ends_block, now = turn % 2 == 1, time.monotonic()
            # A long turn in slices is itself many short ones.
            is_long = may_slice and self._is_slicing_sound and now - began > least_seconds
            if ends_block and (
                now >= until or (not self.in_total and samples.is_steady(self.effort, is_long))
            ):
                return
            if not turn and now >= max(until, began + 1):
                return
            order = self._draws.sample(order, 2) if ends_block else order[::-1]

    def _try_slicing(self, turns: Turns, order: list[int]) -> Samples:
        """A turn of each kind. Gives the one of the kind that the rest will be."""
        if (alone := turns.alternating(order, self._seed)).failures:
            return alone
        self._has_sliced, self._trials_left = True, self._trials_left - 1
        if (sliced := turns.time_sliced(order, self._seed)).failures:
            return sliced
        self._is_slicing_sound = is_undisturbed(alone, sliced)
        return sliced if self._is_slicing_sound else alone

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
