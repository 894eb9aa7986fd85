import itertools
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from optidyno import meter
from optidyno.meter import rapl


@pytest.fixture
def zone(tmp_path, monkeypatch):
    monkeypatch.setattr(rapl, "POWERCAP", tmp_path)

    def write(microjoules, folder="intel-rapl:0", name="package-0"):
        (tmp_path / folder).mkdir(exist_ok=True)
        for file, text in {
            "name": name,
            "max_energy_range_uj": 100,
            "energy_uj": microjoules,
        }.items():
            (tmp_path / folder / file).write_text(f"{text}\n")

    return write


def total_of(zone, readings):
    zone(readings[0])
    counter = rapl.RaplCounter()
    for reading in readings[1:]:
        zone(reading)
        counter.joules()
    return round(counter.joules() * 1e6)


def test_counts_across_wraps(zone):
    assert total_of(zone, [60, 10, 90, 20]) == 160


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(st.integers(0, 99), min_size=1, max_size=20))
def test_any_number_of_wraps(zone, steps):
    assert total_of(zone, [total % 100 for total in itertools.accumulate(steps)]) == sum(steps[1:])


def test_adds_packages_and_nothing_else(zone):
    zones = {
        "intel-rapl:0": "package-0",
        "intel-rapl:1": "package-1",
        "intel-rapl:0:0": "core",
        "intel-rapl:2": "psys",
        "intel-rapl-mmio:0": "package-0",
    }
    for folder, name in zones.items():
        zone(0, folder, name)
    counter = rapl.RaplCounter()
    for folder, name in zones.items():
        zone(7, folder, name)
    assert counter.joules() == pytest.approx(14e-6)


def test_each_failure_has_its_reason(zone, monkeypatch):
    assert "no RAPL counter" in meter.why_no_energy("cpu")
    zone("")
    assert "not a count" in meter.why_no_energy("cpu")
    zone(5)
    assert "does not advance" in meter.why_no_energy("cpu")

    def forbidden(*args, **kwargs):
        raise PermissionError

    monkeypatch.setattr(Path, "read_text", forbidden)
    assert "read permission" in meter.why_no_energy("cpu")
