"""The process that runs kernels, with a stand-in for the GPU."""

from contextlib import closing

import pytest

from optidyno import BackendUnavailable
from optidyno.nemo.objectives.kernel import worker
from optidyno.nemo.objectives.kernel.timing import Setup, Variant

STAND_IN = """
import contextlib, time

class Timer:
    def __init__(self, setup, runtime): pass
    def measure(self, variant):
        os.write(1, b"as a kernel's printf does")
        if variant.name == "spins": time.sleep(600)
        if variant.name == "crashes": os._exit(1)
        if variant.name == "faults": raise RuntimeError("illegal address")
        return worker.Measurement({"time": len(variant.cubin), "process": os.getpid()})

worker.Timer, worker._is_usable = Timer, lambda device: False
worker.open_runtime = lambda *_: contextlib.nullcontext()
"""
SETUP = Setup("cupy", 99, [], 0, 0, False)


def test_a_process_lasts_until_a_kernel_spoils_it(monkeypatch):
    start = worker._START.replace("worker.serve(", f"exec({STAND_IN!r}); worker.serve(")
    monkeypatch.setattr(worker, "_START", start)
    names = ["good", "good", "crashes", "faults", "good"]
    with closing(worker.Worker(SETUP, 60)) as running:
        found = [running.measure(Variant(bytes(2**20), name, (1,), (1,), 0)) for name in names]
        running._timeout = 0.01
        assert running.measure(Variant(b"", "spins", (1,), (1,), 0)).status == "timeout"
    assert [each.status for each in found] == ["ok", "ok", "failed", "failed", "ok"]
    assert found[0].metrics == found[1].metrics != found[4].metrics
    assert found[0].metrics["time"] == 2**20 and found[3].detail == "illegal address"


def test_a_gpu_that_cannot_be_opened_is_an_error():
    with (
        closing(worker.Worker(SETUP, 60)) as running,
        pytest.raises(BackendUnavailable, match=r"cannot set up the GPU.*(driver|GPU)"),
    ):
        running.measure(Variant(b"", "good", (1,), (1,), 0))
