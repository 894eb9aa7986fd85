import threading
import time
from dataclasses import replace

import pytest

from optidyno import InvalidInput, nemo
from optidyno.devices.cuda import driver, nvrtc
from optidyno.nemo.history import Measurement
from optidyno.nemo.objectives import kernel
from tests.nemo.test_kernel import runtime, scaling  # noqa: F401

CARD = driver.Device(0, "A", "", 90, 132, 0)


@pytest.fixture
def gpus(monkeypatch):
    """Stand-ins for the compiler and three GPUs, the last of which is unlike the others."""

    class Worker:
        busy, most, compiled, closed = set(), 0, [], []

        def __init__(self, setup, timeout):
            self._device = setup.device

        def measure(self, variant):
            assert self._device not in Worker.busy
            Worker.busy.add(self._device)
            time.sleep(0.03)
            Worker.most = max(Worker.most, len(Worker.busy))
            Worker.busy.remove(self._device)
            return Measurement({"time": float(variant.cubin)})

        def kill(self):
            pass

        def close(self):
            Worker.closed.append(self._device)

    def compile_source(self, name, options, architecture):
        Worker.compiled.append(threading.current_thread())
        time.sleep(0.02)
        if options == ("-DHOW=3",):
            raise nvrtc.CompileError("on purpose")
        return options[0].removeprefix("-DHOW=").encode(), name

    monkeypatch.setattr(kernel, "Worker", Worker)
    monkeypatch.setattr(kernel, "why_no_runtime", lambda name: None)
    monkeypatch.setattr(kernel.Kernel, "_compile", compile_source)
    monkeypatch.setattr(driver, "device", lambda n: replace(CARD, ordinal=n, name="AAB"[n]))
    return Worker


@pytest.mark.parametrize(("device", "workers"), [([0], 4), ([0, 1], None), ([0, 1], 4)])
def test_builds_run_ahead_and_each_gpu_measures_alone(gpus, device, workers):
    found = nemo.tune(scaling(device=device), {"HOW": range(8)}, prefer="time", workers=workers)
    times = {each.config["HOW"]: each.metrics.get("time") for each in found.trials}
    assert times == {n: n for n in range(8)} | {3: None} and "on purpose" in found.notes[0]
    assert gpus.most == len(device) and gpus.closed == device
    assert len(gpus.compiled) == 8 and threading.main_thread() not in gpus.compiled


def test_unlike_or_repeated_gpus_are_refused(gpus):
    with pytest.raises(InvalidInput, match=r"GPU 0 \(A\) and GPU 2 \(B\) are unlike"):
        nemo.tune(scaling(device=[0, 2]), {"HOW": [0]}, prefer="time")
    with pytest.raises(InvalidInput, match="each GPU once"):
        scaling(device=[1, 1])


@pytest.mark.parametrize("processes", [1, 2])
def test_workers_on_a_real_gpu(runtime, processes):  # noqa: F811
    subject = scaling(runtime=runtime)
    subject._devices *= processes  # the way of several GPUs, on one
    found = nemo.tune(subject, {"HOW": [0, 1, 2, 3, 5, 6]}, prefer="time", workers=4, repeats=2)
    statuses = {each.config["HOW"]: each.status for each in found.trials}
    assert statuses == {0: "ok", 1: "wrong", 2: "wrong", 3: "failed", 5: "failed", 6: "ok"}
