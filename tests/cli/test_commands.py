import subprocess
import sys

import pytest

from optidyno.cli import main
from optidyno.harness.units import plain, with_prefix


@pytest.mark.parametrize(
    ("number", "text"),
    [(999.7e3, "1 Ms"), (2.5e-6, "2.5 µs"), (12, "12 s"), (0, "0 s"), (None, "–")],
)
def test_numbers_get_si_prefixes(number, text):
    assert with_prefix(number, "s") == text


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (12749, "12,700"),
        (-0.01234, "-0.0123"),
        (1e-12, "10⁻¹²"),
        (9.996e5, "10⁶"),
        (11e6, "1.1×10⁷"),
    ],
)
def test_numbers_get_three_figures(number, text):
    assert plain(number) == text


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "required"),
        (["bench", "ga"], "invalid choice"),
        (["bench", "--json", "no/such/file"], "no folder"),
        (["bench", "--json", "."], "is a folder"),
        (["bench", "--with", "mine:solve"], "needs a system"),
    ],
)
def test_bad_input_has_no_traceback(args, message):
    done = subprocess.run([sys.executable, "-m", "optidyno", *args], capture_output=True, text=True)
    assert done.returncode == 2
    assert message in done.stderr and "Traceback" not in done.stderr


def test_doctor_gives_a_reason_for_each_missing_thing(capsys):
    assert main(["doctor"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["numba", "ok"] in lines
    assert {"cupy", "pycuda-stepwise", "(NVML)", "(RAPL)"} <= {
        word for line in lines for word in line
    }
    assert all(len(line) > 5 for line in lines if "unavailable" in line)
