"""The rule that picks the answer, and what is said of it."""

import json
import random
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import InvalidInput, nemo
from tests.nemo.helpers import GRID, PREFER, Counted, kernel_like


def choose(rows, prefer):
    def row(config):
        return dict(zip("abc", rows[config["row"]], strict=False))

    return nemo.tune(row, {"row": range(len(rows))}, prefer=prefer, backend="exhaustive")


LADDER = [(3, 9), (3.6, 8), (3.7, 7), (5, 6), (23, 5), (103, 4)]


@pytest.mark.parametrize(
    ("rows", "prefer", "row", "threshold"),
    [
        (LADDER, [("a", 0.2), "b"], 1, 3.6),
        (LADDER, ["a:20%", "b"], 1, 3.6),
        (LADDER, ["a:0.2", "b"], 1, 3.6),
        (LADDER, ["a", "b"], 0, 3),
        (LADDER, ["a:20%range", "b"], 4, 23),
        (LADDER, [nemo.Prefer("a", 2, kind="absolute"), "b"], 3, 5),
        (LADDER, [("a", "+2"), "max:b"], 0, 5),
        (LADDER, ["max:a:80%", "max:b"], 4, 20.6),
        ([(-10, 3), (-8.5, 2), (-7, 1)], [("a", 0.2), "b"], 1, -8),
        ([(-10, 1), (-5.5, 2), (-5, 3)], [("max:a", 0.2), "b"], 1, -6),
        ([(0, 3), (0, 2), (1e-9, 1)], [("a", 0.2), "b"], 1, 0),
        ([(1.1, 5), (1, 5)], [("a", 0.2), "b"], 1, 1.2),
        ([(1, 10, 9), (1.1, 12, 5), (1.1, 16, 1), (2, 1, 0)], ["a:20%", "b:50%", "c"], 1, 1.2),
    ],
)
def test_the_kinds_of_leeway(rows, prefer, row, threshold):
    found = choose(rows, prefer)
    assert found.solution == {"row": row} and found.value == rows[row][0]
    assert found.thresholds["a"] == pytest.approx(threshold)


@given(st.lists(st.tuples(*[st.integers(-4, 4)] * 3), min_size=1, max_size=25), st.floats(0, 2))
def test_nothing_dominates_the_answer_or_the_front(rows, leeway):
    found = choose(rows, [("a", leeway), ("b", leeway), "c"])
    front = {
        row
        for row in rows
        if not any(other != row and all(map(int.__le__, other, row)) for other in rows)
    }
    assert {tuple(each.metrics.values()) for each in found.front} == front
    assert rows[found.solution["row"]] in front


def test_it_says_what_it_gave_up_and_gained():
    found = choose([(2.0, 200), (2.24, 168)], ["a:20%", "b"])
    assert found.explain().splitlines() == [
        "chosen: row=1",
        "  a: 2.24 (threshold 2.4)",
        "  b: 168",
        "Against the best a (row=0):",
        "  gave up 12.0% in a: 2 to 2.24",
        "  gained 16.0% in b: 200 to 168",
    ]
    record = json.loads(found.to_json())
    assert record["solution"] == {"row": 1} and record["reference"]["metrics"] == {"a": 2, "b": 200}


def test_the_plot_shows_the_points_front_threshold_and_choice(tmp_path):
    found = choose([(2.0, 200), (2.24, 168), (3, 300)], ["a:20%", "b"])
    (panel,) = found.plot(tmp_path / "plot.png").axes
    measured, chosen = (each.get_offsets().tolist() for each in panel.collections)
    front, threshold = panel.lines
    assert len(measured) == 3 and chosen == [[2.24, 168]]
    assert front.get_xydata().tolist() == [[2, 200], [2.24, 168]]
    assert threshold.get_xdata()[0] == pytest.approx(2.4)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert len(choose([(1, 2, 3)], ["a", "b", "c"]).plot().axes) == 2
    with pytest.raises(InvalidInput, match="must end in"):
        found.plot(tmp_path / "plot.txt")


def test_a_metric_s_name_stays_text_in_the_plot(tmp_path):
    found = nemo.tune(lambda config: config["x"], {"x": [1, 2]}, prefer=r"$\oops$ <b>")
    found.plot(tmp_path / "plot.svg")
    assert "<b>" not in (tmp_path / "plot.svg").read_text()


def test_a_lucky_reading_does_not_win():
    def lucky_once(config):
        is_first = objective.calls.count((3,)) == 1
        return 0.9 if config["x"] == 3 and is_first else 1 + config["x"] / 10

    objective = Counted(lucky_once)
    found = nemo.tune(objective, {"x": range(8)}, prefer="time")
    assert (found.solution, found.evaluations) == ({"x": 0}, 8)
    assert found.measurements == len(objective.calls) and objective.calls.count((0,)) == 5


def test_repeats_make_noisy_answers_better():
    def loss(seed, **options):
        noise = random.Random(seed)
        found = nemo.tune(
            lambda config: 1 + config["x"] / 100 + noise.gauss(0, 0.05),
            {"x": range(30)},
            prefer="time",
            seed=seed,
            **options,
        )
        return found.solution["x"]

    with_repeats = statistics.mean(map(loss, range(40)))
    assert with_repeats < 0.7 * statistics.mean(loss(seed, noisy=False) for seed in range(40))


def test_an_exact_function_is_repeated_only_once():
    assert nemo.tune(kernel_like, GRID, prefer=PREFER, max_evals=144).measurements == 145


def test_a_contender_that_is_ever_wrong_is_out():
    def racy(config):
        if objective.calls.count((0,)) == 3 and config["x"] == 0:
            raise nemo.WrongOutput
        return config["x"] + 1

    objective = Counted(racy)
    found = nemo.tune(objective, {"x": [0, 1]}, prefer="time", noisy=True)
    assert found.solution == {"x": 1} and found.trials[0].status == "wrong"
