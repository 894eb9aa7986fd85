"""`optidyno bench`, with a user's own optimisers."""

import json
import re
from pathlib import Path

import pytest

from optidyno.cli import main
from optidyno.harness.compare import contender, contenders, runner
from optidyno.harness.compare.workload import Request

ROOT = Path(__file__).parents[3]
MINE = """
import os, time

def middle(func, bounds):
    print("chatter")
    return [sum(each) / 2 for each in bounds]

def greedy(func, x0):
    while True:
        func(x0)

def raises(func): raise KeyError("oops")
def dies(func): os._exit(3)
def hangs(func): time.sleep(1000)
def fussy(func, bounds, max_evals, seed, colour): pass
def sized(func, bounds, max_evals, popsize): pass
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)


def bench(system, keywords, *names):
    specs = [f"--with=mine:{each}" for each in names]
    return main(["bench", system, "--quick", "--jobs=1", "--json=out.json", "-k", keywords, *specs])


def saved():
    document = json.loads(Path("out.json").read_bytes())
    ((work,),) = document["systems"].values()
    return document, {row["contender"]: row for row in work["rows"]}


def test_each_gets_an_honest_row_in_the_table_the_file_and_the_report(capfd):
    assert bench("de", "shifted and mine", "dies", "raises", "middle", "greedy") == 0
    (document, rows), printed = saved(), capfd.readouterr()
    assert "died" in rows["mine:dies"]["failed"] and rows["mine:dies"]["share"] is None
    assert rows["mine:raises"]["failed"] == "KeyError: 'oops' (mine.py, line 12)"
    assert (rows["mine:middle"]["evaluations"], rows["mine:greedy"]["evaluations"]) == (0, 2000)
    assert f"{rows['mine:middle']['share']:.3f}" in printed.out and "chatter" not in printed.out
    assert "more than the budget" in printed.out and "Traceback" not in printed.err
    assert (document["version"], document["is_complete"]) == (1, True)
    assert main(["report", "out.json"]) == 0
    assert all(each in Path("report.html").read_text("utf-8") for each in rows)


def test_the_user_s_runs_beside_the_peer_that_is_named():
    pairing = runner.pair(["de"], ["mine:middle"], Request(keywords="100D and pycma"))
    assert [[each.name for each in entered] for _, entered in pairing] == [["pycma", "mine:middle"]]


def test_a_hang_costs_one_timeout():
    user = contender.Contender("mine:hangs", "de.minimize", "hangs")
    request = Request(is_quick=True, keywords="400D and scipy", jobs=1, timeout=0.2)
    ((work, _),) = runner.pair(["de"], [], request)
    first, second = (n.rows[0] for _, n in runner.run([(work, [user])] * 2, request, print))
    assert "took over 0.2 s" in first["failed"] and "--timeout" in second["skipped"]


def test_ctrl_c_keeps_the_rows_so_far(monkeypatch, capsys):
    outcomes = [{"share": 0.25}]

    def outcome(*_):
        if not outcomes:
            raise KeyboardInterrupt
        return outcomes.pop()

    monkeypatch.setattr(runner, "_outcome", outcome)
    assert bench("de", "shifted") == 130
    document, rows = saved()
    assert not document["is_complete"] and rows["optidyno"]["share"] == 0.25
    assert "0.250" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "status"), [("optidyno", 1), ("scipy", 0)])
def test_only_our_own_failure_sets_the_status(monkeypatch, name, status):
    monkeypatch.setattr(runner, "_outcome", lambda *_: {"failed": "broken"})
    assert bench("de", f"shifted and {name}") == status


def test_targets_and_ratios_are_against_the_fastest_peer(monkeypatch):
    rates = {"numpy": 5.0, "numba": 90.0, "scipy": 1.0, "pygmo": 10.0}
    monkeypatch.setattr(
        runner, "_outcome", lambda _, n, *rest: {"evaluations_per_second": rates.get(n.name)}
    )
    assert main(["bench", "de", "-k", "core and 256", "--json=out.json"]) == 0
    document, rows = saved()
    assert [rows[each]["ratio_to_best_peer"] for each in rates] == [0.5, 9, 0.1, 1]
    targets = document["systems"]["de"][0]["targets"]
    assert [(each["measured"], each["is_met"]) for each in targets] == [(9, True), (90, False)]


@pytest.mark.parametrize("system", ["de", "boolgp", "bayes", "nemo"])
def test_the_file_has_the_names_keys_and_shapes_of_the_first_release(system, monkeypatch):
    def shapes(each):
        return {(key, type(each[key]) if key == "runs" else None) for key in each}

    monkeypatch.setattr(runner, "_outcome", lambda *_: {"skipped": "only its shape matters"})
    assert main(["bench", system, "--json=out.json", *["--data=."] * (system == "de")]) == 0
    new = {
        each["name"]: each for each in json.loads(Path("out.json").read_bytes())["systems"][system]
    }
    paths = (ROOT / "tests/released/fixtures/c328fd2/comparisons").glob(f"{system}-*.json5")
    released = [n for each in paths for n in json.loads(each.read_bytes())["systems"][system]]
    for work in (each for each in released if not re.search("A100|V100", each["name"])):
        rows = {row["contender"]: row for row in new[work["name"]]["rows"]}
        assert all(new[work["name"]][key] == work[key] for key in work.keys() - {"rows", "targets"})
        for row in work["rows"]:
            if not (work["name"].startswith("a suggestion") and row["contender"] == "numba"):
                assert shapes(row) <= shapes(rows[row["contender"]])
    assert released


def test_a_peer_is_one_file_and_is_absent_with_the_reason(monkeypatch, tmp_path, capsys):
    Path("peers").mkdir()
    Path("peers/newcomer.py").write_text(
        "from optidyno.harness.compare.contender import contender\n"
        "contender('de.minimize', 'newcomer', needs=('not_there',))(print)"
    )
    monkeypatch.setattr(contender, "_BUILT_IN", contender.built_in())
    monkeypatch.setattr(contenders, "__path__", [*contenders.__path__, str(tmp_path / "peers")])
    assert bench("de", "shifted and newcomer") == 0
    assert "Skipped newcomer: not_there is not installed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mine", "needs MODULE:FUNCTION"),
        ("absent:solve", "No module named 'absent'"),
        ("mine:solve", "no attribute 'solve'"),
        ("mine.py:os", "not a function"),
        ("mine:fussy", "requires 'colour'"),
        ("mine:sized", "requires 'popsize'"),
    ],
)
def test_a_bad_spec_is_named(spec, message, monkeypatch):
    monkeypatch.setattr("sys.path", [])
    with pytest.raises(runner.InvalidInput, match=message):
        contender.task_of(spec, "de")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["de", "--with", "absent:solve"], "cannot load absent:solve"),
        (["de", "-k", "nothing"], "BBOB, D=10, 100D"),
        (["de", "--jobs", "0"], "--jobs"),
        (["de", "--data", "absent"], "no folder absent"),
        (["nemo", "--data", "."], "convolution_a100"),
    ],
)
def test_bad_input_is_refused_before_any_work(args, message, capsys):
    assert main(["bench", *args, "--json=out.json"]) == 2
    assert message in capsys.readouterr().err and not Path("out.json").exists()
