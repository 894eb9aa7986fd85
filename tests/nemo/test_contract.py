"""What every backend must do."""

import math
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import InvalidInput, ObjectiveError, nemo
from tests.nemo.helpers import ANSWER, GRID, PREFER, Counted, kernel_like, tried


@pytest.mark.parametrize("budget", [1, 2, 3, 7, 40])
def test_the_budget_is_exact_and_counts_distinct_configurations(backend, budget):
    objective = Counted(kernel_like)
    found = nemo.tune(
        objective, GRID, prefer=PREFER, max_evals=budget, backend=backend, seed=1, noisy=False
    )
    assert len(objective.calls) == len(set(objective.calls)) == found.evaluations == budget
    assert (found.stop, found.backend) == ("max_evals", backend)
    fastest = min(each.metrics["time"] for each in found.trials)
    within = [each for each in found.trials if each.metrics["time"] <= 1.2 * fastest]
    assert found.metrics["power"] == min(each.metrics["power"] for each in within)


def test_three_points_end_after_three_evaluations(backend):
    objective = Counted(lambda config: config["x"])
    found = nemo.tune(objective, {"x": [3, 1, 2]}, prefer="cost", max_evals=50, backend=backend)
    assert (len(objective.calls), found.stop, found.solution) == (3, "exhausted", {"x": 1})


def test_the_whole_space_gives_the_true_answer(backend):
    found = nemo.tune(kernel_like, GRID, prefer=PREFER, max_evals=999, backend=backend, seed=1)
    assert (found.solution, found.evaluations) == (ANSWER, 144)


def test_a_seed_repeats_a_search(backend):
    options = {"prefer": PREFER, "max_evals": 40, "backend": backend}
    first = nemo.tune(kernel_like, GRID, **options)
    assert tried(nemo.tune(kernel_like, GRID, seed=first.seed, **options)) == tried(first)


def test_a_billion_points_are_not_listed(backend):
    checked = Counted(lambda config: config["p0"] + config["p8"] != 5)
    space = {f"p{n}": list(range(10)) for n in range(9)}
    found = nemo.tune(
        lambda config: sum(config.values()),
        space,
        prefer="sum",
        restrictions=checked,
        max_evals=30,
        backend=backend,
        seed=1,
    )
    assert found.evaluations == 30 and len(checked.calls) < 20_000
    assert all(each["p0"] + each["p8"] != 5 for each in tried(found))


def test_a_few_points_among_many_restricted_ones_are_all_found(backend):
    space = {"x": range(150), "y": range(150)}
    found = nemo.tune(
        lambda config: config["x"],
        space,
        prefer="x",
        restrictions=lambda config: config["x"] * config["y"] == 144,
        max_evals=14,
        backend=backend,
        seed=1,
    )
    assert len({each["x"] for each in tried(found)}) == 14


def test_failures_are_recorded_and_never_chosen(backend):
    def fragile(config):
        if config["a"] == 6:
            raise nemo.WrongOutput("half is missing")
        if config["a"] == 8:
            return {"time": 0.01, "power": math.nan}
        return kernel_like(config) | {"spare": 1 / (config["a"] - 7)}

    found = nemo.tune(fragile, GRID, prefer=PREFER, max_evals=144, backend=backend, seed=1)
    outcomes = {(n.config["a"], n.status, n.detail) for n in found.trials if n.status != "ok"}
    assert outcomes == {
        (6, "wrong", "half is missing"),
        (7, "failed", "ZeroDivisionError: division by zero"),
        (8, "failed", "power was nan"),
    }
    assert found.solution["a"] == 9 and "Left out" in found.notes[0]


def test_nothing_working_is_an_error_with_the_cause(backend):
    with pytest.raises(ObjectiveError, match=r"none of the 12 .*KeyError: 'tile'"):
        nemo.tune(lambda c: c["tile"], GRID, prefer=PREFER, max_evals=12, backend=backend)


def test_the_start_is_tried_first_and_compared_with(backend):
    start = {"a": 0, "b": 1, "kind": "plain"}
    found = nemo.tune(kernel_like, GRID, prefer=PREFER, max_evals=9, backend=backend, start=start)
    assert tried(found)[0] == found.start.config == start and found.evaluations == 9
    assert "Against the start" in found.explain()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [0.0, 1e-300, -1.0, 1e307])
def test_extreme_values(backend, scale):
    def scaled(config):
        return {"time": scale * (config["a"] - 5.5), "power": -scale * (config["b"] / 4)}

    found = nemo.tune(scaled, GRID, prefer=PREFER, max_evals=45, backend=backend, seed=1)
    assert found.evaluations == 45 and found.explain() and found.to_json()


def test_a_time_limit_ends_the_search(backend):
    def slow(config):
        time.sleep(0.01)
        return config["x"]

    found = nemo.tune(slow, {"x": range(10**5)}, prefer="x", max_seconds=0.2, backend=backend)
    assert found.stop == "max_seconds" and found.evaluations <= 21


def test_ctrl_c_returns_the_best_so_far(backend):
    def impatient(config):
        if len(objective.calls) == 6:
            raise KeyboardInterrupt
        return kernel_like(config)

    objective = Counted(impatient)
    found = nemo.tune(objective, GRID, prefer=PREFER, max_evals=30, backend=backend)
    assert (found.stop, found.evaluations) == ("interrupted", 5)


PARAMETERS = st.sampled_from(
    [
        (0.0, 1.0),
        (-1e308, 1e308),
        (1e-9, 1e3, "log"),
        (2.5, 2.5),
        (-3, 4),
        (1, 10**12, "log"),
        range(64, 0, -8),
        [16, 2, 4.5],
        ["x"],
        [True, False],
        [None, "a", 3, (1, 2), len],
        {7, 9},
        nemo.Ordered(["low", "mid", "high"]),
    ]
)


def holds(given, value):
    if isinstance(given, tuple):
        return given[0] <= value <= given[1] and type(value) is type(given[0])
    return value in getattr(given, "values", given)


@pytest.mark.parametrize("backend", ["model", "simplex", "parego", "random"])
@given(st.lists(PARAMETERS, min_size=1, max_size=4), st.integers(0, 99), st.integers(1, 3))
def test_any_space_gives_new_configurations_within_it(backend, parameters, seed, objectives):
    space = {f"p{n}": each for n, each in enumerate(parameters)}

    def scrambled(config):
        digits = sum(n * byte for n, byte in enumerate(repr(config).encode()))
        return {f"f{n}": math.sin(digits * n) if digits % 7 else math.nan for n in (1, 2, 3)}

    prefer = [(f"f{n}", 0.3) for n in (1, 2, 3)][:objectives]
    objective = Counted(scrambled)
    try:
        found = nemo.tune(
            objective, space, prefer=prefer, max_evals=16, backend=backend, seed=seed, noisy=False
        )
        assert found.evaluations == 16 or found.stop == "exhausted"
    except ObjectiveError:
        assert len(objective.calls) < 4
    assert len(set(objective.calls)) == len(objective.calls)
    assert all(all(map(holds, parameters, call)) for call in objective.calls)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"space": None}, "space must be a dict"),
        ({"space": {"x": []}}, "'x' has no values"),
        ({"space": {"x": 3}}, "'x' must be a list"),
        ({"space": {"x": "abc"}}, "'x' must be a list"),
        ({"space": {"x": (2, 1)}}, "low end first"),
        ({"space": {"x": (0.0, math.inf)}}, "must be finite"),
        ({"space": {"x": (0, 5, "log")}}, "above 0"),
        ({"space": {"x": range(10**30)}}, "make it a real"),
        ({"space": {str(n): [1, 2] for n in range(201)}}, "limit is 200"),
        ({"space": {"x": (0.0, 1.0)}, "backend": "exhaustive"}, "real parameter 'x'"),
        ({"space": {"x": range(10**9)}, "backend": "exhaustive"}, "lower max_evals"),
        ({"prefer": []}, "prefer must list"),
        ({"prefer": [("time", -0.1)]}, "leeway of 'time' must be at least 0"),
        ({"prefer": ["time", "time:5%"]}, "ranked twice"),
        ({"prefer": ["time:20"]}, "ambiguous"),
        ({"prefer": ["time:fast"]}, "cannot read the leeway"),
        ({"max_evals": 0}, "max_evals must be at least 1"),
        ({"backend": "tpe"}, "unknown backend"),
        ({"restrictions": "a > 99"}, "no configuration meets"),
        ({"restrictions": "tile > 1"}, "'tile', which is no parameter"),
        ({"restrictions": "a >"}, "not an expression"),
        ({"restrictions": "kind.__class__"}, "failed on"),
        ({"restrictions": "__import__('os')"}, "no parameter"),
        ({"start": {"a": 1}}, "start must be"),
        ({"objective": 3}, "objective must be"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises(InvalidInput, match=message):
        nemo.tune(**{"objective": kernel_like, "space": GRID, "prefer": PREFER} | change)


def test_a_misspelt_metric_is_reported_at_once():
    objective = Counted(kernel_like)
    with pytest.raises(ObjectiveError, match="no metric 'watts'; the metrics are time, power"):
        nemo.tune(objective, GRID, prefer=[("time", 0.2), "watts"])
    assert len(objective.calls) == 1


def test_a_slow_function_is_cut_short():
    def sleepy(config):
        time.sleep(600 * (config["x"] == 0))
        return config["x"]

    found = nemo.tune(sleepy, {"x": [0, 1]}, prefer="x", timeout=0.5)
    assert [each.status for each in found.trials] == ["timeout", "ok"]
