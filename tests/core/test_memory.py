import subprocess
import sys

import pytest

from optidyno import InvalidInput
from optidyno.core import memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these limits are Linux's")

SCRIPT = """
import resource, sys, optidyno
from optidyno import de
resource.setrlimit(getattr(resource, sys.argv[1]), (4 * 2**30, resource.RLIM_INFINITY))
for options in ({"backend": "numpy"}, {"backend": "numba"}, {"device": "cpu"}):
    try:
        de.minimize(de.problems.sphere, [(0, 1)] * 750, population=10**6, **options)
    except optidyno.InvalidInput as error:
        print(error)
print(de.minimize(de.problems.sphere, [(0, 1)] * 100, population=10**4, max_evals=10**4).stop)
"""


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_population_past_the_process_s_limit_is_refused(limit):
    command = [sys.executable, "-c", SCRIPT, limit]
    *refusals, stop = subprocess.check_output(command, text=True).splitlines()
    assert [each.startswith("a population of 1,000,000") for each in refusals] == [True] * 3
    assert all("this process's memory limit" in each for each in refusals)
    assert stop == "max_evals"


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/memory.limit_in_bytes")],
)
def test_a_control_group_s_limit_counts(line, file, tmp_path, monkeypatch):
    for name, content in {"own": line, "job/step/memory.max": "max", file: 2**33}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    memory.require(2**28, "this")
    assert 2**32 < max(room for room, why in memory._rooms() if "container" in why) < 2**33
    with pytest.raises(InvalidInput, match=r"this needs 8\.00 GiB"):
        memory.require(2**33, "this")
