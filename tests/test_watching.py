"""`callback` and `progress` mean the same in every system."""

import math

import numpy as np
import pytest

from optidyno import InvalidInput, bayes, boolgp, de, nemo

BOX = [(-5, 5)] * 2


def bowl(x):
    return (x[0] - 1) ** 2 + x[1] ** 2


def evolve(**options):
    return boolgp.evolve(boolgp.multiplexer(11), seed=1, population=256, **options)


def tune(**options):
    table, prefer = nemo.problems.matmul(), [("time_ms", 0.2), "power_w"]
    return nemo.tune(table, prefer=prefer, max_evals=14, seed=1, **options)


RUNS = {
    "de": lambda **options: de.minimize(bowl, BOX, max_evals=2000, seed=1, **options),
    "boolgp": lambda **options: evolve(max_generations=30, shrink=0, **options),
    "bayes": lambda **options: bayes.minimize(bowl, BOX, max_evals=14, seed=1, **options),
    "nemo": tune,
}


@pytest.mark.parametrize("system", RUNS)
def test_watching_does_not_change_a_run(system, capsys):
    plain, seen = RUNS[system](), []
    capsys.readouterr()
    watched = RUNS[system](callback=seen.append, progress=True)
    for name in ("value", "evaluations", "stop"):
        assert getattr(watched, name) == getattr(plain, name)
    assert len(seen) >= 14
    shown = capsys.readouterr()
    assert "0:00:" in shown.err
    assert not shown.out


@pytest.mark.parametrize("system", RUNS)
@pytest.mark.parametrize("name", ["callback", "progress"])
def test_a_wrong_watcher_is_refused(system, name):
    with pytest.raises(InvalidInput, match=f"{name} must be"):
        RUNS[system](**{name: "yes"})


@pytest.mark.parametrize("raises", [False, True])
@pytest.mark.parametrize(
    ("system", "count"),
    [("de", "generations"), ("boolgp", "generations"), ("bayes", "evaluations")],
)
def test_a_callback_sees_every_step_and_stops_the_run(system, count, raises):
    seen = []

    def stop_at_twelve(now):
        seen.append(getattr(now, count))
        if raises and seen[-1] == 12:
            raise StopIteration
        return seen[-1] == 12

    result = RUNS[system](callback=stop_at_twelve)
    assert (result.stop, getattr(result, count)) == ("callback", 12)
    assert seen[-12:] == list(range(1, 13))


def test_a_tuner_s_callback_stops_it_only_by_raising():
    def interrupt(trial):
        raise KeyboardInterrupt

    assert tune(callback=lambda trial: True).evaluations == 14
    stopped = tune(callback=interrupt)
    assert (stopped.stop, stopped.evaluations) == ("interrupted", 1)


def test_the_sampler_s_progress_is_the_best_so_far_with_failures_last():
    values, seen = [math.nan, 3.0, 5.0, math.nan, 1.0], []
    given = iter(values)
    result = bayes.minimize(lambda x: next(given), BOX, max_evals=5, callback=seen.append)
    assert [each.value for each in seen] == [math.inf, 3, 3, 3, 1]
    assert np.array_equal(seen[1].solution, seen[3].solution)
    assert np.array_equal(seen[-1].solution, result.solution)


def test_an_evolution_that_was_called_off_resumes_exactly(tmp_path):
    options = {"max_generations": 30, "shrink": 0}
    saved = options | {"checkpoint": tmp_path / "run"}
    assert evolve(callback=lambda now: now.generations == 9, **saved).stop == "callback"
    resumed, whole = evolve(**saved), evolve(**options)
    assert resumed.operations == whole.operations
    assert resumed.solution.export("blif") == whole.solution.export("blif")


def test_a_circuit_is_still_proved_when_its_shrinking_is_cancelled():
    problem = boolgp.multiplexer(11)
    result = boolgp.evolve(problem, seed=1, callback=lambda now: now.stage == "shrink")
    assert result.stop == "solved"
    assert boolgp.prove(result.solution, problem)
    assert any("cut short" in note for note in result.notes)
