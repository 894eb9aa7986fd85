"""The run controls, pieces and workers."""

import os
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno import de
from optidyno.core.errors import BackendUnavailable, InvalidInput
from optidyno.de.fitting.inputs import observations
from tests.de.fitting.models import (
    DECAY_BOUNDS,
    TIMES,
    WAVE_BOUNDS,
    decay,
    decays,
    wave,
    waves,
)

WAVES = waves(60)[0]


def run(y=WAVES[0], **options):
    return de.fit(wave, TIMES, y, WAVE_BOUNDS, **{"seed": 1, "effort": 1} | options)


def assert_same(a, b):
    for name in ("solution", "covariance", "value", "evaluations", "stop"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name))


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(observations, "PIECE_BYTES", 7 * 8 * len(TIMES))


def test_max_evals_holds_for_each_fit(fitting):
    cut = run(max_evals=2, **fitting)
    assert (cut.evaluations, cut.stop, cut.success) == (2, "max_evals", False)
    assert cut.value == pytest.approx(np.sum(cut.residuals**2)) and np.isnan(cut.stderr).all()
    fits = run(WAVES[:5], max_evals=20, **fitting)
    assert fits.evaluations.max() == 20 and "max_evals" in fits.stop
    np.testing.assert_allclose(fits.value, (fits.residuals**2).sum(1))


def test_it_ends_at_the_first_minimum_on_target():
    whole = run()
    hit = run(target=whole.value * 1.01)
    assert hit.stop == "target" and hit.success and hit.evaluations < whole.evaluations
    np.testing.assert_allclose(hit.stderr, whole.stderr, 1e-4)
    assert not run(target=0).success and not run(WAVES[:2], target=0).success.any()


def test_a_callback_sees_every_evaluation_and_changes_nothing():
    seen = []
    assert_same(fit := run(callback=seen.append), run())
    assert [each.evaluations for each in seen] == list(range(1, fit.evaluations + 1))
    assert (np.diff([each.value for each in seen]) <= 0).all()
    np.testing.assert_array_equal(seen[-1].solution, fit.solution)


@pytest.mark.parametrize("stop", ["max_evals", "callback", "interrupted", "max_seconds"])
def test_one_fit_resumes_exactly(fitting, stop, tmp_path):
    control = {
        "max_evals": {"max_evals": 17},
        "callback": {"callback": lambda now: now.evaluations == 9},
        "interrupted": {
            "callback": lambda now: now.evaluations == 4 and os.kill(os.getpid(), signal.SIGINT)
        },
        "max_seconds": {"max_seconds": 0},
    }[stop]
    options = {"checkpoint": tmp_path / "fit.zip", **fitting}
    assert run(**control, **options).stop == stop
    assert_same(run(**options), whole := run(**fitting))
    assert_same(run(**options), whole)


def test_many_fits_resume_exactly(compiling, small_pieces, tmp_path):
    options = {"checkpoint": tmp_path / "fit.zip", **compiling}
    cut = run(WAVES, callback=lambda now: now.generations >= 14, **options)
    assert cut.success.tolist() == [True] * 14 + [False] * 46 and cut.stop[-1] == "callback"
    assert (
        np.isnan(cut.solution[14:]).all() and "46 of the fits were never started" in cut.notes[-1]
    )
    seen = []
    assert_same(run(WAVES, callback=seen.append, **options), run(WAVES, **compiling))
    assert sum(each.population for each in seen) == 46


@pytest.mark.parametrize("y", [WAVES[0], WAVES[:3]], ids=["one", "many"])
def test_a_checkpoint_of_another_problem_is_refused(y, tmp_path):
    usual = {"model": wave, "x": TIMES, "y": y, "bounds": WAVE_BOUNDS, "checkpoint": tmp_path / "a"}
    de.fit(**usual)
    changes = {
        "model": lambda x, *p: 2 * wave(x, *p),
        "x": TIMES + 1,
        "y": -y,
        "sigma": 2,
        "p0": (1, 1, 1, 1),
        "loss": "huber",
        "method": "lm",
    }
    for name, value in changes.items():
        with pytest.raises(InvalidInput, match=f"differs in its .*{name}"):
            de.fit(**usual | {name: value})


def test_a_time_limit_leaves_the_other_fits_marked():
    fits = run(WAVES, backend="numpy", max_seconds=0)
    assert fits.evaluations[0] > 0 and set(fits.stop) == {"max_seconds"} and not fits.success.any()


def test_pieces_threads_and_layouts_change_nothing(compiling, monkeypatch, tmp_path):
    whole = run(stack := WAVES.reshape(6, 10, -1), threads=1, **compiling)
    assert_same(run(stack, threads=3, **compiling), whole)
    monkeypatch.setattr(observations, "PIECE_BYTES", 7 * 8 * len(TIMES))
    np.save(tmp_path / "frames.npy", np.moveaxis(stack, -1, 0))
    frames = np.load(tmp_path / "frames.npy", mmap_mode="r")
    assert_same(run(np.moveaxis(frames, 0, -1), **compiling), whole)
    assert_same(run(stack, **compiling), whole)


def test_mapped_data_is_never_all_in_memory(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(observations, "PIECE_BYTES", 2**18)
    y = np.lib.format.open_memmap(tmp_path / "y.npy", "w+", np.float32, (50_000, 32))
    y[:] = decays(1)
    de.fit(decay, TIMES, y[:2], DECAY_BOUNDS, method="lm", progress=True)
    tracemalloc.start()
    fits = de.fit(decay, TIMES, y, DECAY_BOUNDS, method="lm", device="cpu", progress=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fits.success.all() and "50,000 of 50,000 fits" in capsys.readouterr().err
    assert peak < 50_000 * 8 * (15 + 3) + 2**21


def test_workers_give_the_same_answers():
    from distributed import Client, LocalCluster

    whole = run(WAVES, device="cpu")
    with ThreadPoolExecutor(2) as threads:
        assert_same(run(WAVES, workers=threads, device="cpu"), whole)
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **local) as cluster, Client(cluster) as client:
        fits = de.fit(
            lambda x, *p: wave(x, *p),
            TIMES,
            WAVES,
            WAVE_BOUNDS,
            seed=1,
            effort=1,
            workers=client,
            device="cpu",
        )
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert_same(fits, whole)
    assert fits.backend == "numba" and sum(done.values()) > 2


def test_a_missing_device_is_never_ignored():
    with pytest.raises(BackendUnavailable):
        run(device="cuda:99")
    with pytest.raises(InvalidInput, match="does not run on"):
        run(device="cuda", backend="numpy")


def test_a_search_that_is_cut_short_at_a_doubtful_minimum_is_no_success():
    y, at_truth = waves(200)
    fits = run(y, max_evals=20)
    assert 0.2 < fits.success.mean() < 0.9 and (fits.value <= at_truth)[fits.success].all()


def test_a_model_that_raises_loses_no_evaluation(tmp_path):
    def failing(x, *p):
        calls.append(p)
        if len(calls) == limit:
            raise OSError("the simulator went away")
        return wave(x, *p)

    problem, calls, limit = (failing, TIMES, WAVES[0], WAVE_BOUNDS), [], 150
    with pytest.raises(OSError, match="went away"):
        de.fit(*problem, seed=1, checkpoint=tmp_path / "fit.zip")
    seen = []
    resumed = de.fit(*problem, checkpoint=tmp_path / "fit.zip", callback=seen.append)
    assert seen[0].evaluations > 10
    assert_same(resumed, de.fit(*problem, seed=1))


@pytest.mark.parametrize("dtype", ["f8", ">f4", "u2"])
def test_a_large_stack_of_frames_is_fitted_alike_by_any_number_of_threads(compiling, dtype):
    frames = np.moveaxis(100 * decays(100, 200), -1, 0).astype(dtype, order="C")
    y, bounds = np.moveaxis(frames, 0, -1), [(0, 1000), (0, 5), (-200, 200)]
    options = {"p0": (500, 2, 0), "method": "lm", **compiling}
    plain = de.fit(decay, TIMES, np.ascontiguousarray(y, float), bounds, threads=1, **options)
    assert_same(shared := de.fit(decay, TIMES, y, bounds, threads=5, **options), plain)
    squares = ((y - decay(TIMES, *np.moveaxis(shared.solution, -1, 0)[..., None])) ** 2).sum(-1)
    assert shared.success.all() and np.allclose(shared.value, squares)


@settings(derandomize=True, deadline=None)
@given(st.permutations(range(4)), st.lists(st.sampled_from([1, 2, -1, 9]), min_size=4, max_size=4))
def test_the_table_is_never_a_copy(order, steps):
    y = np.arange(360.0).reshape(3, 4, 5, 6).transpose(order)
    y = y[tuple(slice(None, None, each) for each in steps)]
    seen = observations.Observations(y, y.shape[:2], y.shape[2:], False, False)
    rows = y.reshape(seen.count, -1)
    assert (seen.table is not None) == np.shares_memory(rows, y)
    assert seen.table is None or np.array_equal(seen.table, seen.piece(0, seen.count))
