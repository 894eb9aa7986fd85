"""The run controls and the result mean the same in every system, on every backend."""

import dataclasses
import errno
import inspect
import os
import pickle
import signal
from dataclasses import replace

import numpy as np
import pytest

import optidyno
from optidyno import BackendUnavailable, InvalidInput
from optidyno.core.run.controls import Controls, RunControls
from optidyno.devices.cuda import driver
from tests.contract.systems import BOX, SPACE, SYSTEMS, answer, bowl, measure

CONTROLS = [each.name for each in dataclasses.fields(Controls) if each.metadata]


def after(steps, action):
    """A callback that acts once so many steps are done."""
    seen = []

    def callback(now):
        seen.append(now)
        return action() if len(seen) == steps else None

    return callback


def stop_iteration():
    raise StopIteration


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def test_max_evals_is_spent_and_the_result_describes_the_run(placed):
    result = placed.run()
    assert (result.stop, result.nfev) == ("max_evals", placed.size * placed.steps)
    assert (result.backend, result.seed) == (placed.placement["backend"], 1)
    assert result.x is result.solution and result.fun == result.value
    assert result.success is (placed.name != "boolgp")  # a circuit must be right
    assert "budget" in result.message
    spent, values, sizes, seconds = result.history
    assert (spent[-1], values[-1], sizes[-1]) == (result.evaluations, result.value, placed.size)
    assert (np.diff(spent) > 0).all() and (np.diff(values) <= 0).all()
    assert (np.diff(seconds) >= 0).all() and 0 < seconds[-1] <= result.seconds


def test_a_callback_sees_every_step_and_changes_nothing(placed, capsys):
    seen = []
    watched = placed.run(callback=seen.append, progress=True)
    shown = capsys.readouterr()
    assert "0:00:" in shown.err and not shown.out
    assert answer(watched) == answer(placed.run())
    assert len([n for n in seen if getattr(n, "stage", "") != "prove"]) == placed.steps


def test_it_stops_at_the_first_step_on_target(placed):
    spent, values, *_ = placed.run(callback=lambda now: None).history
    result = placed.run(target=values[-1])
    assert (result.stop, result.success, result.value) == ("target", True, values[-1])
    assert result.evaluations == spent[values <= values[-1]][0]


def test_with_no_time_it_takes_one_step(placed):
    result = placed.run(max_seconds=0)
    assert (result.stop, result.evaluations) == ("max_seconds", placed.size)


@pytest.mark.parametrize("stop", ["callback", "interrupted"])
def test_a_stopped_run_gives_its_best_and_resumes_exactly(placed, stop, tmp_path):
    action = stop_iteration if stop == "callback" else ctrl_c
    path, steps = tmp_path / "run", placed.steps - 2
    cut = placed.run(callback=after(steps, action), checkpoint=path)
    assert (cut.stop, cut.evaluations, cut.success) == (stop, steps * placed.size, False)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if placed.placement["backend"] == "pycuda-stepwise":  # cuRAND's state is not saved
        with pytest.raises(BackendUnavailable, match="cannot resume"):
            placed.run(checkpoint=path)
        return
    seen = []
    resumed = placed.run(checkpoint=path, seed=None, callback=seen.append)
    assert answer(resumed) == answer(placed.run())
    assert len([n for n in seen if getattr(n, "stage", "") != "prove"]) == 2
    assert resumed.history.evaluations[0] == placed.size


def test_every_control_is_taken_and_documented(system):
    parameters = inspect.signature(system.function).parameters
    assert set(CONTROLS) == set(RunControls.__annotations__)
    for name in CONTROLS:
        assert parameters[name].kind is inspect.Parameter.KEYWORD_ONLY
        assert f"\n    {name}: " in system.function.__doc__
    with pytest.raises(TypeError, match="unexpected keyword argument 'max_eval'"):
        system.run(max_eval=5)


@pytest.mark.parametrize("name", CONTROLS)
def test_a_bad_control_is_refused_by_name(system, name):
    with pytest.raises(InvalidInput, match=name):
        system.run(**{name: 2.5 if name == "checkpoint" else "yes"})


def test_a_missed_target_is_no_success(system):
    result = system.run(target=-1)
    assert (result.stop, result.success) == ("max_evals", False)
    assert "fell short" in result.message


def test_a_generator_is_a_seed(system):
    random = np.random.default_rng(5)
    first, second = system.run(seed=random), system.run(seed=random)
    assert first.seed != second.seed
    assert answer(first) == answer(system.run(seed=np.random.default_rng(5)))
    assert answer(first) == answer(system.run(seed=first.seed))


def test_a_generator_gives_way_to_the_checkpoint_s_seed(system, tmp_path):
    saved = {"seed": np.random.default_rng(5), "checkpoint": tmp_path / "run"}
    cut = system.run(callback=after(2, stop_iteration), **saved)
    assert answer(system.run(**saved)) == answer(system.run(seed=cut.seed))


def test_a_callback_that_is_an_empty_list_is_called(system):
    class Recorder(list):
        __call__ = list.append

    system.run(callback=(seen := Recorder()))
    assert len(seen) >= system.steps


def test_a_stop_at_the_last_step_is_the_callback_s(system):
    assert system.run(callback=after(system.steps, stop_iteration)).stop == "callback"


def test_returning_true_stops_all_but_the_tuner(system):
    result = system.run(callback=after(3, lambda: True))
    steps, stop = (system.steps, "max_evals") if system.name == "nemo" else (3, "callback")
    assert (result.evaluations, result.stop) == (steps * system.size, stop)


@pytest.mark.skipif(not driver.why_no_gpu(), reason="there is a GPU")
def test_a_device_that_is_missing_is_never_ignored(system):
    with pytest.raises((BackendUnavailable, InvalidInput)):
        system.run(device="cuda")


def test_a_full_disk_only_warns(system, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fill():
        monkeypatch.setattr(os, "fsync", fail)

    with pytest.warns(RuntimeWarning, match="could not be saved") as warned:
        result = system.run(checkpoint=tmp_path / "run", callback=after(2, fill))
    monkeypatch.undo()
    assert len(warned) == 1 and any("could not be saved" in each for each in result.notes)
    assert answer(result) == answer(system.run())
    assert answer(system.run(checkpoint=tmp_path / "run")) == answer(result)
    assert os.listdir(tmp_path) == ["run"]


@pytest.mark.parametrize("other", [*SYSTEMS, "text"])
def test_another_file_is_refused_and_kept(system, other, tmp_path):
    path = tmp_path / "run"
    if other in ("text", system.name):
        path.write_text("a,b\n1,2\n" if other == "text" else "{}\n")
    else:
        SYSTEMS[other].run(steps=2, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(InvalidInput, match="run"):
        system.run(checkpoint=path)
    assert path.read_bytes() == before


def test_a_result_prints_plots_and_pickles(system, tmp_path):
    result = system.run()
    assert isinstance(result, optidyno.Result)
    text = str(result)
    assert result.message in text and len(text.splitlines()) < 15 and len(text) < 900
    assert result.plot(tmp_path / "run.png").axes
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")
    assert answer(pickle.loads(pickle.dumps(result))) == answer(result)


@pytest.mark.parametrize("starts", [[2, -3], [[2, -3]], [[2, -3], [1, 0], [-5, 5]]])
@pytest.mark.parametrize("name", ["de", "bayes", "nemo"])
def test_x0_is_tried_first(name, starts):
    rows, tried = np.atleast_2d(starts).tolist(), []
    if name == "nemo":
        problem = lambda n: tried.append([n["a"], n["b"]]) or measure(n), SPACE
        configs = [dict(zip("ab", each, strict=True)) for each in rows]
        starts = configs if np.ndim(starts) == 2 else configs[0]
    else:
        problem = lambda x: tried.extend(np.atleast_2d(x).tolist()) or bowl(x), BOX
    replace(SYSTEMS[name], problem=problem).run(x0=starts)
    assert tried[: len(rows)] == rows
