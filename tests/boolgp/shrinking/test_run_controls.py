"""`shrink`'s run controls, and its checkpoint."""

import pickle
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from optidyno import InvalidInput, boolgp
from optidyno.boolgp.shrinking import api, search
from optidyno.core.run.checkpoint import Checkpoint
from tests.boolgp.shrinking.circuits import built_in, is_equivalent, outcome

SMALL, WIDE = built_in(boolgp.multiplier(4)), built_in(boolgp.comparator(14))
STORED = Path(__file__).parent / "fixtures" / "version-1.zip"


def after(steps):
    return lambda now: now.generations >= steps


@pytest.mark.parametrize("circuit", [SMALL, built_in(boolgp.majority(13)), WIDE], ids=repr)
def test_a_resumed_run_is_the_unbroken_one(circuit, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "_WORK_BEFORE_SEEDING", 1)
    options = {"seed": 4, "chains": 2, "max_evals": 60_000}
    whole = boolgp.shrink(circuit, **options)
    for steps in (1, 4, 9, 15, 22):
        assert (
            boolgp.shrink(
                circuit, checkpoint=tmp_path / "run", callback=after(steps), **options
            ).stop
            == "callback"
        )
    resumed = boolgp.shrink(circuit, checkpoint=tmp_path / "run", max_evals=60_000)
    assert outcome(resumed) == outcome(whole)
    assert resumed.history.value.tolist() == whole.history.value.tolist()


def test_a_timed_run_uses_its_time_and_can_be_repeated():
    timed = boolgp.shrink(SMALL, seed=1, max_seconds=0.3)
    assert timed.stop == "max_seconds" and timed.seconds >= 0.3 and timed.success
    again = boolgp.shrink(
        SMALL, seed=1, chains=timed.chains, max_evals=timed.evaluations, max_seconds=60
    )
    assert again.solution == timed.solution


def test_with_no_budget_it_ends_by_itself():
    result = boolgp.shrink(built_in(boolgp.adder(2)), seed=1)
    assert (result.stop, result.success, result.value) == ("converged", True, 10)
    assert (np.diff(result.history.value) <= 0).all() and result.fun == result.history.value[-1]
    assert outcome(pickle.loads(pickle.dumps(result))) == outcome(result)


def test_a_missed_target_is_no_success():
    result = boolgp.shrink(SMALL, seed=1, target=5, max_evals=1000)
    assert (result.stop, result.success, result.solved) == ("max_evals", False, True)


def test_ctrl_c_returns_the_best_so_far():
    result = boolgp.shrink(
        WIDE, max_seconds=60, callback=lambda now: signal.raise_signal(signal.SIGINT)
    )
    assert result.interrupted and result.generations == 1 and is_equivalent(result.solution, WIDE)


def test_the_stored_format_resumes(tmp_path):
    path = shutil.copy(STORED, tmp_path)
    saved = Checkpoint(Path(path), api._FORMAT).read()
    result = boolgp.shrink(SMALL, checkpoint=path, max_evals=saved["evaluations"] + 20_000)
    assert result.evaluations > saved["evaluations"] and result.value <= saved["history"][-1, 1]
    assert is_equivalent(result.solution, SMALL) and (result.seed, result.chains) == (7, 2)


@pytest.mark.parametrize(
    ("circuit", "options", "name"),
    [
        (WIDE, {}, "circuit"),
        (SMALL, {"cost": "lut3"}, "cost"),
        (SMALL, {"chains": 3}, "chains"),
        (SMALL, {"max_depth": 99}, "max_depth"),
    ],
)
def test_another_run_s_checkpoint_is_refused(circuit, options, name, tmp_path):
    with pytest.raises(InvalidInput, match=f"differs in its {name}"):
        boolgp.shrink(circuit, checkpoint=shutil.copy(STORED, tmp_path), **options)


@pytest.mark.parametrize(
    ("key", "damage"),
    [
        ("gates", lambda n: n + 900),
        ("best_outputs", lambda n: n ^ 1),
        ("outputs", lambda n: n - 1000),
        ("ends", lambda n: n + 10**6),
        ("samples", lambda n: n[:, :2]),
        ("traits", lambda n: n + 10**6),
        ("schedule", lambda n: n | {"done": -1}),
    ],
)
def test_a_damaged_checkpoint_is_refused(key, damage, tmp_path):
    file = Checkpoint(Path(shutil.copy(STORED, tmp_path)), api._FORMAT)
    record = file.read()
    file.write(record | {key: damage(record[key])})
    with pytest.raises(InvalidInput, match="damaged"):
        boolgp.shrink(SMALL, checkpoint=file.path)
