"""Windows, against a simulated counter that ticks as an H100's does."""

import time
from types import SimpleNamespace

import pynvml
import pytest

from optidyno import meter
from optidyno.devices.cuda import driver
from optidyno.meter import counter, nvml, windows


class Simulation(counter.Counter):
    """On its own clock: 100 W idle, 400 W at work, a tick every 100 ms, 4 ms for a read."""

    shortest_window = nvml.NvmlCounter.shortest_window
    idle_window = nvml.NvmlCounter.idle_window
    poll_period = nvml.NvmlCounter.poll_period

    def __init__(self):
        self.now, self.busy = 0.013, []

    def perf_counter(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def work(self, seconds):
        self.busy.append((self.now, self.now + seconds))
        self.sleep(seconds)

    def joules(self):
        tick = (self.now + 0.002) // 0.1 * 0.1
        self.sleep(0.004)
        return 100 * tick + 300 * sum(max(min(end, tick) - start, 0) for start, end in self.busy)


@pytest.fixture
def simulation(monkeypatch):
    simulated = Simulation()
    for module in (counter, windows):
        monkeypatch.setattr(module, "time", simulated)
    monkeypatch.setattr(windows, "_open_gpu", lambda ordinal: simulated)
    monkeypatch.setattr(windows, "RaplCounter", lambda: nvml.NvmlCounter(-1))
    return simulated


@pytest.mark.parametrize("seconds", [0.51, 0.555, 0.749, 1.0, 3.333])
def test_a_block_is_within_one_percent_wherever_it_ends(simulation, seconds):
    with meter.Meter() as reading:
        simulation.work(seconds)
    assert reading.seconds == pytest.approx(seconds)
    assert reading.gpu.joules == pytest.approx(400 * seconds, rel=0.01)
    assert reading.gpu.idle_watts == pytest.approx(100, rel=0.03)


def test_a_short_block_has_a_time_but_no_energy(simulation):
    with meter.Meter() as reading:
        simulation.work(0.02)
    assert reading.seconds == pytest.approx(0.02)
    assert reading.gpu.joules is None
    assert "too short" in reading.gpu.why_not


def test_measure_repeats_short_work_and_keeps_devices_apart(monkeypatch):
    class Steady(counter.Counter):
        shortest_window = idle_window = 0.05

        def __init__(self, watts):
            self.watts = watts

        def joules(self):
            time.sleep(0.001)
            return self.watts * time.perf_counter()

    monkeypatch.setattr(windows, "_open_gpu", lambda ordinal: Steady(300))
    monkeypatch.setattr(windows, "RaplCounter", lambda: Steady(50))
    reading = meter.measure(lambda: time.sleep(0.002), seconds=0.5)
    assert reading.calls > 1
    assert reading.gpu.joules / reading.seconds == pytest.approx(300, rel=0.2)
    assert reading.cpu.joules / reading.seconds == pytest.approx(50, rel=0.2)


def test_an_error_in_the_work_comes_through():
    with pytest.raises(ZeroDivisionError), meter.Meter(gpu=None):
        _ = 1 / 0
    with pytest.raises(ZeroDivisionError):
        meter.measure(lambda: 1 / 0, gpu=None)


def test_a_mig_slice_is_unavailable(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-00000000-0000-0000-0000-000000000000")
    monkeypatch.setattr(driver, "device_count", lambda: 0)
    reading = meter.measure(lambda: None, seconds=0)
    assert reading.gpu.joules is None
    assert str(reading.gpu).startswith("unavailable: this GPU is a MIG slice")


def test_finds_the_gpu_by_uuid(monkeypatch):
    monkeypatch.setattr(
        driver, "device", lambda ordinal: SimpleNamespace(uuid=f"uuid-of-{ordinal}")
    )
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", lambda uuid: uuid)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetTotalEnergyConsumption", {"GPU-uuid-of-1": 2500}.get)
    assert nvml.NvmlCounter(1).joules() == 2.5


def test_waits_for_queued_gpu_work(gpu):
    cupy = pytest.importorskip("cupy")
    array = cupy.ones(2**26)
    with meter.Meter() as reading:
        for _ in range(900):
            cupy.sin(array, out=array)
        last = cupy.cuda.Stream.null.record()
    assert last.done
    assert reading.gpu.idle_watts > 0


def test_sees_gpu_memory(gpu):
    cupy = pytest.importorskip("cupy")
    held = []
    memory = meter.gpu_memory(lambda: held.append(cupy.cuda.Memory(2**31)))
    assert memory.peak - memory.before > 2**29  # other tests may be freeing some
