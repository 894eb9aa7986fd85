"""Checkpoints of `minimize` and `Optimizer`, beyond what `tests/contract/` holds of all."""

import math
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from optidyno import InvalidInput, bayes
from optidyno.bayes.backends.tuned.engine import TunedAcquisition
from optidyno.bayes.backends.tuned.model import TunedModel
from optidyno.bayes.minimizing.search import FORMAT
from optidyno.core.run import fingerprint
from optidyno.core.run.checkpoint import Checkpoint
from tests.bayes.helpers import BOX, evaluated, sphere

FIXTURE = Path(__file__).parent / "fixtures" / "checkpoint-version-1.zip"


def patchy(x):
    """Failures bring a second model, which is fitted at other times than the first."""
    return math.nan if x[0] < -1 or int(x[1] * 1e6) % 7 == 0 else np.sin(3 * x).sum() + sphere(x)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.zip"


def test_a_larger_budget_continues_exactly(path):
    """Past 50 evaluations, the model is updated several times between fits."""
    whole, points = evaluated(patchy, max_evals=90, seed=2)
    parts = [evaluated(patchy, max_evals=3, seed=2, checkpoint=path)[1]]
    for budget in (10, 11, 30, *range(84, 91)):
        result, part = evaluated(patchy, max_evals=budget, checkpoint=path)
        parts.append(part)
    np.testing.assert_array_equal(np.concatenate(parts), points)
    np.testing.assert_array_equal(result.history.value, whole.history.value)
    assert (result.evaluations, result.seed) == (90, 2)
    again, none = evaluated(patchy, max_evals=90, checkpoint=path)
    assert (len(none), again.value, again.stop) == (0, whole.value, "max_evals")


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_abandoned_evaluation_is_made_again(error, path):
    options, calls = {"max_evals": 13, "seed": 1}, []

    def stopping(x):
        if len(calls) == 11:
            raise error
        calls.append(x)
        return sphere(x)

    with suppress(ZeroDivisionError):
        assert bayes.minimize(stopping, BOX, checkpoint=path, **options).stop == "interrupted"
    rest = evaluated(checkpoint=path, **options)[1]
    np.testing.assert_array_equal([*calls, *rest], evaluated(**options)[1])


def test_ctrl_c_within_a_suggestion_leaves_no_trace(path, monkeypatch):
    moments = TunedModel.moments

    def interrupted(model, points, out):
        if len(model._observed) == 14:
            raise KeyboardInterrupt
        moments(model, points, out)

    with monkeypatch.context() as patch:
        patch.setattr(TunedModel, "moments", interrupted)
        result, first = evaluated(max_evals=20, seed=1, checkpoint=path)
    assert (result.stop, result.evaluations) == ("interrupted", 14)
    rest = evaluated(max_evals=20, checkpoint=path)[1]
    np.testing.assert_array_equal([*first, *rest], evaluated(max_evals=20, seed=1)[1])


def test_a_killed_run_loses_only_the_evaluation_in_progress(path):
    script = (
        "import os, sys; from optidyno import bayes; calls = iter(range(99))\n"
        "def func(x): return os._exit(9) if next(calls) == 13 else ((x - 1) ** 2).sum()\n"
        f"bayes.minimize(func, {BOX}, max_evals=18, seed=1, checkpoint=sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, path], check=False).returncode == 9
    rest = evaluated(max_evals=18, checkpoint=path)[1]
    np.testing.assert_array_equal(rest, evaluated(max_evals=18, seed=1)[1][13:])


@pytest.mark.parametrize(
    "change", [{"bounds": [(-5, 6)] * 2}, {"args": ([1, 3],)}, {"seed": 2}, {"x0": [0, 1]}]
)
def test_another_problem_is_refused_and_the_file_is_kept(change, path):
    options = {"bounds": BOX, "args": ([1, 2],), "seed": 1, "x0": [0, 0], "checkpoint": path}
    bayes.minimize(lambda x, centre: sphere(x - centre), max_evals=3, **options)
    before = path.read_bytes()
    with pytest.raises(InvalidInput, match=f"differs in its {next(iter(change))}"):
        bayes.minimize(lambda x, centre: 0, max_evals=5, **options | change)
    assert path.read_bytes() == before


def test_a_log_in_args_may_be_as_it_began_or_as_it_was_left(path):
    def run(log, budget):
        def logging(x, log):
            log.append(sphere(x))
            return log[-1]

        bayes.minimize(logging, BOX, args=(log,), max_evals=budget, checkpoint=path)
        return log

    assert len(run(run([], 3), 5)) == 5
    assert len(run([], 6)) == 1
    with pytest.raises(InvalidInput, match="differs in its args"):
        run([7.0], 8)


def test_large_args_are_not_read_after_every_evaluation(path, monkeypatch):
    reads = []
    monkeypatch.setattr(fingerprint, "_SLOW_SECONDS", 0)
    monkeypatch.setattr(fingerprint, "fingerprint", lambda *args: reads.append(args) or "same")
    bayes.minimize(lambda x, y: y, BOX, args=(1,), max_evals=8, checkpoint=path)
    assert len(reads) == 2


def test_args_that_failed_at_once_can_be_corrected(path):
    with pytest.raises(ZeroDivisionError):
        bayes.minimize(lambda x, y: 1 / y, BOX, args=(0,), max_evals=2, checkpoint=path)
    assert bayes.minimize(lambda x, y: 1 / y, BOX, args=(1,), max_evals=2, checkpoint=path).fun == 1


@pytest.mark.parametrize(
    "damage",
    [
        {"values": np.zeros(3)},
        {"values": np.zeros(12)},
        {"points": np.full((12, 2), np.nan)},
        {"proposals": np.full((14, 3), 99)},
        {"history": np.zeros((0, 4))},
        {"learned": {"objective 0": [[math.nan] * 4, 1.0, 12]}},
        {"learned": {"objective 0": [[0.0] * 4, 1.0, 0]}},
        {"random": {}},
        "cut short",
    ],
)
def test_a_damaged_file_is_named(damage, path):
    if damage == "cut short":
        path.write_bytes(FIXTURE.read_bytes()[:-40])
    else:
        Checkpoint(path, FORMAT).write(Checkpoint(FIXTURE, FORMAT).read() | damage)
    with pytest.raises(InvalidInput, match=r"run\.zip is not a checkpoint of bayes.*or is damaged"):
        bayes.Optimizer(BOX, checkpoint=path)


def test_the_first_format_opens_whole(path):
    """From `Optimizer(BOX, x0=[0, 0], seed=5)`, after 12 results of `sphere` and `ask(2)`."""
    search = bayes.Optimizer(BOX, checkpoint=shutil.copy(FIXTURE, path))
    result = search.result()
    assert (result.evaluations, result.seed, result.history.value[0]) == (12, 5, 2)
    assert result.value == sphere(result.solution) < 2 and search.pending.shape == (2, 2)
    resumed, points = evaluated(max_evals=25, checkpoint=path)
    np.testing.assert_array_equal(points[:2], search.pending)
    assert len(points) == 13 and resumed.value < 0.02


def test_a_restart_among_pending_points_rebuilds_the_model_to_the_last_bit(path, monkeypatch):
    """The candidates' scores show a difference in rounding long before the points do."""
    scores, values = [], TunedAcquisition.values

    def recorded(acquisition, points, again=False):
        found = values(acquisition, points, again)
        scores.extend([found] * again)
        return found

    monkeypatch.setattr(TunedAcquisition, "values", recorded)
    search = bayes.Optimizer(BOX, seed=3, checkpoint=path)
    search.tell(points := search.ask(130), [patchy(each) for each in points])
    search.ask(3)
    for step in range(12):
        search.tell(point := search.pending[step % 3], patchy(point))
        restarted = bayes.Optimizer(BOX, checkpoint=shutil.copy(path, path.with_stem("copy")))
        np.testing.assert_array_equal(restarted.ask(3)[2], search.ask()[0])
        np.testing.assert_array_equal(*scores[-2:])


def test_an_optimizer_keeps_the_args_and_x0_of_the_function(path):
    evaluated(lambda x, y: y, args=(1,), x0=[[0, 0], [1, 1]], max_evals=1, checkpoint=path)
    assert bayes.Optimizer(BOX, checkpoint=path).ask().tolist() == [[1, 1]]
    with pytest.raises(InvalidInput, match="differs in its args"):
        evaluated(max_evals=2, checkpoint=path)
    assert evaluated(lambda x, y: y, args=(1,), target=1, checkpoint=path)[0].evaluations == 1
