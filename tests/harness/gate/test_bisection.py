from tests.harness.scratch import commit, git, start, write

SUITE = """
import toy
def track_a(): return toy.A
def track_b(): return toy.B
def track_c(): return toy.C
"""


def culprits(result):
    return {name: row["culprit"] and row["culprit"]["commits"] for name, row in result.rows.items()}


def test_each_regression_gets_its_own_culprit(gate):
    base = start("A, B, C = 1, 1, 1", SUITE)
    first = commit("A, B, C = 2, 1, 1", "Slow a")
    git("switch", "-qc", "topic")
    second = commit("A, B, C = 2, 2, 1")
    commit()
    git("switch", "-q", "main")
    git("merge", "-q", "--no-ff", "--no-edit", "topic")
    write("src/toy.py", "A, B, C = 2, 2, 2")
    result = gate(base, "--bisect")
    assert culprits(result) == {
        "track_a": [first],
        "track_b": [second],
        "track_c": ["working tree"],
    }
    assert f"brought by {first[:8]} (Slow a)" in result.out
    assert result.status == 1


def test_a_commit_that_cannot_run_stays_a_suspect(gate):
    base = start("A = 1", SUITE)
    broken, slow = commit("A = "), commit("A = 2")
    assert set(culprits(gate(base, "-k", "track_a", "--bisect"))["track_a"]) == {broken, slow}


def test_no_commit_is_blamed_when_base_improved_on_its_own_branch(gate):
    fork = start("A = 2", SUITE)
    base = commit("A = 1")
    git("switch", "-qc", "topic", fork)
    commit()
    result = gate(base, "-k", "track_a", "--bisect")
    assert culprits(result) == {"track_a": []}
    assert "BASE improved" in result.out
