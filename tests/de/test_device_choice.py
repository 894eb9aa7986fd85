"""`auto` takes the GPU by a forecast for this card and these cores."""

from dataclasses import replace

import pytest

from benchmarks.de_costly import problem
from optidyno.core.run.controls import Controls
from optidyno.de.arguments import make_job
from optidyno.de.backends.device_choice import gpu_would_win
from optidyno.devices.cuda import driver
from optidyno.devices.cuda.driver import Device

H100 = Device(0, "H100", "", 90, 132, 227 * 1024, 80 * 2**30)
LAPTOP = replace(H100, multiprocessors=20, cycles_per_second=1.5e9, float64_slowdown=64)


@pytest.mark.parametrize(
    ("name", "card", "options", "seconds", "wins"),
    [
        ("peaks", H100, {}, 10, True),
        ("peaks", H100, {}, 1, False),
        ("peaks", LAPTOP, {}, 10, False),
        ("peaks", LAPTOP, {"dtype": "float32"}, 10, True),
        ("peaks", LAPTOP, {"threads": 1}, 10, True),
        ("wave, 50,000", H100, {}, 10, True),
        ("wave, 5,000, classic", H100, {}, 10, False),
        ("epidemic", H100, {}, 10, False),
        ("rastrigin", H100, {}, 10, False),
        ("rastrigin, classic", H100, {}, 10, True),
    ],
)
def test_the_choice(name, card, options, seconds, wins, monkeypatch):
    monkeypatch.setattr(driver, "why_no_gpu", lambda: None)
    monkeypatch.setattr(driver, "device", lambda: card)
    given = {"threads": 16, "controls": Controls(max_seconds=seconds)} | problem(name) | options
    assert gpu_would_win(*make_job(**given), 1) == wins
