"""What `optidyno report` makes of its files. tests/pages has the page itself."""

import copy
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from optidyno.cli import main
from optidyno.core.errors import InvalidInput
from optidyno.harness.compare import store
from optidyno.harness.compare.store import Comparison, Score
from optidyno.harness.report import page, peers, published, sources, trends
from tests.harness import scratch

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests/released/fixtures/bench-version-1.json"
NEWEST = RELEASED.with_name("bench-with-a-user.json")
BENCH = json.loads(RELEASED.read_bytes())
RESULT = json.loads(next(ROOT.glob("results/nvidia*/942cf85a-*")).read_bytes())


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def results_folder(*documents):
    Path("results/box").mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "results/benchmarks.json", "results")
    for number, each in enumerate(documents):
        Path(f"results/box/{number}.json").write_text(json.dumps(each))
    return sources.gather([])


@pytest.mark.parametrize(
    ("system", "key", "theirs", "speed", "is_level"),
    [
        ("de", "evaluations_per_second", [1, 2], 4, True),
        ("bayes", "seconds", [1, 2], 0.25, False),
        ("bayes", "seconds", [12, 20], 3, True),
        ("nemo", "hit_rate", [8, 9], None, False),
        ("nemo", "hit_rate", [5, 6], None, False),  # by our default, though another backend wins
    ],
)
def test_our_best_is_set_against_the_best_peer(system, key, theirs, speed, is_level):
    scores = [Score("ours", False, {key: n}) for n in (4, 8)]
    scores += [Score("peer", True, {key: n}) for n in theirs]
    (lead,) = peers.leads([Comparison(system, "", "", scores)])
    assert (lead.speed, lead.is_level) == (speed, is_level)


def test_a_fast_wrong_answer_is_not_the_best():
    rows = [("ours", False, 2, 1), ("hasty", True, 100, 0.1), ("careful", True, 4, 0.99)]
    scores = [Score(*each[:2], {"fits_per_second": each[2], "right": each[3]}) for each in rows]
    evidence = sources.Evidence([Comparison("de", "", "fits", scores)])
    (behind,) = (n for n in peers.topic(evidence, "de").cards if n.title == "Where a peer is ahead")
    assert behind.table.rows == [["fits: fits/s", "2", "careful: 4", "0.5×"]]


@pytest.mark.parametrize("path", [RELEASED, NEWEST], ids=lambda path: path.name)
def test_each_release_s_bench_file_gives_its_figures(path):
    at = int(path == NEWEST)  # a user's workload comes first
    rows = json.loads(path.read_bytes())["systems"]["de"][at]["rows"]
    read, key = sources.gather([path]).workloads[at], "evaluations_per_second"
    rates = {each.name: each.figures[key] for each in read.having(key)}
    assert rates == {each["contender"]: each[key] for each in rows if each[key]}
    assert read.name == "1 CPU core, float64, 256 × 30, rand1bin" and "scipy" in rates


def test_work_on_the_cpu_of_a_gpu_s_host_is_credited_to_the_cpu():
    works = [{"name": each, "device": each, "rows": []} for each in ("cpu", "cuda")]
    machine = {"cpu": "Xeon", "gpu": "H100"}
    found = store.read(BENCH | {"machine": machine, "systems": {"de": works}})
    assert {each.name: each.machine for each in found} == {"cpu": "Xeon", "cuda": "H100"}


def test_a_calibration_file_of_the_first_release_opens():
    found = sources.gather([ROOT / "results/calibration/de-answers-h100.json5"]).workloads
    assert round(found[0].ours.figures["fits_per_second"]) == 194_208 and len(found) == 2


def bench_file(path, day, cpu, ours, **peers):
    rows = [
        {"contender": name, "is_peer": name in peers, "evaluations_per_second": rate}
        for name, rate in ({"optidyno": ours} | peers).items()
    ]
    run = {"date": f"2026-01-0{day}T00:00:00+00:00", "machine": {"cpu": cpu}}
    scratch.write(
        path, json.dumps(BENCH | run | {"systems": {"de": [{"name": "w", "rows": rows}]}})
    )


@pytest.mark.parametrize(
    ("folder", "ours", "peers", "kept"),
    [
        ("results/comparisons", 2, {"scipy": 1}, ["new"]),
        ("results/comparisons", 2, {"scipy": 1, "pygmo": 1}, ["new"]),
        ("results/comparisons", 2, {"pygmo": 1}, ["new", "old"]),
        ("results/comparisons", 2, {"scipy": None}, ["new", "old"]),
        ("results/comparisons", None, {"scipy": 1}, ["new", "old"]),
        (".", 2, {"scipy": 1}, ["new", "old"]),
    ],
)
def test_a_later_run_with_the_same_peers_replaces_a_stored_one(folder, ours, peers, kept):
    bench_file(f"{folder}/a.json5", 2, "new", ours, **peers)
    bench_file(f"{folder}/b.json5", 1, "old", 1, scipy=3, deap=None)
    assert [each.machine for each in sources.gather([]).workloads] == kept
    assert len(sources.gather(sorted(Path(folder).glob("*.json5"))).workloads) == 2


def test_asv_finds_only_its_own_files_in_results():
    folders = {each.parent for each in ROOT.glob("results/*/**/*.json")}
    assert all((each / "machine.json").exists() for each in folders)


def test_history_is_in_order_of_date_and_leaves_out_other_work():
    def at(day, value, version="1"):
        row = [[value, float("nan")], [["'cupy'", "'pycuda'"]], version]
        results = {"boolgp.GpuRun.track_time": row}
        return RESULT | {"commit_hash": f"{9 - day}" * 40, "date": day * 1e8, "results": results}

    history = results_folder(at(2, 1e-9), at(1, 4e-9), at(3, 7e-9, version="0")).history
    ((card,),) = (each.cards for each in trends.topics(history, "boolgp"))
    assert card.table == (["Commit", "cupy"], [["8888888", "4 ns"], ["7777777", "1 ns"]])
    assert history.outdated == 1


@pytest.mark.parametrize(
    ("cpus", "ending"),
    [("AAA", "from that."), ("ABA", ": A (0000000, 2222222); B (1111111).")],
)
def test_a_change_of_host_is_not_passed_off_as_a_commit_s(cpus, ending):
    def at(day, cpu):
        results = {"boolgp.GpuRun.track_time": [[1.0 + day], [["'cupy'"]], "1"]}
        commit = {"commit_hash": f"{day}" * 40, "date": day * 1e8, "results": results}
        return RESULT | commit | {"params": RESULT["params"] | {"cpu": cpu}}

    history = results_folder(*(at(*each) for each in enumerate(cpus))).history
    (topic,) = trends.topics(history, "boolgp")
    assert topic.note.endswith(ending)


def test_the_published_comparisons_use_the_stored_figures():
    def row(values, *params):
        return [values, list(params), "1"]

    results = {
        "de.GpuSmall.track_time": row([8e-9, 2e-9], ["'pycuda-stepwise'", "'pycuda'"]),
        "boolgp.CpuSizes.track_time": row([4e-12], ["'numba'"], ["15"]),
        "bayes.Strategies.track_time": row([0.6, 0.2], ["'sequential'", "'greenlet'"], ["5"]),
    }
    topics = published.topics(results_folder(RESULT | {"results": results}))
    fusing, sizes, strategies, nemo = (each.cards[0].table.rows for each in topics)
    assert fusing[0][1:] == ["125 M", "500 M", "4×"] and sizes == [["15", "2.5×10¹¹"]]
    assert strategies[1] == ["greenlet", "200 ms, 3×"] and nemo[0][:2] == ["kno1", "– [2.385]"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_ordinary_variations_read_alike(encoding):
    Path("other.json").write_text("[not ours")
    Path("run.json").write_text(json.dumps(BENCH, indent=2), encoding, newline="\r\n")
    assert sources.gather([]).workloads == sources.gather([RELEASED, RELEASED]).workloads != []


@pytest.mark.parametrize(
    ("content", "args", "message"),
    [
        (None, [], "optidyno bench --quick --json"),
        (None, ["in.txt"], "there is no file"),
        ("", ["in.txt"], "in.txt: it is not JSON"),
        ("[" * 10**5, ["in.txt"], "it is not JSON"),
        ("[]", ["in.txt"], "Expected `object`"),
        ("{}", ["in.txt"], "not from `optidyno bench --json`"),
        (" " * (2**24 + 1), ["in.txt"], "limit of 16 MiB"),
        (BENCH | {"version": 2}, ["in.txt"], "upgrade optidyno"),
        (BENCH | {"systems": {"de": [3]}}, ["in.txt"], "at `$.systems[...][0]`"),
        (BENCH | {"systems": {}}, ["in.txt"], "no measurements"),
        (BENCH | {"systems": {"de": BENCH["systems"]["de"] * 400}}, ["in.txt"], "2,000 rows"),
        (BENCH, ["in.txt", "-o", "in.txt"], "one of the sources"),
        (BENCH, ["-o", "bench.json"], "overwritten"),
        (BENCH, ["in.txt", "-o", "no/report.html"], "no folder"),
    ],
    ids=lambda each: each[:20] if isinstance(each, str) else "",
)
def test_bad_input_is_named_and_nothing_is_lost(content, args, message, capsys):
    Path("report.html").write_text("earlier")
    if content is not None:
        Path("in.txt").write_text(content if isinstance(content, str) else json.dumps(content))
    assert main(["report", *args]) == 2
    assert message in capsys.readouterr().err and Path("report.html").read_text() == "earlier"


def places(value):
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(each, dict | list):
            yield from places(each)


ODD = [None, True, 0, -1, 1e308, 10**400, float("nan"), "", "\ud800$", [], [[]], [0, "x"], {}]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([RELEASED, NEWEST, None]), st.randoms(use_true_random=False))
def test_any_damage_gives_a_page_or_a_message(bench, random):
    document = json.loads(bench.read_bytes()) if bench else copy.deepcopy(RESULT)
    for holder, key in random.sample(list(places(document)), 6):
        holder[key] = random.choice(ODD)
    Path("bench.json").write_text(json.dumps(document))
    try:
        evidence = sources.gather([Path("bench.json")]) if bench else results_folder(document)
    except InvalidInput as error:
        assert str(error).startswith(("cannot read", "there are no measurements"))
    else:
        assert page.render(evidence).encode().endswith(b"</html>")
