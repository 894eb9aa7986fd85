"""Change points, and the report on a project that is not ours."""

import hashlib
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno.cli import main
from optidyno.harness.history import versions
from optidyno.harness.history.change_points import partition, steps
from optidyno.harness.report import sources
from tests.harness.history.foreign import commit_many, store
from tests.harness.scratch import configure, git, write
from tools import change_points as measuring

CODE = 'def time_x():\n    text = "# no comment"\n    work(text)'


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_most_steps_of_a_tenth_are_found_and_few_that_are_not_there():
    rng = np.random.default_rng(1)
    steady, stepped = ([measuring.history(rng, n, False) for _ in range(200)] for n in (0, 0.1))
    assert sum(bool(steps(values)) for values, _ in steady) <= 6
    held = (any(n.earliest <= at <= n.latest for n in steps(each)) for each, at in stepped)
    assert sum(held) >= 180


@pytest.mark.parametrize(
    ("values", "places"),
    [
        ([], []),
        ([1, 2], []),
        ([1, 1, 2], [2]),
        ([0, 0, -1, -1, 0], [2, 4]),
        ([1000] * 5 + [1001] * 5, []),
        ([1.01, 0.99, 1, 2.02, 1.98], [3]),
        ([1.01, 0.99] * 5 + [3] + [1.01, 0.99] * 5, []),
        ([1.01, 0.99] * 5 + [3], [10]),
        ([1.01, 0.99] * 5 + [1.11, 1.09] * 5 + [99, 101] * 5, [10, 20]),
    ],
)
def test_plain_cases(values, places):
    assert [each.place for each in steps(values)] == places


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0.0, 1.0, -2.0, 1e-99, 1e99]) | st.integers(1, 99), max_size=30))
def test_any_values_give_steps_in_order(values):
    with np.errstate(all="raise", under="ignore"):
        found = steps(values)
    assert all(n.start < n.earliest <= n.place <= n.latest < n.end <= len(values) for n in found)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(-9, 9), min_size=1, max_size=7),
    st.sampled_from([0.5, 6, 60]),
    st.sampled_from([0, 1e9]),
)
def test_no_partition_costs_less(values, penalty, offset):
    def cost(edges):
        return sum(np.var(values[a:b]) * (b - a) + penalty for a, b in itertools.pairwise(edges))

    places = range(1, len(values))
    cuts = (each for n in range(len(values)) for each in itertools.combinations(places, n))
    least = min(cost([0, *each, len(values)]) for each in cuts)
    edges = partition(np.add(values, offset, dtype=float), penalty)
    assert (edges[0], edges[-1], cost(edges)) == (0, len(values), pytest.approx(least))


def test_the_commit_is_named_though_all_share_one_second(capsys):
    hashes = commit_many(12)
    configure(results_dir="kept/here")
    store("kept/here", hashes, {"de.time_x": [1.01, 0.99] * 4 + [2.02, 1.98] * 2})
    assert main(["report"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "worse: de.time_x, 1 s to 2 s (2×)",
        f"    at {hashes[8][:7]} change 8",
    ]
    page = Path("report.html").read_text()
    assert "<h1>toy</h1>" in page and "Differential evolution" not in page


def test_direction_and_doubts():
    hashes = commit_many(12)[::2]
    series = {"s.rate": [5] * 3 + [4] * 3, "s.debt": [0] * 3 + [-3] * 3}
    store(".asv/results", hashes, series | {"s.late": [1.01, 0.99, 1, 1.01, 0.99, 3]})
    listing = json.loads(Path(".asv/results/benchmarks.json").read_text())
    listing["s.rate"]["unit"] = "items/s"
    Path(".asv/results/benchmarks.json").write_text(json.dumps(listing))
    found = {each.case: each for each in sources.gather([]).changes}
    assert [found[f"s.{n}"].is_worse for n in ("rate", "debt", "late")] == [True, False, True]
    span = f"{hashes[2][:7]}..{hashes[3][:7]}"
    assert found["s.rate"].doubts == (f"or another of the 2 commits in {span}",)
    assert "only 1 result since" in found["s.late"].doubts[1]


def test_a_new_processor_or_another_branch_is_a_doubt():
    hashes = commit_many(3)
    apart = git("commit-tree", "-p", hashes[0], "-m", "apart", "HEAD^{tree}")
    store("results", hashes, {"s.x": [1, 1, 1]})
    store("results", [apart], {"s.x": [2]}, cpu="Other")
    (change,) = sources.gather([]).changes
    assert "on another branch" in change.doubts[0] and change.doubts[1] == "the CPU changed too"


def test_each_environment_has_its_own_history_even_without_git():
    hashes = [f"{n}" * 40 for n in range(4)]
    store("results", hashes, {"s.x": [1, 1, 1, 1]}, numpy="1.26")
    store("results", hashes, {"s.x": [3, 3, 2, 2]}, numpy="2.0")
    (change,) = sources.gather([]).changes
    assert (change.reading.machine, change.size) == ("box, numpy 2.0", "-33%")


@pytest.mark.parametrize(
    ("edited", "is_kept"),
    [
        (CODE.replace("work(text)", "work(text)  # why"), True),
        (CODE.replace("    work", "\n    # one\n    # two\n    work"), True),
        (CODE.replace("    work", "    # many\n" * 30 + "    work"), True),
        (CODE.replace("no comment", "a string"), False),
        (CODE.replace("work(text)", "work(text * 2)  # why"), False),
    ],
)
def test_a_comment_keeps_results_that_asv_stored(edited, is_kept):
    old, new = (hashlib.sha256(each.encode()).hexdigest() for each in (CODE, edited))
    store("results", ["a" * 40], {"s.x": [1]}, version=old, code=CODE)
    store("results", ["b" * 40], {"s.x": [1]}, version=new, code=edited)
    assert len(sources.gather([]).history.readings) == 1 + is_kept
    assert versions.is_same_work(CODE, edited) == is_kept
    store("results", ["b" * 40], {"s.x": [1]}, version="set by hand", code=edited)
    assert len(sources.gather([]).history.readings) == 1


def saved(commit_hash, median, **changes):
    """As pytest-benchmark 5.3 writes it, less the keys that are not read."""
    python = {"python_implementation": "CPython", "python_version": f"3.11.{median:.0f}"}
    return {
        "machine_info": {"node": commit_hash, "system": "Linux", "cpu": {"brand_raw": "Chip"}}
        | python,
        "commit_info": {"id": commit_hash, "time": "2020-01-01T01:00:00+01:00", "dirty": False}
        | changes,
        "benchmarks": [{"fullname": "test_a.py::test_s[10]", "stats": {"median": median}}],
    }


@pytest.mark.parametrize("given", [[], [".benchmarks/Linux-CPython-3.11-64bit"]])
def test_pytest_benchmark_s_saved_runs(given):
    hashes = commit_many(6)
    runs = [*map(saved, hashes, [1.01, 0.99, 1, 2.02, 1.98, 2]), saved(hashes[1], 9, dirty=True)]
    for n, each in enumerate([*runs, saved("unversioned", 9, time=None)]):
        write(f".benchmarks/Linux-CPython-3.11-64bit/{n:04}_run.json", json.dumps(each))
    evidence = sources.gather(list(map(Path, given)))
    ((first, *levels),) = (each[:3] for each in evidence.changes)
    assert (first.commit.subject, levels, evidence.uncommitted) == ("change 3", [1, 2], 2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dirty": True}, "only on uncommitted code"),
        ({"id": "--all"}, "commit_info.id"),
        ({"time": "2020-01-01T00:00:00"}, "commit_info.time"),
        ({"time": "0001-01-01T00:00:00+09:00"}, "out of range"),
    ],
)
def test_a_saved_run_that_cannot_be_placed(capsys, changes, message):
    write("run.json", json.dumps(saved("a" * 40, 1, **changes)))
    assert main(["report", "run.json"]) == 2 and message in capsys.readouterr().err
