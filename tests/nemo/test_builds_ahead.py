import os
import signal
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from optidyno import nemo
from optidyno.core.errors import InvalidInput
from optidyno.nemo.history import Measurement
from optidyno.nemo.objectives import Broken, Objective, Staged
from tests.nemo.helpers import GRID, PREFER, kernel_like, tried


class Compiled(Objective, Staged):
    """Records what was under way at each measurement."""

    is_noisy = False

    def __init__(self, build=lambda config: time.sleep(0.01), measure=kernel_like, overlaps=True):
        self._build, self._measure, self.builds_while_measuring = build, measure, overlaps
        self.builds, self.measured, self.ahead, self.building = {}, [], [], []

    def open(self, space, wanted, timeout):
        return nullcontext(self)

    def build(self, config, threads):
        if str(config) not in self.builds:
            self.builds[str(config)] = threads.submit(self._build, config)
        return self.builds[str(config)]

    def __call__(self, config):
        assert threading.current_thread() is threading.main_thread()
        self.ahead.append(len(self.builds) - len(self.measured))
        self.building.append(sum(not each.done() for each in self.builds.values()))
        self.measured.append(config)
        return Measurement(self._measure(config))


def tune(objective, **options):
    usual = {"prefer": PREFER, "workers": 4, "max_evals": 14, "seed": 1, "backend": "random"}
    return nemo.tune(objective, GRID, **usual | options)


def stop_after(count):
    calls = iter(range(count - 1))
    return lambda trial: next(calls)


@pytest.mark.parametrize("overlaps", [True, False])
def test_the_budget_is_exact_and_nothing_else_is_built(backend, overlaps):
    compiled = Compiled(overlaps=overlaps)
    found = tune(compiled, backend=backend)
    assert found.evaluations == len(compiled.measured) == len(compiled.builds) == 14
    assert all(each.metrics == kernel_like(each.config) for each in found.trials)
    assert max(compiled.ahead) <= 4
    assert overlaps or not any(compiled.building)


def test_a_round_is_measured_whole_before_the_next_is_built():
    tune(compiled := Compiled(overlaps=False), max_evals=8)
    assert compiled.ahead == [4, 3, 2, 1] * 2


def test_every_worker_builds_at_once():
    barrier = threading.Barrier(4, timeout=9)
    tune(Compiled(lambda config: barrier.wait()), max_evals=4)
    assert not barrier.broken


def test_a_slow_build_holds_up_neither_the_others_nor_the_end():
    slow, release = {"a": 0, "b": 1, "kind": "plain"}, threading.Event()
    compiled = Compiled(lambda config: release.wait(30 if config == slow else 0.005))
    for options, stop in [
        ({"callback": stop_after(9)}, "callback"),
        ({"target": 3}, "target"),
        ({"max_seconds": 0.3}, "max_seconds"),
    ]:
        found = tune(compiled, x0=slow, **options)
        assert (found.stop, slow in tried(found)) == (stop, False)
    assert not compiled.builds[str(slow)].done()
    release.set()


def test_ctrl_c_ends_a_wait_for_builds():
    class Stuck(Compiled):
        def build(self, config, threads):
            if len(self.measured) < 3:
                return super().build(config, threads)
            return Future()

    timer = threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
    found = tune(Stuck(), callback=lambda trial: timer.ident or timer.start())
    assert found.stop == "interrupted"


def test_it_runs_no_further_ahead_than_slow_measurements_need():
    compiled = Compiled(lambda config: None, lambda config: time.sleep(0.04) or kernel_like(config))
    tune(compiled, workers=8, max_evals=16)
    assert max(compiled.ahead[9:]) <= 4


def test_the_log_resumes_and_keeps_to_a_smaller_budget(tmp_path, learner):
    log, compiled = tmp_path / "log", Compiled()
    tune(compiled, log=log, backend=learner, callback=stop_after(5))
    assert tune(compiled, log=log, backend=learner, max_evals=6).evaluations == 6
    assert tune(compiled, log=log, backend=learner, workers=None, max_evals=9).evaluations == 9
    assert tune(compiled, log=log, backend=learner).evaluations == 14 == len(compiled.measured)


def test_a_measure_can_say_that_nothing_more_can_be_measured(tmp_path):
    def measure(config):
        if len(compiled.measured) == 5:
            raise Broken("the context is lost")
        return kernel_like(config)

    compiled = Compiled(measure=measure)
    found = tune(compiled, log=tmp_path / "log")
    assert (found.stop, found.success, found.evaluations) == ("broken", False, 5)
    assert "the context is lost" in found.notes[-1]
    resumed = tune(compiled, log=tmp_path / "log")
    assert [each.config for each in resumed.trials if each.detail] == [compiled.measured[4]]
    assert resumed.evaluations == 14


def test_an_executor_is_refused():
    with ThreadPoolExecutor(2) as threads, pytest.raises(InvalidInput, match="must be a number"):
        tune(Compiled(), workers=threads)
