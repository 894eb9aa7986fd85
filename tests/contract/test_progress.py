"""What each system's callback gets, and what stopping there leaves."""

import math

import numpy as np

from optidyno import bayes, boolgp, nemo

BOX = [(-5, 5)] * 2


def tune(**options):
    table, prefer = nemo.problems.matmul(), [("time_ms", 0.2), "power_w"]
    return nemo.tune(table, prefer=prefer, max_evals=14, seed=1, **options)


def test_a_callback_may_raise_keyboard_interrupt():
    def interrupt(trial):
        raise KeyboardInterrupt

    stopped = tune(callback=interrupt)
    assert (stopped.stop, stopped.evaluations) == ("interrupted", 1)


def test_the_sampler_s_progress_is_the_best_so_far_with_failures_last():
    values, seen = [math.nan, 3.0, 5.0, math.nan, 1.0], []
    given = iter(values)
    result = bayes.minimize(lambda x: next(given), BOX, max_evals=5, callback=seen.append)
    assert [each.value for each in seen] == [math.inf, 3, 3, 3, 1]
    assert np.array_equal(seen[1].solution, seen[3].solution)
    assert np.array_equal(seen[-1].solution, result.solution)


def test_a_circuit_is_still_proved_when_its_shrinking_is_cancelled():
    problem = boolgp.multiplexer(11)
    result = boolgp.evolve(problem, seed=1, callback=lambda now: now.stage == "shrink")
    assert result.stop == "solved"
    assert boolgp.prove(result.solution, problem)
    assert any("cut short" in note for note in result.notes)
