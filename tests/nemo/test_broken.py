import math
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from optidyno import ObjectiveError, nemo
from tests.released import FIXTURES

SYMPTOMS = {
    "error": RuntimeError("the context is lost"),
    "wrong": nemo.WrongOutput("all zeros"),
    "timeout": TimeoutError(),
    "nan": math.nan,
    "nothing": {},
}


class Context:
    """Fails for good once it has been given the culprit."""

    def __init__(self, culprit, symptom="error", ordinary=(), after=math.inf):
        self._culprit, self._symptom, self._ordinary = culprit, SYMPTOMS[symptom], ordinary
        self.calls, self._after = [], after

    def __call__(self, config):
        self.calls.append(config["x"])
        if self._culprit in self.calls or len(self.calls) > self._after:
            if isinstance(self._symptom, Exception):
                raise self._symptom
            return self._symptom
        if config["x"] in self._ordinary:
            raise ValueError(f"{config['x']} does not fit")
        return {"n": 100 - config["x"]}


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def tune(objective, count=40, **options):
    return nemo.tune(objective, {"x": range(count)}, **{"prefer": "n", "noisy": False} | options)


def bad(found):
    return [each.config["x"] for each in found.trials if each.status != "ok"]


@pytest.mark.parametrize("symptom", SYMPTOMS)
@pytest.mark.parametrize("culprit", [1, 12, 35])
def test_only_the_culprit_is_kept_and_a_new_process_goes_past_it(log, symptom, culprit):
    found = tune(context := Context(culprit, symptom), log=log)
    assert (found.stop, found.success, bad(found)) == ("broken", False, [culprit])
    assert found.evaluations == culprit + 1 and len(context.calls) <= culprit + 15
    assert f"stopped working after x={culprit}," in " ".join(found.notes)
    assert bad(tune(context, log=log)) == [culprit]  # in the same process
    resumed = tune(Context(culprit, symptom), log=log)
    assert (resumed.stop, resumed.evaluations, bad(resumed)) == ("exhausted", 40, [culprit])


@pytest.mark.parametrize("seed", range(12))
def test_among_ordinary_failures(log, seed):
    draw = random.Random(seed)
    culprit, share = draw.randrange(1, 36), draw.choice([0.2, 0.5, 0.8])
    ordinary = {x for x in range(1, 39) if draw.random() < share} | {culprit}
    stops = []
    for _ in range(3):
        found = tune(Context(culprit, ordinary=ordinary), log=log)
        stops.append(found.stop)
        assert set(bad(found)) <= ordinary
    assert stops[0] == "broken" and found.evaluations == 40 and set(bad(found)) == ordinary


def test_the_last_failures_are_checked_or_else_not_kept(log):
    assert tune(Context(38)).stop == tune(Context(38, "nan"), noisy=None).stop == "broken"
    tune(context := Context(38, "nan"), log=log)
    assert len(context.calls) == 40 and bad(tune(Context(38), log=log)) == [38]


def test_before_anything_has_worked(log):
    with pytest.raises(ObjectiveError, match="the context is lost"):
        tune(Context(0), log=log)
    assert bad(tune(Context(0), log=log)) == [0]


@pytest.mark.parametrize("symptom", ["error", "wrong"])
def test_during_repeats_the_answer_is_not_lost(log, symptom):
    found = tune(Context(None, symptom, after=10), 10, noisy=True, log=log)
    assert (found.stop, found.solution, bad(found)) == ("broken", {"x": 9}, [])
    assert not tune(Context(None), 10, noisy=True, log=log).trials[9].detail


def test_a_kill_at_any_line_keeps_no_later_failure(log):
    tune(Context(5), 16, log=log)
    lines = log.read_text().splitlines(keepends=True)
    for end in range(13, len(lines)):
        log.write_text("".join(lines[:end]))
        assert bad(tune(Context(5), 16, log=log)) == [5]


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_checks_are_few_where_configurations_really_fail(log, share):
    draw = random.Random(1)
    context = Context(None, ordinary={x for x in range(400) if draw.random() < share})
    assert tune(context, 400, max_evals=400).stop == "exhausted" and len(context.calls) <= 412


@pytest.mark.parametrize("seed", range(10))
def test_a_flaky_function_is_not_taken_for_a_broken_one(seed):
    draw = random.Random(seed)
    found = tune(lambda config: 1 if draw.random() < 0.6 else None, 50, noisy=True)
    assert found.stop == "exhausted"


def test_on_threads(log):
    with ThreadPoolExecutor(3) as threads:
        found = tune(Context(12), workers=threads, log=log)
    assert found.stop == "broken" and len(bad(found)) == 1


def test_a_success_that_began_before_the_ruin_confirms_no_failure():
    context, has_failed = Context(3), threading.Event()

    def objective(config):
        is_slow = config["x"] == 0 and not has_failed.is_set()
        return has_failed.wait(9) if is_slow else context(config)

    def watch(trial):
        if trial.config["x"] == 5:
            has_failed.set()

    with ThreadPoolExecutor(2) as threads:
        found = tune(objective, workers=threads, callback=watch)
    assert found.stop == "broken" and bad(found) == [3]


@pytest.mark.parametrize("workers", [None, 2])
def test_a_command_whose_compiler_is_gone(tmp_path, log, workers):
    (folder := tmp_path / "work").mkdir()
    compiler = shutil.copy(shutil.which("touch"), tmp_path / "touch")
    command = nemo.Command("cat out", build=f"{compiler} out {{x}}", cwd=folder)

    def remove(trial):
        if trial.config["x"] == 3:
            compiler.unlink()

    found = tune(command, 9, prefer="time", callback=remove, workers=workers)
    assert found.stop == "broken" and len(bad(found)) == 1


def test_a_stored_log_of_workers_and_a_broken_objective_opens(log):
    shutil.copy(FIXTURES / "tuning-log-version-1-broken.jsonl", log)
    found = tune(context := Context(4), 9, log=log)
    assert bad(found) == [4] and sorted(context.calls)[1:] == [5, 6, 7, 8]
