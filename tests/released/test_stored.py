"""Users' pickles and files open whole, and a seed gives the search that it gave."""

import json
import pickle
import shutil

import numpy as np
import optuna
import pytest

import optidyno
from optidyno import InvalidInput, bayes, boolgp, de, nemo
from tests.released import RELEASES, samples


def entries(file):
    return [
        pytest.param(release, name, each, id=f"{release.name}-{name}")
        for release in RELEASES
        for name, each in json.loads((release / file).read_text()).items()
    ]


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def load(release, name):
    with (release / "pickles" / f"{name}.pickle").open("rb") as stream:
        return pickle.load(stream)


def assert_holds(found, expected, tolerance=0, where="it"):
    """Every expected value is there. Attributes may have been added."""
    if isinstance(expected, dict):
        for name, each in expected.items():
            assert name in found, f"{where} lacks {name}"
            assert_holds(found[name], each, tolerance, f"{where}.{name}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for place, each in enumerate(expected):
            assert_holds(found[place], each, tolerance, f"{where}[{place}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=tolerance, abs=tolerance, nan_ok=True), where
    else:
        assert found == expected, where


@pytest.mark.parametrize(("folder", "name", "values"), entries("pickled-values.json"))
def test_a_pickle_opens_whole_and_can_be_saved_again(folder, name, values):
    opened = load(folder, name)
    for each in (opened, pickle.loads(pickle.dumps(opened))):
        # This also reads every attribute that the class has gained since.
        assert_holds(samples.facts(each), values)
        assert repr(each) and str(each)


def test_pickles_hold_the_public_classes(release):
    expected = {
        "de-result": de.Result,
        "de-results": de.Results,
        "de-results-row": optidyno.Result,
        "de-history": de.History,
        "de-progress": de.Progress,
        "boolgp-result": boolgp.Result,
        "boolgp-circuit": boolgp.Circuit,
        "boolgp-progress": boolgp.Progress,
        "bayes-result": optidyno.Result,
        "bayes-progress": bayes.Progress,
        "bayes-sampler-auto": bayes.GPSampler,
        "nemo-result": nemo.Result,
        "nemo-table": nemo.Table,
    }
    assert [
        name for name, cls in expected.items() if not isinstance(load(release, name), cls)
    ] == []
    assert all(each is optidyno.Stop(each.value) for each in load(release, "stops"))
    assert {type(each) for each in load(release, "errors")} >= {InvalidInput, nemo.WrongOutput}


@pytest.mark.parametrize("name", ["de-result", "nemo-result"])
def test_a_result_plots(release, name):
    assert load(release, name).plot().axes[0].has_data()


def test_de_results_give_their_rows(release):
    first, second = load(release, "de-results")
    assert second.value == load(release, "de-results-row").value != first.value
    assert samples.distance(first.solution) == first.value


def test_de_problems_are_todays_and_can_be_searched(release):
    problems = load(release, "de-problems")
    assert problems == [getattr(de.problems, each.name) for each in problems]
    sphere = next(each for each in problems if each.name == "sphere")
    assert de.minimize(sphere, sphere.bounds(2), seed=1, max_evals=2000).value < 1e-3


def test_a_circuit_proves_and_exports(release):
    circuit = load(release, "boolgp-circuit")
    assert circuit == load(release, "boolgp-result").solution
    assert boolgp.prove(circuit, boolgp.adder(2), method="sat")
    assert all(b"s2" in circuit.export(form) for form in ("c", "verilog", "blif", "aiger"))
    assert [bool(each) for each in load(release, "boolgp-proofs")] == [True, False]


def test_boolgp_problems_are_the_same_functions_and_can_be_searched(release, tmp_path):
    todays = samples.boolgp_problems(tmp_path)
    for name in ("boolgp-problems", "boolgp-problems-read"):
        for old, new in zip(load(release, name), todays[name], strict=True):
            result = boolgp.evolve(old, seed=1, population=256, shrink=0)
            assert result.solved and boolgp.prove(result.solution, new)
    assert boolgp.prove(load(release, "boolgp-circuit"), load(release, "boolgp-problem-searched"))


def test_a_wide_boolgp_problem_keeps_its_formula(release):
    mux = load(release, "boolgp-problem-wide")
    old, new = (boolgp.score(["d0"], each, seed=1) for each in (mux, boolgp.multiplexer(37)))
    assert old.errors == new.errors > 0


def test_the_gaussian_process_predicts_and_learns(release):
    model, fresh = load(release, "bayes-model"), bayes.Model([False, False])
    fresh.update(samples.POINTS, samples.VALUES)
    places = [[0.4, 0.4], [0.5, 0.3]]
    expected = pytest.approx(fresh.improvement(0, 0.05).at(places), rel=1e-3)
    assert model.improvement(0, 0.05).at(places) == expected
    assert load(release, "bayes-improvement").at(places) == expected
    model.update([*samples.POINTS, [0.4, 0.4]], [*samples.VALUES, [0.0]])
    near, far = model.improvement(0, 0.05).at([[0.41, 0.4], [1.0, 1.0]])
    assert near > far


def test_a_study_goes_on(release):
    study = load(release, "bayes-study")
    study.optimize(samples.bowl, n_trials=10)
    assert len(study.trials) == 16 and study.best_value < 0.1


@pytest.mark.parametrize("backend", ["numba", "sequential", "stacked", "processes", "greenlet"])
def test_a_sampler_keeps_its_backend_and_what_it_learned(release, backend):
    sampler = load(release, f"bayes-sampler-{backend}")
    state = sampler.__getstate__()
    assert (sampler.backend, state["n_startup_trials"]) == (backend, 5)
    assert state["parameters"] == ["n", "x"] and state["learned"]
    assert isinstance(state["independent_sampler"], optuna.samplers.RandomSampler)


def test_a_tuning_result_explains_itself_and_writes_the_same_json(release):
    result, written = (
        load(release, "nemo-result"),
        json.loads((release / "tuning.json").read_text()),
    )
    assert (written["format"], written["version"]) == ("optidyno-tuning", 1)
    assert_holds(json.loads(result.to_json()), written)
    assert f"tile={result.solution['tile']}" in result.explain()
    assert list(result.trials) == load(release, "nemo-trials")


def test_nemo_objectives_can_be_tuned(release):
    table, command = load(release, "nemo-table"), load(release, "nemo-command")
    assert nemo.tune(table, prefer=samples.PREFER).solution == {"tile": 8, "kind": "b"}
    time = load(release, "nemo-preferences")[0]
    assert nemo.tune(command, {"tile": [3, 2]}, prefer=time, noisy=False).value == 2
    space = load(release, "nemo-space")
    assert nemo.tune(samples.kernel, space, prefer=time, max_evals=4, seed=1).evaluations == 4
    problem, options = load(release, "nemo-problem-oka1"), {"max_evals": 4, "seed": 1}
    old, new = (
        nemo.tune(each, each.space, prefer=each.prefer, **options)
        for each in (problem, nemo.problems.PUBLISHED["oka1"])
    )
    assert old.metrics == new.metrics


@pytest.mark.parametrize("method", ["auto", "rand1bin"])
@pytest.mark.parametrize("kind", samples.ARGS)
def test_a_de_checkpoint_resumes_with_its_args(release, method, kind, tmp_path):
    path, calls = shutil.copy(release / "de-checkpoints" / f"{method}-{kind}.zip", tmp_path), []

    def counted(x, centre):
        calls.append(x)
        return samples.distance(x, centre)

    resumed = samples.resume_de(path, method, samples.ARGS[kind], 12, counted)
    unbroken = samples.resume_de(None, method, samples.ARGS[kind], 12)
    assert np.array_equal(resumed.solution, unbroken.solution)
    assert len(calls) < resumed.evaluations - 20 == unbroken.evaluations - 20


@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "HOME"])
def test_cached_tuning_choices_are_found(release, variable, tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv(variable, str(tmp_path))
    folder = tmp_path / (".cache" if variable == "HOME" else "") / "optidyno" / "online"
    folder.mkdir(parents=True)
    cached = shutil.copy(
        release / "online-cache.jsonl", folder / samples.online_file_name((64, 64))
    )
    chosen = json.loads(cached.read_text().splitlines()[-1])["chosen"]
    tuner = samples.online(True)
    assert tuner.result((64, 64)).solution == tuner.ask((64, 64)) == chosen
    assert tuner.result((32, 32)) is None
    tuner.close()


REPLACED = {("c328fd2", name) for name in ("nemo-model", "bayes-minimize", "bayes-sampler")}
"""Searches that a better one has replaced. What they stored must still resume."""


@pytest.mark.parametrize(("folder", "name", "record"), entries("runs.json"))
def test_a_seed_gives_the_released_search(folder, name, record):
    if (folder.name, name) in REPLACED:
        assert len(samples.facts(samples.RUNS[name]())) == len(record)
        return
    # A Gaussian process's fit depends on how the CPU's BLAS rounds.
    tolerance = 1e-3 if name.startswith("bayes") else 1e-9
    assert_holds(samples.facts(samples.RUNS[name]()), record, tolerance)
