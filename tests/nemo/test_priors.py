"""Earlier runs guide a search, and are never taken for its measurements."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno import InvalidInput, nemo
from tests.nemo.helpers import ANSWER, GRID, PREFER, Counted, every, kernel_like, tried

SPACE = {name: [2**n for n in range(8)] for name in "abc"} | {"kind": ["x", "y", "z"]}
BEST = {"a": 2, "b": 128, "c": 16, "kind": "y"}


def cost(config, best=BEST):
    gaps = (math.log2(config[name] / best[name]) for name in "abc")
    return 1 + sum(each**2 for each in gaps) / 4 + (config["kind"] != best["kind"])


def measured(function=cost, space=SPACE, prefer="time", **options):
    return nemo.tune(function, space, prefer=prefer, noisy=False, seed=1, **options)


@pytest.fixture(scope="module")
def whole():
    return measured(lambda config: cost(config) / 1000, backend="exhaustive")


def as_csv(path, rows):
    lines = [",".join(rows[0]), *(",".join(map(str, each.values())) for each in rows)]
    path.write_text("\n".join(lines))
    return path


def test_every_form_of_prior_gives_the_same_search(whole, tmp_path):
    (tmp_path / "run.json").write_text(whole.to_json())
    (tmp_path / "t4.json").write_text(whole.to_t4())
    rows = [
        {k.upper(): v for k, v in n.config.items()} | {"time_ms": 1000 * n.metrics["time"]}
        for n in whole.trials
    ]
    table = as_csv(tmp_path / "table.csv", rows)
    expected = tried(measured(prior=whole, max_evals=4))
    assert expected[0] == BEST
    for prior in ([whole], tmp_path / "run.json", str(tmp_path / "t4.json"), nemo.read(table)):
        assert tried(measured(prior=prior, max_evals=4)) == expected


def test_a_log_and_an_optimizer(tmp_path):
    measured(max_evals=40, checkpoint=tmp_path / "log")
    assert nemo.Optimizer(SPACE, prefer="time", prior=[tmp_path / "log"]).ask() == [BEST]


def test_a_prior_is_no_measurement(whole):
    def today(config):
        if config == BEST:
            raise ValueError("it no longer works")
        return cost(config)

    found = measured(counted := Counted(today), prior=whole, max_evals=8)
    assert len(counted.calls) >= len(found.trials) == found.evaluations == 8
    assert found.solution != BEST and found.value == cost(found.solution) == 1.25


def test_it_follows_an_optimum_that_has_moved(whole):
    moved = BEST | {"a": 8, "c": 8}
    assert measured(lambda config: cost(config, moved), prior=whole, max_evals=10).solution == moved


@pytest.mark.parametrize("seed", range(3))
def test_a_misleading_prior_is_left_behind(seed):
    backwards = measured(lambda config: 1 / cost(config), backend="exhaustive")
    found = nemo.tune(
        cost, SPACE, prefer="time", prior=backwards, max_evals=35, noisy=False, seed=seed
    )
    assert found.trials[0].metrics["time"] > 20 and found.solution == BEST


def test_what_failed_before_is_tried_last():
    def fits(config):
        return cost(config) if config["b"] * config["c"] < 2048 else None

    found = measured(fits, prior=measured(fits, backend="exhaustive"), max_evals=10)
    assert sum(each.status != "ok" for each in found.trials) <= 2 and found.value == 1.25


def test_a_prior_of_another_space(whole):
    fewer = {"a": [3, 50], "b": SPACE["b"], "c": SPACE["c"]}  # other values, and no kind
    first = measured(lambda config: 1, fewer, prior=whole, max_evals=1).solution
    assert first == {"a": 3, "b": 128, "c": 16}
    more = SPACE | {"new": [1, 2, 3]}
    assert measured(cost, more, prior=whole, max_evals=1).solution.items() >= BEST.items()
    narrower = measured(prior=whole, restrictions="b < 128", max_evals=1)
    assert narrower.solution == BEST | {"b": 64}


def test_a_table_of_several_shapes_is_a_prior_for_each(tmp_path):
    rows = [
        {"size": size} | each | {"time": size * cost(each, BEST | {"c": c})}
        for size, c in [(1, 4), (1000, 64)]
        for each in every(SPACE)
    ]
    found = measured(prior=as_csv(tmp_path / "shapes.csv", rows), max_evals=1)
    assert found.solution["c"] in (4, 16, 64) and found.solution | {"c": 16} == BEST
    for c in (4, 64):
        best = BEST | {"c": c}
        found = measured(
            lambda n, best=best: cost(n, best), prior=tmp_path / "shapes.csv", max_evals=6
        )
        assert found.solution == best


def test_several_metrics():
    prior = measured(kernel_like, GRID, PREFER, backend="exhaustive")
    assert measured(kernel_like, GRID, PREFER, prior=prior, max_evals=8).solution == ANSWER
    only_time = measured(lambda config: kernel_like(config)["time"], GRID, backend="exhaustive")
    assert measured(kernel_like, GRID, PREFER, prior=only_time, max_evals=25).solution == ANSWER


@pytest.mark.parametrize("shift", [1, -1, -100])
def test_reals_and_a_metric_that_is_maximised(shift):
    space = dict.fromkeys("abcd", (0.0, 1.0))

    def score(config, centre=0.8):
        return shift - sum((each - centre) ** 2 for each in config.values()) * 3

    prior = measured(lambda config: score(config, 0.78), space, "max:score", max_evals=40)
    assert measured(score, space, "max:score", prior=prior, max_evals=3).value > shift - 0.02
    assert measured(score, space, "max:score", prior=prior, max_evals=25).value > shift - 0.01


def test_a_result_of_the_opposite_metric_is_read_its_own_way(tmp_path):
    speeds = measured(lambda config: 1 / cost(config), prefer="max:speed", backend="exhaustive")
    assert measured(prior={"any key": speeds}, max_evals=1).solution == BEST
    rows = [each.config | each.metrics for each in speeds.trials]
    with pytest.raises(InvalidInput, match="no metric 'time', only speed"):
        measured(prior=as_csv(tmp_path / "speeds.csv", rows))


@pytest.mark.filterwarnings("error")
def test_a_log_scale_that_the_prior_lacks_and_a_narrower_range():
    prior = measured(lambda config: 1 + (config["x"] + 7) ** 2, {"x": (-9.0, 9.0)}, max_evals=15)
    space = {"x": (-5.0, 5.0), "rate": (1e-5, 1.0, "log")}
    assert measured(lambda config: 1, space, prior=prior, max_evals=1).solution["x"] == -5


def test_a_prior_with_nothing_to_say_warns(whole):
    with pytest.warns(RuntimeWarning, match="prior has nothing that worked"):
        assert (
            measured(len, SPACE | {"kind": ["p", "q"]}, prior=whole, max_evals=3).evaluations == 3
        )


def test_a_resumed_search_is_the_one_that_was_stopped(whole, tmp_path):
    def stop(trial):
        if len(counted.calls) == 12:
            raise StopIteration

    options = {"prior": whole, "max_evals": 18, "checkpoint": tmp_path / "log"}
    measured(counted := Counted(cost), callback=stop, **options)
    assert tried(measured(**options)) == tried(measured(prior=whole, max_evals=18))


def test_priors_that_cannot_be_used(whole, tmp_path):
    two = measured(kernel_like, GRID, PREFER, max_evals=3)
    for options, message in [
        ({"prior": {"a": 1}}, "prior: it must be a result, a table or"),
        ({"prior": [whole, tmp_path / "absent.csv"]}, "prior 2: cannot read"),
        ({"prior": whole, "space": {"q": [1, 2]}}, "none of the parameters"),
        ({"prior": two, "prefer": "memory"}, "no metric 'memory', only time, power"),
        ({"prior": [whole] * 33}, "the limit is 32"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            measured(**options)


@settings(max_examples=25)
@given(
    st.lists(st.floats() | st.sampled_from([0.0, 1.0, -1.0]), min_size=1, max_size=12),
    st.integers(1, 5),
)
@pytest.mark.filterwarnings("error")
def test_any_values_give_a_whole_search(values, batch):
    space = {"a": [1, 2, 3, 8], "b": ["x", "y", "z"], "c": [False, True]}
    before = nemo.Optimizer(space, prefer="t", noisy=False)
    before.tell(every(space)[-len(values) - 1 :], [*values, 2.0])
    search = nemo.Optimizer(
        space, prefer="t", prior=before.result(), max_evals=20, noisy=False, seed=1
    )
    told = []
    while configs := search.ask(batch):
        told += (new := [np.resize([*values, 3.0], 30)[len(told) + n] for n in range(len(configs))])
        search.tell(configs, new)
    assert len(told) == search.result().evaluations == 20
    assert search.result().value == min(filter(math.isfinite, told))
