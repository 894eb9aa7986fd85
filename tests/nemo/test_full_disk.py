"""Real short writes, from a limit on the size of files in a process of its own."""

import json
import subprocess
import sys

import pytest

from optidyno import nemo

SCRIPT = """
import json, resource, sys, warnings
from pathlib import Path
from optidyno import nemo

folder, SPACE, calls = Path(sys.argv[1]), {"x": range(8)}, []
_, MOST = resource.getrlimit(resource.RLIMIT_FSIZE)

def cost(config):
    calls.append(config)
    if len(calls) == freed_at:
        resource.setrlimit(resource.RLIMIT_FSIZE, (MOST, MOST))
    return config["x"]

def tune(path):
    return nemo.tune(cost, SPACE, prefer="x", noisy=False, checkpoint=path)

def optimizer(path):
    search = nemo.Optimizer(SPACE, prefer="x", noisy=False, checkpoint=path)
    while points := search.ask(3):
        search.tell(points, map(cost, points))
    return search.result()

def online(path):
    tuner = nemo.Online("n", SPACE, prefer="x", repeats=1, warmup=0, cache=path)
    while tuner.result() is None:
        tuner.tell(cost(tuner.ask()))
    return tuner.result()

found = []
for run in (tune, optimizer, online):
    for size in range(0, 500, 61):
        for freed_at in (None, 8):
            path = folder / f"{run.__name__}-{size}-{freed_at}"
            for _ in range(1 if freed_at else 3):
                calls.clear()
                resource.setrlimit(resource.RLIMIT_FSIZE, (size, MOST))
                with warnings.catch_warnings(record=True) as warned:
                    warnings.simplefilter("always")
                    result = run(path)
                resource.setrlimit(resource.RLIMIT_FSIZE, (MOST, MOST))
                worked = sum(each.status == "ok" for each in result.trials)
                found.append([worked, [str(each.message) for each in warned], result.notes])
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    command = [sys.executable, "-B", "-c", SCRIPT, folder]  # the limit would cut .pyc files short
    return folder, json.loads(subprocess.check_output(command))


def test_the_run_goes_on_with_one_warning_and_one_note(runs):
    for worked, warned, notes in runs[1]:
        (warning,), (note,) = warned, [each for each in notes if "could not be saved" in each]
        assert worked == 8 and warning.startswith(note)


def test_a_command_is_still_measured():
    script = """
import resource, tempfile
from optidyno import nemo
tempfile.gettempdir()
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
print(nemo.tune(nemo.Command("test {x} = 1"), {"x": [0, 1]}, prefer="time", noisy=False).x)
"""
    assert subprocess.check_output([sys.executable, "-B", "-c", script], text=True) == "{'x': 1}\n"


def test_what_is_on_disk_resumes_and_catches_up_when_there_is_room(runs):
    kept = set()
    for path in runs[0].iterdir():
        log = next(path.iterdir()) if path.is_dir() else path
        saved = sum("metrics" in json.loads(line) for line in log.read_text().splitlines())
        assert saved == 8 or path.name.endswith("None")
        calls = []
        found = nemo.tune(
            lambda config, calls=calls: calls.append(config) or config["x"],
            {"x": range(8)},
            prefer="x",
            noisy=False,
            checkpoint=log,
        )
        assert len(calls) == 8 - saved and {each.status for each in found.trials} == {"ok"}
        kept.add(saved)
    assert kept >= set(range(6))
