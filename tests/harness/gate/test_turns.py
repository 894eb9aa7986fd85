"""Which benchmarks run on both sides at once."""

from itertools import pairwise
from pathlib import Path

import pytest

from optidyno.harness.gate.sampling.samples import Samples
from optidyno.harness.gate.sampling.turns import is_undisturbed
from tests.harness.scratch import commit, start

SUITE = """
    import os, threading, time, toy
    class Logged:
        calls = 0
        def log(self, name, work):
            self.calls += 1
            began = time.monotonic()
            work()
            if self.calls > 2:  # both sides warm up at once
                with open(FOLDER + name, "a") as log:
                    print(began, time.monotonic(), file=log)
        def compute(self): sum(range(1_500_000 * toy.SIZE))
        def time_computes(self): self.log("computes", self.compute)
        def time_sleeps(self): self.log("sleeps", lambda: time.sleep(0.01 * toy.SIZE))
        def time_has_a_thread(self):
            if not self.calls:
                threading.Thread(target=time.sleep, args=[99], daemon=True).start()
            self.log("thread", self.compute)
        def time_shares_a_file(self):
            self.calls += 1
            if self.calls > 2: os.mkdir(FOLDER + "lock")
            self.compute()
            if self.calls > 2: os.rmdir(FOLDER + "lock")
"""


@pytest.mark.skipif(not Path("/proc/thread-self/schedstat").exists(), reason="it needs Linux")
def test_only_plain_computation_is_time_sliced(gate, tmp_path):
    def overlaps(name):
        lines = (tmp_path / name).read_text().splitlines()
        calls = sorted(tuple(map(float, each.split())) for each in lines)
        return any(began < ended for (_, ended), (began, _) in pairwise(calls))

    suite = SUITE.replace("FOLDER", repr(f"{tmp_path}/"))
    result = gate(start("SIZE = 1", suite), commit("SIZE = 2"), "--threshold", "30%")
    assert list(result.verdicts.values()) == ["regression"] * 4
    assert not any(row["note"] for row in result.rows.values())
    assert [overlaps(name) for name in ("computes", "sleeps", "thread")] == [True, False, False]


@pytest.mark.parametrize(("factor", "expected"), [(1.1, True), (0.5, False), (1.35, False)])
def test_slices_must_not_change_the_calls_time(factor, expected):
    alone, sliced = Samples(([[1.0]], [[3.0]])), Samples(([[factor]], [[3.0 * factor]]))
    assert is_undisturbed(alone, sliced) == expected
