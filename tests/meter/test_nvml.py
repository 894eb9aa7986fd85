"""NVML's readings, from a simulated card on a simulated clock."""

import itertools
import threading
from types import SimpleNamespace

import pynvml
import pytest

from optidyno import meter
from optidyno.devices.cuda import driver
from optidyno.meter import counter, nvml, sampled, windows


def unsupported(handle):
    raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)


class Card:
    """100 W idle and 400 W at work. Its power reading is the mean over `averaging` seconds."""

    def __init__(self):
        self.now, self.busy, self.averaging, self.sampler = 10.013, [], 1.0, None

    def perf_counter(self):
        return self.now

    def sleep(self, seconds):
        """It stands in for the thread that samples, too."""
        end = self.now + seconds
        while self.sampler and self.now + self.sampler.read_period < end:
            self.now += self.sampler.read_period
            self.sampler.joules()
        self.now = end

    def work(self, seconds):
        self.busy.append((self.now, self.now + seconds))
        self.sleep(seconds)

    def joules_at(self, time):
        return 100 * time + 300 * sum(max(min(end, time) - start, 0) for start, end in self.busy)

    def milliwatts(self, handle):
        updated = self.now // 0.02 * 0.02
        used = self.joules_at(updated) - self.joules_at(updated - self.averaging)
        return round(1000 * used / self.averaging)


@pytest.fixture
def nvml_card(monkeypatch):
    """One with no energy counter."""
    monkeypatch.setattr(driver, "device", lambda ordinal: SimpleNamespace(uuid="uuid"))
    monkeypatch.setattr(driver, "device_count", lambda: 0)
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", str)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetTotalEnergyConsumption", unsupported)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetPowerUsage", lambda handle: 250_000)


@pytest.fixture
def card(nvml_card, monkeypatch):
    card = Card()

    def opened(ordinal):
        found = nvml.open_counter(ordinal)
        card.sampler = found if found.is_sampled else None
        return found

    def no_rapl():
        raise counter.Unavailable("none")

    for module in (counter, sampled, windows):
        monkeypatch.setattr(module, "time", card)
    monkeypatch.setattr(windows, "_open_gpu", opened)
    monkeypatch.setattr(windows, "RaplCounter", no_rapl)
    monkeypatch.setattr(windows._Channel, "keep_reading", lambda channel, closing: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetPowerUsage", card.milliwatts)
    return card


def test_a_counter_is_polled_with_sleeps_and_is_preferred(card, monkeypatch):
    reads = itertools.count()

    def millijoules(handle):
        assert next(reads) < 600  # a block waits for four ticks, each up to 100 ms away
        return round(1000 * card.joules_at(card.now // 0.1 * 0.1))

    monkeypatch.setattr(pynvml, "nvmlDeviceGetTotalEnergyConsumption", millijoules)
    with meter.Meter() as block:
        card.work(0.55)
    assert block.gpu.joules == pytest.approx(220, rel=0.002) and not block.gpu.is_sampled


@pytest.mark.parametrize("averaging", [0.02, 1.0])
@pytest.mark.parametrize("seconds", [1.01, 1.337, 4])
def test_power_is_integrated_where_there_is_no_counter(card, averaging, seconds):
    card.averaging = averaging
    card.work(2)  # a warm-up, which an averaged reading still shows
    with meter.Meter() as block:
        card.work(seconds)
    assert block.gpu.joules == pytest.approx(400 * seconds, rel=0.015)
    assert block.gpu.idle_watts == pytest.approx(100, rel=0.01)
    assert block.gpu.is_sampled and str(block.gpu).endswith("from power samples")


def test_steady_power_is_read_once_the_average_has_caught_up(card):
    channel = windows._Channel(lambda: windows._open_gpu(0))
    card.busy.append((card.now, card.now + 9))
    channel.read_steady(0)
    assert channel.watts == pytest.approx(400, rel=0.001)


def test_what_samples_cannot_give_is_absent(card, monkeypatch):
    with meter.Meter() as block:
        card.work(0.7)
    assert block.gpu.joules is None and "too short" in block.gpu.why_not
    with meter.Meter() as block:
        card.now, card.sampler = card.now + 3, None
    assert block.gpu.joules is None and "went unread" in block.gpu.why_not
    monkeypatch.setattr(pynvml, "nvmlDeviceGetPowerUsage", lambda handle: 0)
    assert "reads as zero" in meter.why_no_energy("gpu")
    monkeypatch.setattr(pynvml, "nvmlDeviceGetPowerUsage", unsupported)
    assert "energy or its power: Not Supported" in meter.why_no_energy("gpu")


def test_a_thread_takes_the_samples(nvml_card, monkeypatch):
    sampled_elsewhere = threading.Event()

    def milliwatts(handle):
        if threading.current_thread().daemon:
            sampled_elsewhere.set()
        return 250_000

    monkeypatch.setattr(pynvml, "nvmlDeviceGetPowerUsage", milliwatts)
    monkeypatch.setattr(sampled, "_LONGEST_GAP", float("inf"))
    for name in ("lag", "shortest_window"):
        monkeypatch.setattr(sampled.SampledPower, name, 0.05)
    reading = meter.measure(lambda: sampled_elsewhere.wait(10), seconds=0, idle=False)
    assert sampled_elsewhere.is_set() and reading.gpu.is_sampled
    assert reading.gpu.joules / reading.seconds == pytest.approx(250)
