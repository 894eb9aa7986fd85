"""Callbacks, history, Ctrl-C and checkpoints."""

import json
import shutil
import signal
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import optidyno
from optidyno import de
from optidyno.core.run import loop
from tests import released
from tests.contract.helpers import assert_same_run
from tests.de.test_default import Spy

BOX = [(-2, 2)] * 2
METHODS = pytest.mark.parametrize("method", ["auto", "lshade", "rand1bin"])


def valley(x):
    return (1 - x[0]) * (1 - x[0]) + 9 * (x[1] - x[0] * x[0]) * (x[1] - x[0] * x[0]) + 1


@METHODS
@pytest.mark.parametrize("generation", [1, 2, 12])
def test_nothing_is_evaluated_after_a_callback_says_stop(method, generation):
    spy, seen = Spy(valley), []

    def callback(now):
        seen.append(now)
        assert (now.evaluations, now.value) == (len(spy.costs), min(spy.costs))
        return now.generations == generation

    result = de.minimize(spy, BOX, method=method, callback=callback)
    assert (result.stop, len(seen)) == ("callback", generation)
    assert result.evaluations == seen[-1].evaluations == len(spy.costs)


@METHODS
def test_watching_does_not_change_a_run(method, capsys):
    options = {"method": method, "seed": 0, "max_evals": 1500}
    watched = de.minimize(valley, BOX, progress=True, history=True, **options)
    assert_same_run(watched, de.minimize(valley, BOX, **options))
    assert len(watched.history.value) == watched.generations
    assert (np.diff(watched.history.value) <= 0).all()
    assert f"{watched.evaluations:,} evaluations" in capsys.readouterr().err


def test_plots_the_history(tmp_path):
    result = de.minimize(de.problems.sphere, BOX, max_evals=2000)
    top = result.plot(tmp_path / "run.png").axes[0]
    np.testing.assert_array_equal(top.lines[0].get_ydata(), result.history.value)
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def raise_interrupt():
    raise KeyboardInterrupt


@METHODS
@pytest.mark.parametrize("interrupt", [ctrl_c, raise_interrupt])
@pytest.mark.parametrize("call", [3, 500])
def test_ctrl_c_returns_the_best_so_far_and_loses_nothing(method, interrupt, call, tmp_path):
    spy = Spy(lambda x: (len(spy.costs) == call and interrupt()) or valley(x))
    options = {"method": method, "seed": 0, "max_evals": 900}
    result = de.minimize(spy, BOX, checkpoint=tmp_path / "run", **options)
    assert (result.stop, result.value) == ("interrupted", min(spy.costs))
    assert result.evaluations == len(spy.costs) <= call + 1
    resumed = de.minimize(valley, BOX, checkpoint=tmp_path / "run", **options)
    assert_same_run(resumed, de.minimize(valley, BOX, **options))


def test_ctrl_c_stops_compiled_code():
    options = {"max_evals": 1e12, "backend": "numba"}
    result = de.minimize(valley, BOX, callback=lambda now: ctrl_c(), **options)
    assert (result.backend, result.stop, result.generations) == ("numba", "interrupted", 1)


@settings(max_examples=10)
@given(stops=st.sets(st.integers(1, 330), min_size=1, max_size=3), is_constrained=st.booleans())
def test_stopping_anywhere_changes_nothing(tmp_path_factory, stops, is_constrained):
    path, options = tmp_path_factory.mktemp("de") / "run", {"seed": 1, "max_evals": 1500}
    if is_constrained:
        options["constraints"] = {"type": "ineq", "fun": lambda x: 1 - x[0] - x[1]}
    for stop in sorted(stops):
        de.minimize(valley, BOX, checkpoint=path, max_generations=stop, **options)
    assert_same_run(*(de.minimize(valley, BOX, checkpoint=n, **options) for n in (path, None)))


def test_an_error_in_the_objective_loses_no_finished_generation(tmp_path):
    spy, options = Spy(lambda x: valley(x) + 0 / (len(spy.costs) - 300)), {"max_evals": 900}
    with pytest.raises(ZeroDivisionError):
        de.minimize(spy, BOX, checkpoint=tmp_path / "run", **options)
    rest = Spy(valley)
    resumed = de.minimize(rest, BOX, checkpoint=tmp_path / "run", **options)
    assert len(rest.costs) < 620
    assert_same_run(resumed, de.minimize(valley, BOX, seed=resumed.seed, **options))


def test_it_is_saved_as_it_goes(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_SECONDS", 0)
    monkeypatch.setattr(loop, "_SAVE_SHARE", 1e9)
    path = tmp_path / "run"
    result = de.minimize(valley, BOX, checkpoint=path, callback=lambda now: path.exists())
    assert (result.stop, result.generations) == ("callback", 2)


@METHODS
def test_a_finished_run_takes_a_larger_budget(method, tmp_path):
    options = {"method": method, "checkpoint": tmp_path / "run", "population": 10}
    first, second = (de.minimize(valley, BOX, max_evals=n, **options) for n in (100, 300))
    assert 296 < second.evaluations <= 300 and second.value <= first.value


FIXTURES = {"auto": {"max_evals": 1500}, "rand1bin": {"max_evals": 1500, "population": 10}}


@pytest.mark.parametrize("method", FIXTURES)
def test_version_1_resumes(method, tmp_path):
    path = shutil.copy(released.FIXTURES / f"de-checkpoint-version-1-{method}.zip", tmp_path)
    result = de.minimize(
        spy := Spy(valley), BOX, method=method, checkpoint=path, **FIXTURES[method]
    )
    assert result.seed == 1 and len(spy.costs) < result.evaluations - 300
    assert result.value == pytest.approx(1, abs=1e-3)


EVOLVING = {"polish": False, "population": 20}


@pytest.fixture
def saved(tmp_path):
    de.minimize(valley, BOX, checkpoint=tmp_path / "run", seed=1, max_generations=3, **EVOLVING)
    return tmp_path / "run"


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"method": "jso"},
        {"bounds": [(-2, 3)] * 2},
        {"integrality": [1, 0]},
        {"args": (1.5,)},
    ],
)
def test_another_runs_checkpoint_is_refused_and_kept(saved, change):
    before = saved.read_bytes()
    with pytest.raises(optidyno.InvalidInput, match=f"differs in its {next(iter(change))}"):
        de.minimize(valley, **({"bounds": BOX} | EVOLVING | change), checkpoint=saved)
    assert saved.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda run: run.update(version=5), "later version"),
        (lambda run: run.update(format="other"), "another format"),
        (lambda run: run["state"]["epoch"].update(size=10**6), "do not fit"),
        (lambda run: run["state"]["epoch"].update(memory=6), "do not fit"),
        (lambda run: run["state"].update(stage="?"), "damaged"),
        (lambda run: run.pop("state"), "damaged"),
        (lambda run: run.update(evaluations=10**400), "out of range"),
        (lambda run: run["state"].update(allowance=-1), "out of range"),
        (lambda run: run["state"].update(account_votes=1e99), "out of range"),
    ],
)
def test_a_damaged_checkpoint_is_refused(saved, damage, message):
    with zipfile.ZipFile(saved) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    damage(run := json.loads(parts["run.json"]))
    with zipfile.ZipFile(saved, "w") as archive:
        for name, content in (parts | {"run.json": json.dumps(run)}).items():
            archive.writestr(name, content)
    with pytest.raises(optidyno.InvalidInput, match=message):
        de.minimize(valley, BOX, checkpoint=saved, **EVOLVING)
