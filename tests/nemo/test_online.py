import math
import random

import psutil
import pytest

from optidyno import InvalidInput, ObjectiveError, nemo
from optidyno.nemo import online

SPACE = {"chunk": [1, 2, 4, 8, 16]}


def loop(tuner, best, steps, key=None, noise=0.02):
    """The chunks used. A step is quickest at `best`."""
    draws, used = random.Random(0), []
    for _ in range(steps):
        used.append(chunk := tuner.ask(key)["chunk"])
        tuner.tell({"time": (1 + abs(chunk - best)) * draws.lognormvariate(0, noise)})
    return used


def test_it_settles_and_the_next_program_starts_there():
    assert set(loop(first := nemo.Online("sort", SPACE), 4, 60)[20:]) == {4}
    assert first.result().solution == {"chunk": 4}
    assert set(loop(nemo.Online("sort", SPACE), 4, 60)) == {4}


def test_keys_names_and_machines_are_apart(monkeypatch):
    tuner = nemo.Online("sort", SPACE)
    for _ in range(30):
        last = loop(tuner, 2, 1, (10, 10)), loop(tuner, 16, 1, (99, 99))
    assert last == ([2], [16])
    assert nemo.Online("sort", SPACE).result((10, 10)).solution == {"chunk": 2}
    assert nemo.Online("scan", SPACE).result((10, 10)) is None
    monkeypatch.setattr(online, "_machine", lambda: ["another"])
    assert nemo.Online("sort", SPACE).result((10, 10)) is None


def test_drift_starts_the_tuning_again_and_noise_does_not():
    tuner = nemo.Online("sort", SPACE)
    loop(tuner, 4, 40)
    assert set(loop(tuner, 4, 3000, noise=0.2)) == {4}
    assert set(loop(tuner, 16, 80)[50:]) == {16}
    assert nemo.Online("sort", SPACE).ask() == {"chunk": 16}


def test_an_unfinished_tuning_carries_on_in_the_next_program():
    tuner = nemo.Online("sort", SPACE)
    before = loop(tuner, 4, 6)
    tuner.close()
    assert sorted(before + loop(nemo.Online("sort", SPACE), 4, 4)) == sorted(2 * SPACE["chunk"])


def test_a_new_value_is_tried_and_a_removed_one_is_not_used():
    loop(nemo.Online("sort", SPACE), 4, 40)
    used = loop(nemo.Online("sort", {"chunk": [1, 2, 5, 8, 16]}), 4, 40)
    assert used[0] == used[-1] == 5 and 4 not in used


def test_a_cache_that_cannot_be_used_only_warns(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(RuntimeWarning, match="tuning without a cache"):
        assert loop(nemo.Online("sort", SPACE, cache=tmp_path / "file"), 8, 40)[-1] == 8
    first = nemo.Online("sort", SPACE)
    first.ask()
    assert loop(nemo.Online("sort", SPACE), 8, 40)[-1] == 8
    with pytest.warns(RuntimeWarning, match="in use"):
        assert loop(first, 8, 40)[-1] == 8


def test_a_timed_block_that_raises_is_a_failure():
    tuner = nemo.Online("sort", {"n": [0, 1]}, cache=False)
    with pytest.raises(ZeroDivisionError), tuner.timed() as config:
        1 / config["n"]
    for _ in range(10):
        with tuner.timed() as config:
            assert config == {"n": 1}
    assert tuner.result().trials[0].status == "failed"


def test_after_nothing_worked_it_tries_again():
    tuner = nemo.Online("sort", SPACE)
    with pytest.raises(ObjectiveError, match="none of the 5"):
        for _ in range(5):
            tuner.ask()
            tuner.tell(None)
    assert loop(tuner, 2, 40)[-1] == 2


def test_misuse():
    tuner = nemo.Online("../sort", SPACE)
    with pytest.raises(InvalidInput, match="must follow an ask"):
        tuner.tell(1.0)
    with pytest.raises(InvalidInput, match="plain data"):
        tuner.ask(object())


def test_nothing_stays_open_for_a_key():
    tuner, process = nemo.Online("sort", SPACE), psutil.Process()
    loop(tuner, 4, 3)
    count = getattr(process, "num_fds", None) or process.num_handles
    before = count()
    for key in range(60):
        loop(tuner, 4, 1 + key % 4, key)
    assert count() <= before
    assert loop(nemo.Online("sort", SPACE), 4, 1, 3) == [4]  # it carries on from the log


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("compiling_steps", [1, 3])
def test_warm_up_is_not_counted(seed, compiling_steps):
    space, draws, uses = {"chunk": list(range(1, 200, 5))}, random.Random(seed), {}
    options = {"warmup": compiling_steps} if compiling_steps > 1 else {}
    tuner = nemo.Online("sort", space, cache=False, seed=seed, **options)
    for key in ("small", "large"):
        while tuner.result(key) is None:
            chunk = tuner.ask(key)["chunk"]
            uses[key, chunk] = uses.get((key, chunk), 0) + 1
            is_cold = uses[key, chunk] <= compiling_steps
            tuner.tell(1 + abs(chunk - 86) / 50 + is_cold * draws.uniform(100, 500))
        assert tuner.result(key).solution == {"chunk": 86}
        assert max(each.metrics["time"] for each in tuner.result(key).trials) < 4


def test_with_no_warm_up_each_step_counts():
    assert loop(nemo.Online("sort", SPACE, warmup=0), 4, 5) == SPACE["chunk"]
    with pytest.raises(InvalidInput, match="warmup"):
        nemo.Online("sort", SPACE, warmup=-1)


@pytest.mark.parametrize("is_new_program", [False, True])
def test_a_new_key_begins_where_the_nearest_ended(is_new_program):
    space = {name: [2**n for n in range(7)] for name in "abc"}

    def online():
        return nemo.Online("blur", space, max_evals=40, repeats=1, warmup=0, seed=1)

    tuner, answers = online(), {}
    for key, best in [((10, 10), (1, 2, 1)), ((9000, 9000), (5, 4, 6))]:
        while tuner.result(key) is None:
            logs = map(math.log2, tuner.ask(key).values())
            tuner.tell(1 + math.dist(list(logs), best) ** 2)
        answers[key] = tuner.result(key).solution
        assert tuple(map(math.log2, answers[key].values())) == best
    tuner = online() if is_new_program else tuner
    assert tuner.ask((12, 10)) == answers[10, 10]
    assert tuner.ask((8000, 9000)) == answers[9000, 9000]
    assert tuner.result((12, 10)) is None


def test_a_program_that_is_ruined_is_stopped_and_its_failures_are_not_kept():
    space = {"chunk": list(range(30))}
    tuner, is_ruined, steps = nemo.Online("sort", space), False, 0
    with pytest.raises(ObjectiveError, match="stopped working"):
        for steps in range(60):  # noqa: B007
            is_ruined = is_ruined or tuner.ask()["chunk"] == 5
            tuner.ask()
            tuner.tell(None if is_ruined else 30.0)
    assert steps < 30
    tuner = nemo.Online("sort", space)
    assert loop(tuner, 9, 120)[-1] == 9
    assert [n.config for n in tuner.result().trials if n.status != "ok"] == [{"chunk": 5}]


def test_a_run_of_real_failures_is_kept():
    tuner = nemo.Online("sort", {"chunk": list(range(30))})
    while tuner.result() is None:
        chunk = tuner.ask()["chunk"]
        tuner.tell(None if chunk >= 5 else 9.0 - chunk)
    again = nemo.Online("sort", {"chunk": list(range(30))}).result()
    assert again.solution == {"chunk": 4} and sum(n.status != "ok" for n in again.trials) == 25
