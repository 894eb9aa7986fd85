"""What the run controls mean for the tuner, and what its result holds."""

import json
import pickle

import numpy as np
import pytest

from optidyno import InvalidInput, nemo
from optidyno.cli import main
from tests.nemo.helpers import ANSWER, GRID, PREFER, Counted, kernel_like, tried
from tests.released import RELEASES


def run(objective=kernel_like, **options):
    return nemo.tune(objective, GRID, **{"prefer": PREFER, "max_evals": 20, "seed": 1} | options)


@pytest.mark.parametrize(("prefer", "target"), [("x", 7), ("max:x", -7)])
def test_the_target_stops_it_at_once(prefer, target):
    objective = Counted(lambda config: np.sign(target) * (10 - config["n"]))
    found = nemo.tune(objective, {"n": range(9)}, prefer=prefer, target=target)
    assert (found.stop, found.fun, len(objective.calls), found.success) == (
        "target",
        target,
        4,
        True,
    )
    assert list(found.history.value) == [np.sign(target) * n for n in (10, 9, 8, 7)]
    assert not nemo.tune(objective, {"n": range(3)}, prefer=prefer, target=target).success


def test_it_is_the_answer_that_must_meet_the_target():
    rows = [(1.1, 1), (1.0, 9), (0.5, 9), (0.1, 9)]

    def objective(config):
        return dict(zip(("time", "power"), rows[config["n"]], strict=True))

    found = nemo.tune(objective, {"n": range(4)}, prefer=PREFER, target=1.0)
    assert (found.stop, found.value, found.evaluations) == ("target", 0.5, 3)


def test_only_stop_iteration_in_the_callback_stops_it():
    def watch(trial):
        seen.append(trial)
        if len(seen) == 4:
            raise StopIteration
        return True

    seen = []
    found = run(callback=watch)
    assert (found.stop, found.success, list(found.trials)) == ("callback", False, seen)


def test_several_starts_come_first(backend):
    starts = [ANSWER | {"a": 11}, ANSWER, ANSWER, ANSWER | {"b": 1}]
    found = run(x0=starts, backend=backend)
    assert tried(found)[:3] == [starts[0], *starts[2:]] and found.start.config == starts[0]


def test_a_later_metric_can_bring_the_answer_back_to_the_target():
    rows = [(1.0, 4.9, 1), (1.1, 5.0, 0), (1.15, 4.7, 9), (9, 9, 9)]

    def objective(config):
        return dict(zip("abc", rows[config["n"]], strict=True))

    starts = [{"n": 1}, {"n": 0}]
    found = nemo.tune(
        objective, {"n": range(4)}, prefer=["a:20%", "b:5%", "c"], target=1, x0=starts
    )
    assert (found.stop, found.value, found.evaluations) == ("target", 1.0, 3)


def test_only_one_spelling_may_be_given(tmp_path):
    for options in ({"x0": ANSWER, "start": ANSWER}, {"log": tmp_path / "a", "checkpoint": "b"}):
        with pytest.raises(InvalidInput, match="another name for"):
            run(**options)


def test_a_generator_is_a_seed():
    first, second = (run(seed=np.random.default_rng(4), backend="random") for _ in range(2))
    assert tried(first) == tried(second) == tried(run(seed=first.seed, backend="random"))


def test_a_device_is_never_ignored():
    assert run(device="cpu", max_evals=2).nfev == 2
    with pytest.raises(InvalidInput, match="does not apply to a function"):
        run(device="cuda")
    arguments = "", "k", [nemo.Output([1])]
    kernel = nemo.Kernel(*arguments, grid=1, block=1)
    assert (kernel.on("cuda:2")._device, kernel._device) == (2, 0)
    with pytest.raises(InvalidInput, match="runs on a GPU"):
        run(kernel, device="cpu")
    with pytest.raises(InvalidInput, match="the Kernel's own is 1"):
        run(nemo.Kernel(*arguments, grid=1, block=1, device=1), device="cuda:2")


def test_no_time_still_gives_one_measurement():
    found = run(max_seconds=0)
    assert (found.stop, found.evaluations, found.measurements) == ("max_seconds", 1, 1)


def test_the_default_budget_is_a_success_and_prints_briefly():
    found = run(max_evals=None, backend="random")
    assert (found.stop, found.success, found.nfev) == ("max_evals", True, 60)
    assert f"time={found.value:.6g}" in repr(found) and len(repr(found).splitlines()) < 12
    assert list(found.history.evaluations) == list(range(1, 61))
    assert (np.diff(found.history.seconds) >= 0).all() and found.history.seconds[
        -1
    ] <= found.seconds


def test_an_old_pickle_has_a_history():
    old = pickle.loads((RELEASES[0] / "pickles" / "nemo-result.pickle").read_bytes())
    assert len(old.history.value) == old.evaluations and (np.diff(old.history.value) <= 0).all()
    assert old.history.value[-1] == old.reference.metrics["time"]


def test_the_command_line_s_target_and_checkpoint(tmp_path, capsys):
    arguments = f"tune --replay matmul --prefer time_ms --json --checkpoint {tmp_path / 'log'}"
    for _ in range(2):
        assert main([*arguments.split(), "--target", "1e6"]) == 0
        record = json.loads(capsys.readouterr().out)
    assert record["stop"] == "target" and "were taken from" in record["notes"][0]
    main(["tune", "--replay", "matmul", "--prefer", "time_ms", "--max-evals", "2", "--target", "0"])
    assert "max_evals, short of the target" in capsys.readouterr().out
