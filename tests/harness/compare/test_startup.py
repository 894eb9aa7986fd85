"""The comparison of whole scripts, each in a new process."""

import pytest

from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import BadAnswer
from optidyno.harness.compare.workloads import startup
from tests.harness.compare.helpers import entered

VALLEY, DECAY = startup._PROBLEMS[:2]
COUNTS_ITS_RUNS = """
import os, pathlib
cache = pathlib.Path(os.environ["NUMBA_CACHE_DIR"])
cache.mkdir(exist_ok=True)
earlier = len(list(cache.iterdir()))
(cache / str(earlier)).touch()
x = [1, 1 + earlier / 10]
"""


@pytest.fixture(autouse=True)
def few_runs(monkeypatch):
    monkeypatch.setattr(startup, "_WARM_RUNS", 2)
    monkeypatch.setattr(startup, "_FIRST_RUNS", 2)


def errors(contender, problem=VALLEY, is_first=False):
    runs = startup._measure(problem, is_first, contender, 1)
    assert all(each[startup.SECONDS] > 0 for each in runs)
    return [each["error"] for each in runs]


@pytest.mark.parametrize(("is_first", "expected"), [(True, [0, 0]), (False, [1, 4])])
def test_only_a_warm_run_sees_what_earlier_ones_left(is_first, expected):
    counting = Contender(lambda: COUNTS_ITS_RUNS, "de.script", "counting")
    assert errors(counting, is_first=is_first) == pytest.approx(expected)


def test_a_script_that_fails_has_no_time():
    with pytest.raises(BadAnswer, match="ZeroDivisionError"):
        errors(Contender(lambda: "x = 1 / 0", "de.script", "broken"))


@pytest.mark.parametrize(
    ("problem", "name"),
    [(VALLEY, "optidyno"), (VALLEY, "scipy"), (DECAY, "optidyno"), (DECAY, "scipy curve_fit")],
    ids=["minimize", "scipy", "fit", "curve_fit"],
)
def test_each_side_solves_the_same_problem(problem, name, monkeypatch):
    monkeypatch.setattr(startup, "_WARM_RUNS", 1)
    assert max(errors(entered(problem.task, name), problem)) < 1e-9
