"""Benchmarks written for asv run unmodified, and mean what they mean there."""

import os

import pytest

from tests.harness.scratch import commit, configure, start, write

KINDS = """
import os
import toy

def time_sleep(): toy.pause()
def timeraw_sleep(): return "toy.pause()", "import toy"
def peakmem_buffer(): b"x" * toy.SIZE
def mem_list(): return [0] * (toy.SIZE // 1000)

class Cached:
    params = [[1, 2], ["a"]]
    threshold = 128  # its own data, which must not loosen the gate
    def setup_cache(self):
        with open("note", "w") as stream:
            stream.write("from the cache folder")
        return toy.SIZE
    def setup(self, size, factor, letter): self.stock = [size * factor]
    def teardown(self, size, factor, letter): assert not self.stock
    def track_size(self, size, factor, letter):
        assert open("note").read() and os.environ["ASV"] == "true"
        return self.stock.pop() + self.threshold

class Imported:
    __class_getitem__ = classmethod(type(list[int]))

class UsesUp:
    def setup(self): self.stock = [1]
    def time_pop(self):
        self.stock.pop()
        toy.pause()

def track_by_name(name): return toy.NAMES[name]
track_by_name.params = list(toy.NAMES)

def track_of_function(function): return function()
track_of_function.params = [[(lambda: 1), (lambda: toy.SIZE)]]

COMPILED = []
def track_first_call():
    COMPILED.append(1)
    return toy.SIZE if len(COMPILED) == 1 else 1e-6
track_first_call.unit = "seconds"

def time_first_call():
    COMPILED or toy.pause()
    COMPILED.append(1)
time_first_call.number, time_first_call.repeat, time_first_call.warmup_time = 1, 1, 0
"""
TOY = "import time\nSIZE, NAMES = {}, {}\ndef pause(): {}"


def test_every_kind_of_benchmark_sees_a_regression(gate):
    base = start(TOY.format(10**6, {"low": 1, "high": 9}, "pass"), KINDS)
    head = commit(TOY.format(5 * 10**7, {"high": 9, "low": 1}, "time.sleep(0.01)"))
    result = gate(base, head, "--max-seconds", "300")
    function = "track_of_function(<function <lambda>> ({}))".format
    unchanged = {"track_by_name('low')", "track_by_name('high')", function(0)}
    assert {name for name, each in result.verdicts.items() if each != "regression"} == unchanged
    assert {result.verdicts[name] for name in unchanged} == {"pass"}
    assert len(result.rows) == 13
    assert result.rows["time_sleep"]["head"] >= 0.009
    peak = result.rows["peakmem_buffer"]
    assert peak["head"] - peak["base"] == pytest.approx(49e6, rel=0.05)


def test_sides_that_cannot_run_at_once_take_turns(gate, tmp_path):
    suite = f"""
        import fcntl, toy
        class Exclusive:
            def setup(self):
                self.lock = open({str(tmp_path / "lock")!r}, "w")
                fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            def teardown(self): self.lock.close()
            def track_cost(self): return toy.COST
    """
    result = gate(start("COST = 1", suite), commit("COST = 2"))
    assert result.verdicts == {"Exclusive.track_cost": "regression"}
    assert "run apart" in result.out


def test_threads_started_on_import_survive(gate):
    suite = """
        from concurrent.futures import ThreadPoolExecutor
        POOL = ThreadPoolExecutor(1)
        POOL.submit(int).result()
        def track_one(): return POOL.submit(int, 1).result(5)
        def track_two(): return POOL.submit(int, 2).result(5)
    """
    result = gate(start("", suite))
    assert [(row["verdict"], row["note"]) for row in result.rows.values()] == [("pass", "")] * 2


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_only_code_with_one_thread_is_pinned(gate, tmp_path):
    suite = f"""
        import os, subprocess, threading
        def note(name):
            sum(range(200_000))
            with open({str(tmp_path)!r} + "/" + name, "a") as stream:
                print(len(os.sched_getaffinity(0)), file=stream)
        def time_single(): note("single")
        def time_threaded():
            thread = threading.Thread(target=note, args=["threaded"])
            thread.start()
            thread.join()
        def track_child():
            subprocess.run("nproc >> {tmp_path}/child", shell=True, env={{}})
            return 1
    """
    assert gate(start("", suite), "--threshold", "900%").status == 0
    cores = str(len(os.sched_getaffinity(0)))
    seen = {
        name: set((tmp_path / name).read_text().split()) for name in ("single", "threaded", "child")
    }
    assert seen == {"single": {"1", cores}, "threaded": {cores}, "child": {cores}}


@pytest.mark.parametrize("launch_method", ["spawn", "forkserver"])
def test_no_benchmark_sees_what_another_left(gate, launch_method):
    suite = """
        SEEN = set()
        def track_alone(name):
            SEEN.add(name)
            return len(SEEN)
        track_alone.params = ["a", "b"]
    """
    base = start("", suite)
    configure(launch_method=launch_method)
    assert [row["head"] for row in gate(base).rows.values()] == [1, 1]


def test_gpu_work_set_up_on_import(gate, gpu):
    write(
        "benchmarks/on_import.py",
        """
        import cupy, toy
        DATA = cupy.ones(10**7)
        def time_sum():
            for _ in range(toy.ROUNDS):
                float(DATA.sum())
        """,
    )
    result = gate(start("ROUNDS = 1", ""), commit("ROUNDS = 10"), "--max-seconds", "300")
    assert [(row["verdict"], row["note"]) for row in result.rows.values()] == [("regression", "")]
