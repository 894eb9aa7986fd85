"""Slowdowns that are easily passed over, and sound suites that are easily failed."""

from tests.harness.scratch import commit, configure, git, start, write

TOY = """
import gc, time
SLOW = {}
def pause(): time.sleep(0.004 if SLOW else 0.0002)
def on_collection(phase, info): phase == "start" and SLOW and time.sleep(0.004)
"""
UNRUN = """
import asyncio, functools, gc, toy

async def time_awaited():
    await asyncio.sleep(0)
    toy.pause()
def time_generator(): yield toy.pause()
async def time_async_generator(): yield toy.pause()
def time_behind_a_wrapper(): return time_awaited()
async def track_awaited(): return 1 + toy.SLOW

def time_collection():
    gc.callbacks[:] = [toy.on_collection]
    [[] for _ in range(5000)]

class AsyncSetUp:
    async def setup_cache(self): return 1 + toy.SLOW
    async def setup(self, cached):
        self.value = asyncio.get_running_loop().create_future()
        asyncio.get_running_loop().call_soon(self.value.set_result, cached)
    async def track_it(self, cached): return await self.value

class _Cached:
    def setup_cache(self): return self.data
    def track_it(self, cached): return cached
class First(_Cached): data = 1
class Second(_Cached): data = 1 + toy.SLOW
class Third(_Cached): data = 1

def timeraw_collector(): return "import gc, toy; gc.isenabled() and toy.pause()", "import toy"
"""


def test_work_that_a_plain_call_would_miss(gate):
    result = gate(start(TOY.format(False), UNRUN), commit(TOY.format(True)), "--threshold", "50%")
    passed = {name for name, verdict in result.verdicts.items() if verdict != "regression"}
    assert passed == {"First.track_it", "Third.track_it"}
    assert len(result.rows) == 11


PEAKS = """
import os, subprocess, sys, time, toy

class _Held:
    def setup(self): self.held = b"x" * 60_000_000

class Rise(_Held):
    threshold = 1
    def peakmem_under_set_up(self): b"x" * toy.SIZE
    def peakmem_child(self):
        code = f"import time; held = b'x' * {toy.SIZE * 2}; time.sleep(0.05)"
        subprocess.run([sys.executable, "-S", "-c", code], check=True)
    def peakmem_fork(self):
        if not os.fork():
            held = b"x" * toy.SIZE
            time.sleep(0.05)
            os._exit(0)
        os.wait()
    def peakmem_same(self): b"x" * 10_000_000

class Kept:
    def setup(self): self.held = b"x" * toy.SIZE
    def peakmem_it(self): pass
"""


def test_peak_memory_of_the_call_its_children_and_its_set_up(gate):
    result = gate(start("SIZE = 2_000_000", PEAKS), commit("SIZE = 20_000_000"))
    assert result.verdicts == {
        "Rise.peakmem_under_set_up": "regression",
        "Rise.peakmem_child": "regression",
        "Rise.peakmem_fork": "regression",
        "Rise.peakmem_same": "pass",
        "Kept.peakmem_it": "regression",
    }
    assert 19e6 < result.rows["Rise.peakmem_under_set_up"]["head"] < 22e6
    assert result.rows["Rise.peakmem_same"]["head"] > 70e6


def test_every_combination_of_the_matrix_s_variables(gate):
    suite = """
        import os, built, toy
        def track_it():
            assert os.environ["BUILT"] == built.VALUE == "yes"
            return toy.COST if os.environ.get("MODE") == "b" else 1
    """
    write(
        "setup.py",
        """
        import os, pathlib, setuptools
        assert "MODE" not in os.environ
        pathlib.Path("src/built.py").write_text(f"VALUE = {os.environ['BUILT']!r}")
        setuptools.setup()
        """,
    )
    base = start("COST = 1", suite)
    variables = {"env": {"BUILT": "yes"}, "env_nobuild": {"MODE": [None, "b", "c"]}}
    configure(matrix=variables, exclude=[{"env_nobuild": {"MODE": "c"}}])
    write("src/toy.py", "COST = 10")
    assert gate(base).verdicts == {"track_it [no MODE]": "pass", "track_it [MODE=b]": "regression"}


HELPERS = """
import threading, toy
from toy import Clock, Stopwatch, Unready, Shipped
from .common import Local

def mem_crashes(): return 1 / 0
def mem_uncopyable(): return threading.Lock()
def mem_newly_crashes(): return 1 / (toy.COST == 1)

class LongSetUp:
    number, timeout, threshold = 500, 10, 100
    def setup(self): __import__("time").sleep(0.05)
    def time_it(self): pass
"""
WITH_HELPERS = """
COST = {}
class Clock:
    def __init__(self, zone): pass
    def time_of_day(self): pass
class Stopwatch:
    def time_call(self, function): function()
class Unready:
    def time_left(self): return self.deadline
class Shipped:
    def track_cost(self): return COST
"""


def test_what_is_no_benchmark_or_never_ran_does_not_fail(gate):
    write("benchmarks/common.py", "class Local:\n    def time_call(self, function): pass")
    result = gate(start(WITH_HELPERS.format(1), HELPERS), commit(WITH_HELPERS.format(2)))
    assert result.verdicts == {
        "Unready.time_left": "skipped",
        "Shipped.track_cost": "regression",
        "mem_crashes": "skipped",
        "mem_uncopyable": "skipped",
        "mem_newly_crashes": "broken",
        "LongSetUp.time_it": "pass",
    }


def test_ranges_mean_what_they_do_in_git_diff(gate):
    fork = start("COST = 2", "import toy\ndef track_cost(): return toy.COST")
    commit("COST = 1")
    git("checkout", "-qb", "topic", fork)
    commit()
    write("src/toy.py", "COST = 100")  # neither end of a range is the working tree
    rows = [gate(each).rows["track_cost"] for each in ("main..", "main...topic")]
    assert [(row["base"], row["head"]) for row in rows] == [(1, 2), (2, 2)]
