"""Trials that run at the same time, and studies that are stored."""

import math
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage
from scipy.spatial.distance import pdist

from optidyno import InvalidInput, bayes
from optidyno.bayes.backends.tuned.model import TunedModel
from optidyno.bayes.study import storage
from tests import released
from tests.bayes.helpers import bowl, floats, points, run


def line(trial):
    return trial.suggest_float("x", -5, 5)


def test_asks_with_no_tell_are_distinct(distinct_backend):
    study = run(line, 12, backend=distinct_backend)
    assert pdist([[line(study.ask())] for _ in range(6)]).min() >= 0.01


def test_a_suggestion_counts_as_running_before_all_its_parameters_are_asked_for():
    study = run(lambda trial: floats(trial, 3).sum(), 20)
    trials = [study.ask() for _ in range(5)]
    for trial in trials:
        floats(trial, 1)
    assert pdist([floats(trial, 3) for trial in trials]).min() >= 0.01


def test_threads_get_distinct_points_and_make_progress():
    together = threading.Barrier(4, timeout=60)

    def objective(trial):
        value = bowl(trial)
        together.wait()
        return value

    study = optuna.create_study(sampler=bayes.GPSampler(seed=0))
    study.optimize(objective, n_trials=60, n_jobs=4)
    assert all(pdist(batch).min() >= 0.01 for batch in np.reshape(points(study), (-1, 4, 3)))
    assert study.best_value < 0.1


def test_a_point_that_another_process_announced_meanwhile_is_drawn_again(monkeypatch):
    study, announce = run(line, 12), storage.announce
    rival = study.ask()
    frozen_rival = study.trials[rival.number]

    def both_announce(study, trial, params, least):
        monkeypatch.undo()
        announce(study, frozen_rival, params)
        return announce(study, trial, params, least)

    monkeypatch.setattr(storage, "announce", both_announce)
    ours = line(study.ask())
    assert abs(ours - storage.announced(study.trials[rival.number])["x"]) >= 0.01


def test_a_long_announcement_is_split_and_can_be_replaced_by_a_shorter():
    study = optuna.create_study()
    study.ask()
    long = {f"{'name' * 20}{place}": place for place in range(99)}
    length = storage.announce(study, study.trials[0], long)
    assert storage.announced(study.trials[0]) == long
    assert max(map(len, study.trials[0].system_attrs.values())) <= 2045
    storage.announce(study, study.trials[0], {"x": 1}, length)
    assert storage.announced(study.trials[0]) == {"x": 1}


WORKER = """
import sys, time
import optuna
from optidyno import bayes
from tests.bayes.helpers import bowl
from tests.bayes.test_parallel import storage_at

def slow(trial):
    value = bowl(trial)
    while len(trial.study.get_trials(deepcopy=False)) < 2:  # until the other has started
        time.sleep(0.01)
    time.sleep(0.02)
    return value

storage = storage_at(sys.argv[1])
study = optuna.load_study(study_name="s", storage=storage, sampler=bayes.GPSampler())
study.optimize(slow, n_trials=25)
assert "torch" not in sys.modules
"""


def storage_at(path):
    return f"sqlite:///{path}" if path.endswith(".db") else JournalStorage(JournalFileBackend(path))


@pytest.mark.parametrize("name", ["study.db", "journal.log"])
def test_processes_share_one_storage(tmp_path, name):
    path = str(tmp_path / name)
    study = optuna.create_study(study_name="s", storage=storage_at(path))
    command, root = [sys.executable, "-c", WORKER, path], Path(__file__).parents[2]
    workers = [subprocess.Popen(command, cwd=root, stderr=subprocess.PIPE) for _ in range(2)]
    for worker in workers:
        complaints = worker.communicate(timeout=120)[1]
        assert worker.returncode == 0, complaints
    assert len(study.trials) == 50 and study.best_value < 0.1


def test_a_pickled_study_carries_on(backend):
    study = run(bowl, 53 if backend == "numba" else 11, backend=backend)
    copy = pickle.loads(pickle.dumps(study))
    for each in study, copy:
        each.optimize(bowl, n_trials=2)
    np.testing.assert_allclose(points(copy), points(study), atol=1e-4)
    assert copy.sampler.backend == backend


def test_a_study_carries_on_after_ctrl_c_inside_the_model(monkeypatch):
    def interrupted(model, *args):
        append(model, *args)
        model._whitener[:] = math.nan
        raise KeyboardInterrupt

    def wide(trial):
        return ((floats(trial, 8) - 1) ** 2).sum()

    study, append = run(wide, 53), TunedModel._append
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TunedModel, "_append", interrupted)
        study.optimize(wide, n_trials=1)
    study.optimize(wide, n_trials=5)
    assert min(each.value for each in study.trials[-5:]) < 0.1


class Labelled(bayes.GPSampler):
    def __init__(self):
        super().__init__()
        self.label = "mine"


def test_a_subclass_keeps_its_own_attributes():
    assert pickle.loads(pickle.dumps(Labelled())).label == "mine"


def test_version_1_of_the_pickle_opens_whole():
    sampler = pickle.loads((released.FIXTURES / "sampler-version-1.pickle").read_bytes())
    state = sampler.__getstate__()
    assert (state["n_startup_trials"], state["deterministic_objective"]) == (5, True)
    assert state["parameters"] == ["x0", "x1", "x2"]
    logs, knee, trials = state["learned"]["objective 0"]
    assert len(logs) == 5 and 0 < knee <= math.inf and trials == 19
    study = optuna.create_study(sampler=sampler)
    study.optimize(bowl, n_trials=35)
    assert study.best_value < 0.1


def test_a_pickle_from_a_later_release_is_refused():
    sampler = bayes.GPSampler()
    with pytest.raises(InvalidInput, match=r"format 99.*upgrade"):
        sampler.__setstate__(sampler.__getstate__() | {"version": 99})
