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


@pytest.mark.parametrize(
    ("readings", "total"),
    [
        ([(5, 5, 40, 40), (12, 12, 43, 43)], 10),  # AMD's dies repeat their package's counter
        ([(95, 95, 0, 0), (2, 2, 3, 3), (4, 4, 3, 3)], 12),
        ([(5, 60, 40, 90), (12, 62, 43, 1)], 23),  # Intel's have their own
        ([(0, 0, 0, 0), (7, 2, 3, 1), (8, 8, 4, 4)], 24),  # which may happen to be equal
    ],
)
def test_a_counter_that_dies_share_is_counted_once(zone, readings, total):
    counter = None
    for reading in readings:
        for n, microjoules in enumerate(reading):
            zone(microjoules, f"intel-rapl:{n}", f"package-{n // 2}-die-{n % 2}")
        counter = counter or rapl.RaplCounter()
        joules = counter.joules()
    assert joules == pytest.approx(total * 1e-6)


def test_a_shared_counter_may_move_between_the_dies_reads(zone, monkeypatch):
    for die in range(3):
        zone(0, f"intel-rapl:{die}", f"package-0-die-{die}")
    totals, number = itertools.count(0, 7), rapl._number
    monkeypatch.setattr(
        rapl, "_number", lambda path: number(path) if "max" in path.name else next(totals) % 100
    )
    counter = rapl.RaplCounter()
    *_, last = (counter.joules() for _ in range(20))
    assert last == pytest.approx((next(totals) - 7) * 1e-6)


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
