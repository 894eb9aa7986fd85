"""The GPU's timer and the compiler's threads, with a stand-in for the driver."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest

from tests.nemo.autotuning.kernels import double, torch, triton


class Gpu:
    """A queue of work. `host` and `busy_until` are the two clocks, in milliseconds."""

    def __init__(self):
        self.host = self.busy_until = 0.0
        self.launches = 0

    def queue(self, milliseconds):
        self.host += 0.005
        self.busy_until = max(self.busy_until, self.host) + milliseconds
        return self.busy_until

    def launch(self, milliseconds, stall=0.0):
        self.launches += 1
        self.host += stall
        self.queue(milliseconds)

    def Event(self, enable_timing):
        event = SimpleNamespace(query=lambda: self.host >= event.at)
        event.record = lambda: setattr(event, "at", self.queue(0))
        event.elapsed_time = lambda end: end.at - event.at
        return event

    def synchronize(self):
        self.host = max(self.host, self.busy_until)

    def clear_cache(self, filler):
        self.queue(0.07)

    def get_empty_cache_for_benchmark(self):
        return None

    def get_device_interface(self):
        return self

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return triton.backends.compiler.GPUTarget("cuda", 90, 32)


@pytest.fixture
def card(monkeypatch):
    monkeypatch.setattr(triton.runtime.driver, "_active", card := Gpu())
    return card


def timer(is_compiling):
    from optidyno.nemo.autotuning.timers import Events

    return Events(is_compiling)


def test_a_wait_for_the_interpreter_s_lock_is_not_counted(card):
    seconds = timer(lambda: True).seconds(lambda: card.launch(0.2, 5 * (card.launches % 4 > 0)))
    assert seconds == pytest.approx(2e-4)


def test_a_slow_host_is_not_counted_against_a_short_kernel(card):
    events = timer(lambda: False)
    for milliseconds in (0.012, 0.01, 0.03):
        seconds = events.seconds(partial(card.launch, milliseconds, 0.15))
        assert seconds == pytest.approx(milliseconds / 1e3)


def test_a_launch_that_always_waits_is_timed_once_the_compilers_are_done(card):
    seconds = timer(lambda: card.host < 100).seconds(lambda: card.launch(0.2, 5))
    assert seconds == pytest.approx(5e-3, rel=0.15)


def test_clear_losers_get_few_launches(card):
    events, counts = timer(lambda: False), []
    for milliseconds in (0.2, 0.5, 0.3, 0.21):
        card.launches = 0
        assert events.seconds(partial(card.launch, milliseconds)) == pytest.approx(
            milliseconds / 1e3
        )
        counts.append(card.launches)
    assert counts[1:3] == [1, 4] and min(counts[0], counts[3]) > 100


@pytest.mark.filterwarnings("ignore:TRITON_DEFAULT_FP_FUSION")
def test_it_compiles_on_other_threads_and_triton_keeps_the_kernel(card, monkeypatch, tmp_path):
    from optidyno.nemo.autotuning.compiling import Compilation

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    kernel, x, threads = triton.jit(double), torch.zeros(64), []
    listener = lambda **_: threads.append(threading.current_thread())  # noqa: E731
    monkeypatch.setattr(triton.knobs.compilation, "listener", listener)
    warm_up = partial(kernel.warmup, x, x, 64, grid=(1,), BLOCK=64)
    with ThreadPoolExecutor(2) as pool:
        good, bad = (Compilation(partial(warm_up, HOW=how), pool) for how in (0, 3))
        assert not good.future.cancel()
        good.finish()
        with pytest.raises(triton.CompilationError, match="on purpose"):
            bad.finish()
    assert warm_up(HOW=0).asm["cubin"]
    assert len(threads) == 1 and threads != [threading.current_thread()]


def test_a_race_in_python_s_parser_is_not_the_kernel_s_failure():
    from optidyno.nemo.autotuning.compiling import Compilation

    def compile():
        try:
            return outcomes.pop()()
        except SystemError:
            raise RuntimeError("at line 1") from None

    def race():
        raise SystemError("AST constructor recursion depth mismatch")

    with ThreadPoolExecutor(1) as pool:
        compilation, outcomes = Compilation(list, pool), [lambda: "kernel", race, race]
        assert compilation.submit(compile).result() == "kernel"
        outcomes = [lambda: "kernel", lambda: 1 / 0]
        assert isinstance(compilation.submit(compile).exception(), ZeroDivisionError)
