"""The manual's summaries average honestly, and hide no loss or missed target."""

import pytest

from optidyno.harness.compare.store import Comparison, Score, Target
from tools.figures import pages, picture, shortfalls, stored, summary
from tools.figures.stored import Results, Run

RATE = "evaluations_per_second"


def run(name, ours, targets=(), file="new", system="de", key=RATE, **peers):
    def score(name, figures):
        figures = figures if isinstance(figures, dict) else {key: figures}
        return Score(name, name != "optidyno", figures)

    scores = [score(*each) for each in {"optidyno": ours, **peers}.items()]
    return Run(file, Comparison(system, "NVIDIA H100 80GB", name, scores, list(targets)))


def cells(*runs, key=RATE, system="de", rival=""):
    row = summary.Row("{n} on {gpu}", system, key, "", rival)
    return summary.table(Results(stored.current(runs)), [row]).rows


def test_a_row_is_the_geometric_mean_beside_the_best_peer_on_each():
    runs = run("GPU, a", 100, x=10, y=5), run("GPU, b", 4, x=1, y=10)
    verdict = "2×, ahead on 1, **behind** on 1"
    assert cells(*runs) == [["2 on H100", "20", "best on each: 10", verdict, "new"]]
    assert cells(*runs, rival="y")[0][2] == "y: 7.07"


def test_a_shorter_time_is_ahead():
    found = cells(run("a", 1, key="seconds_per_fit", x=4), key="seconds_per_fit")
    assert found[0][1:4] == ["1 s", "x: 4 s", "4×, ahead"]


def test_work_that_no_peer_ran_is_not_averaged_into_our_side():
    assert cells(run("a", 4, x=2), run("b", 1000))[0][1:3] == ["4", "x: 2"]
    assert cells(run("b", 10))[0][1:4] == ["10", "–", ""]
    assert cells(run("b", 10), rival="x") == []


def test_a_quick_peer_that_is_mostly_wrong_is_not_the_best():
    assert cells(run("a", 4, x=2, y={RATE: 99, "good": 0.3}))[0][2] == "x: 2"


def test_a_rerun_replaces_a_loss_only_if_the_same_peers_ran():
    lost = run("a", 1, file="old", x=2, y=1)
    skipped = {"runs": 0}  # as a stored row has it
    for again, losses in ((run("a", 3, x=2, y=1), 0), (run("a", 3, x=skipped, y=1), 1)):
        results = Results(stored.current([lost, again]))
        assert len(shortfalls.behind(results).rows) == losses


def test_losses_on_any_figure_are_counted_and_the_worst_is_shown():
    runs = [
        run("a", {RATE: 9, "error": 2}, x={RATE: 10, "error": 2}),
        run("b", {RATE: 1, "error": 2}, x={RATE: 10, "error": 3}),
        run("c", {RATE: 20, "error": 2}, x={RATE: 10, "error": 0}),
    ]
    assert shortfalls.behind(Results(runs)).rows == [
        ["`de`: error", "1 of 3", "c", "2", "x: 0"],
        ["`de`: evaluations a second", "2 of 3", "b", "1", "x: 10"],
    ]


def test_errors_that_are_both_mere_rounding_are_no_loss():
    assert not shortfalls.behind(Results([run("a", {"error": 1e-20}, x={"error": 1e-30})])).rows


def test_every_missed_target_is_counted_by_its_newest_verdict():
    runs = [run(f"table {n}", 1, [Target("fast", n, n > 3)]) for n in range(1, 6)]
    runs += [run("a", 1, [Target("small", 7, False), Target("right", 0, False)], x=1)]
    runs += [run("a", 1, [Target("right", 1, True)])]
    assert shortfalls.missed(Results(stored.current(runs))).rows == [
        ["`de`: fast", "3 of 5", "table: 1 to 3"],
        ["`de`: small", "1 of 1", "a: 7"],
        ["All targets", "4 of 7", ""],
    ]


@pytest.mark.parametrize(
    ("runs", "red", "is_met"), [(150, 0, True), (149, 0, False), (200, 1, False)]
)
def test_the_gate_s_batches_add_up(runs, red, is_met):
    figures = {"gates": runs, "red": red, "inconclusive": 0, "gate_time": 1}
    batches = [
        run(f"identical code by time, idle, batch {n}", figures, system="gate") for n in "12"
    ]
    assert shortfalls.missed(Results(batches)).rows[-1][1] == f"{not is_met:d} of 1"


@pytest.mark.parametrize("name", pages.TABLES)
def test_every_table_has_stored_rows_and_says_so_when_it_has_none(name):
    assert pages.TABLES[name](stored.load()).rows
    if name != "boolgp_records":  # which has a file of its own
        place = f"<!-- figures: {name} -->\n%s<!-- end -->"
        assert pages.filled(place % "old\n", Results([])) == place % "No measurement is stored.\n"


def test_the_picture(tmp_path):
    picture.draw(Results([run("1 CPU core, default", 1, x=2)]), tmp_path / "speed.png")
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")
