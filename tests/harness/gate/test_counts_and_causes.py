"""`--count`, the profile of a regression, and the costs that plain timing gets wrong."""

import mmap
import platform
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from optidyno.harness.gate import counted
from optidyno.harness.gate.report import Row, Verdict
from optidyno.harness.gate.sampling import counts
from optidyno.harness.gate.worker import counters, heap, waits
from tests.harness.scratch import commit, start

on_linux = pytest.mark.skipif(
    sys.platform != "linux" or platform.machine() not in counters.MACHINES, reason="it needs Linux"
)

COUNTED = """
import threading, time

def spin(rounds):
    for _ in range(rounds):
        pass

def three_percent(): spin(103_00 if %(is_head)s else 100_00)
def same(): spin(50)
def sleeps(): spin(50); time.sleep(0.004 if %(is_head)s else 0.001)

def threaded():
    thread = threading.Thread(target=spin, args=[100_000])
    thread.start(); thread.join()
"""


@on_linux
@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
def test_counts_show_a_small_change_and_timing_still_shows_a_sleep(gate):
    suite = """
        import toy
        def time_three_percent(): toy.three_percent()
        def time_same(): toy.same()
        def time_sleeps(): toy.sleeps()
        def time_threaded(): toy.threaded()
        time_same.threshold, time_sleeps.threshold, time_threaded.threshold = 0.5, 0.5, 5
        def track_other(): return 1
    """
    base, head = start(COUNTED % {"is_head": False}, suite), commit(COUNTED % {"is_head": True})
    rows = gate(base, head, "--count", "--threshold", "2%", "--max-seconds", "150").rows
    small, same, sleeps = (rows[f"time_{name}"] for name in ("three_percent", "same", "sleeps"))
    assert (small["verdict"], small["unit"]) == ("regression", "instructions")
    assert small["ratio"] == pytest.approx(1.03, abs=0.003)
    assert (small["beside"]["unit"], small["beside"]["threshold"]) == ("seconds", 0.05)
    (count,) = (each for each in (same, same["beside"]) if each["unit"] == "instructions")
    assert count["ratio"] == pytest.approx(1, abs=0.003) and 1e3 < count["base"] < 1e4
    assert (sleeps["verdict"], sleeps["beside"]["verdict"]) == ("regression", "pass")
    assert "only timed, since it uses threads" in rows["time_threaded"]["note"]
    assert rows["track_other"]["beside"] is None


@pytest.mark.parametrize(("ratio", "verdict"), [(1.0, "pass"), (1.04, "inconclusive")])
def test_a_count_that_was_cut_short_still_counts_if_it_looked_bad(ratio, verdict):
    timing = Row("it", Verdict.PASS, ratio=1.0, threshold=0.02)
    count = Row("it", Verdict.INCONCLUSIVE, "why", ratio=ratio, threshold=0.02, is_worse=ratio > 1)
    assert counted.combined(timing, count).verdict == verdict


@on_linux
def test_with_no_way_to_count_the_remedy_is_named(gate, monkeypatch):
    monkeypatch.setattr(counts, "_has_hardware_counter", lambda: False)
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda n, **k: None if n == "valgrind" else which(n, **k))
    result = gate(start("", "def time_it(): pass"), "--count")
    assert result.status == 2 and "--count needs valgrind" in result.err


def touch_new_pages(count):
    """From the kernel itself, since malloc may hand back pages that it has touched before."""
    with mmap.mmap(-1, count * mmap.PAGESIZE) as pages:
        pages[:: mmap.PAGESIZE] = bytes(count)


@on_linux
@pytest.mark.parametrize("event", [counters.INSTRUCTIONS, (1, 2)], ids=["instructions", "faults"])
def test_the_kernel_s_counter_counts_only_within_its_blocks(event):
    """Page faults go through the same calls, on a machine that cannot count instructions."""
    try:
        counter = counters.HardwareCounter(event)
    except OSError as error:
        pytest.skip(f"this machine has no such counter: {error}")
    with closing(counter):
        with counter:
            touch_new_pages(2**12)
        once = counter.total
        touch_new_pages(2**14)
        with counter:
            touch_new_pages(2**12)
    assert 0 < 1.2 * once < counter.total < 4 * once


PROFILED = """
import copy, time
IS_HEAD = %(is_head)s
DATA = [{"a": [n]} for n in range(40)]

def steady(): return sum(n * n for n in range(2000))
def leaf(): return -1 in range(3) or -1 in list(range(300))

class Tree:
    def clone(self): return [copy.deepcopy(DATA) for _ in range(1 + 4 * %(is_head)s)]

def walk():
    for _ in range(20 + 200 * %(is_head)s):
        leaf()

async def fetch(): time.sleep(0.003 * %(is_head)s)
"""


def test_a_regression_is_traced_to_its_function(gate, tmp_path):
    suite = """
        import toy
        def time_library(): toy.steady(); toy.Tree().clone()
        def time_calls(): toy.steady(); toy.walk()
        async def time_sleep(): toy.steady(); await toy.fetch()
        def timeraw_apart(): return f"import time; time.sleep({0.001 + 0.03 * toy.IS_HEAD})"
    """
    base = start(PROFILED % {"is_head": False}, suite)
    head = commit("# Every line moves.\n" + PROFILED % {"is_head": True})
    result = gate(base, head, "--markdown", str(tmp_path / "gate.md"))
    apart = result.rows.pop("timeraw_apart")
    assert (apart["verdict"], apart["causes"]) == ("regression", [])
    first = {name: row["causes"][0] for name, row in result.rows.items()}
    expected = {"time_library": "Tree.clone", "time_calls": "leaf", "time_sleep": "fetch"}
    assert {name: each["function"] for name, each in first.items()} == expected
    assert (first["time_calls"]["calls"], first["time_calls"]["caller"]) == ([20, 220], "walk")
    row = result.rows["time_calls"]
    assert sum(n["seconds"] for n in row["causes"]) <= 1.001 * row["base"] * (row["ratio"] - 1)
    assert "Tree.clone (toy.py:11)" in result.out
    assert "Tree.clone (toy.py:11)" in (tmp_path / "gate.md").read_text()


def test_a_cost_that_falls_on_a_few_calls_is_a_regression(gate):
    suite = """
        import toy
        class Periodic:
            now = calls = 0
            number, sample_time = 1, 1e-9
            def timer(self): return self.now
            def time_it(self):
                self.calls += 1
                self.now += 0.001 + 1e-12 * self.calls + toy.PAUSE * (self.calls % 5 == 0)
    """
    row = gate(start("PAUSE = 0", suite), commit("PAUSE = 0.005")).rows["Periodic.time_it"]
    assert (row["verdict"], row["ratio"]) == ("regression", pytest.approx(2, rel=0.2))


def test_a_boolean_and_a_value_held_from_both_sides(gate):
    suite = """
        import numpy, toy
        def track_breaks(): return not toy.IS_HEAD
        def track_array_breaks(): return numpy.array([toy.IS_HEAD]).sum() == 0
        def track_mends(): return toy.IS_HEAD
        def track_stays(): return True
        def track_leaks(): return toy.IS_HEAD
        track_leaks.higher_is_better = False
        def track_falls(): return 100 - 20 * toy.IS_HEAD
        def track_rises(): return 100 + 20 * toy.IS_HEAD
        def track_wobbles(): return 100 - 2 * toy.IS_HEAD
        track_falls.two_sided = track_rises.two_sided = track_wobbles.two_sided = True
    """
    result = gate(start("IS_HEAD = False", suite), commit("IS_HEAD = True"))
    fine = {"track_mends": "improved", "track_stays": "pass", "track_wobbles": "pass"}
    assert result.verdicts == dict.fromkeys(result.verdicts, "regression") | fine
    assert len(result.verdicts) == 8 and "1 changed" in result.out and "1 ± 0.05" in result.out


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it knows glibc's malloc")
def test_no_gap_is_left_in_the_heap():
    program = """if True:
        import runpy, sys
        fragments = [bytes(2000) for _ in range(2000)][::2]
        kept = runpy.run_path(sys.argv[1])["fill_gaps"]()
        low, *_, high = sorted(map(id, fragments[500:900]))
        assert sum(low < id(each) < high for each in [bytes(1500) for _ in range(1500)]) < 40
    """
    subprocess.run([sys.executable, "-c", program, heap.__file__], check=True)


@on_linux
def test_the_waits_of_a_thread_that_has_ended_still_count(monkeypatch):
    known = waits.thread_ids()
    monkeypatch.setattr(waits, "thread_ids", lambda: known)  # it may linger in the listing
    monkeypatch.setattr(waits, "_waited", lambda ids: {n: 0.0 if n in known else 0.01 for n in ids})
    with waits.Waits() as waited:
        thread = threading.Thread(target=time.sleep, args=[0.02])
        thread.start()
        thread.join()
    assert waited.share * waited._seconds == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("seconds", "cpu", "waited", "share"),
    [(2, 1, 1, 0.5), (4, 1, 1, 0.25), (2, 2, 2, 0.5), (2, 4, 12, 0), (1, 1, 0, 0)],
    ids=["one thread", "asleep too", "two threads", "eight threads on two cores", "idle"],
)
def test_the_share_lost_to_waits(seconds, cpu, waited, share):
    assert waits._lost_share(seconds, cpu, waited, cores=2) == share
