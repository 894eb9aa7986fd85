from collections import Counter

import numpy as np
import pytest

from optidyno import InvalidInput, boolgp
from optidyno.boolgp.circuits import words

QUICK = {"seed": 1, "population": 256, "patience": 5, "shrink": 0}


def samples(seed, rows=300, inputs=5):
    """x0 AND x1, with a tenth of the answers flipped."""
    rng = np.random.default_rng(seed)
    cases = rng.integers(0, 2, (rows, inputs))
    return cases, cases[:, 0] & cases[:, 1] ^ (rng.random(rows) < 0.1)


def listed(table):
    return Counter(map(tuple, np.vstack([table.inputs, table.answers]).T.tolist()))


@pytest.mark.parametrize("seed", range(8))
def test_every_row_counts_and_repeats_are_held_out_together(seed):
    cases, answers = samples(seed, inputs=2 + seed)
    problem = boolgp.from_table(cases, answers, noisy=True)
    table, rows = problem._spec.table, Counter(map(tuple, np.c_[cases, answers].tolist()))
    assert problem._spec.has_contradictions and listed(table) == rows
    assert table.least_wrong == sum(
        min(n, rows[*row[:-1], 0]) for row, n in rows.items() if row[-1]
    )

    rule = boolgp.Circuit.from_programs("x0 x1 and", problem.inputs)
    flipped = (cases[:, 0] & cases[:, 1] != answers).sum()
    assert boolgp.count_errors(rule, problem) == flipped and not boolgp.prove(rule, problem)
    assert boolgp.score(["x0 x1 and"], problem, backend="numpy").errors[0] == flipped

    kept, held = map(listed, table.hold_out(2, seed))
    unseen = {row[:-1] for row in held}
    assert kept + held == rows and len(unseen) == 2
    assert unseen.isdisjoint(row[:-1] for row in kept)
    backwards = boolgp.from_table(cases[::-1], answers[::-1], noisy=True)
    assert backwards._spec.fingerprint() == problem._spec.fingerprint()


def test_a_table_without_contradictions_is_as_it_is_without_noisy():
    cases, _ = samples(1)
    plain, noisy = (boolgp.from_table(cases, cases[:, 0], noisy=n)._spec for n in (False, True))
    assert plain.fingerprint() == noisy.fingerprint() and not noisy.has_contradictions
    table = plain.table.take(np.arange(32)[::-1])
    order = words.shuffled(7, 32)  # checkpoints rely on this choice of rows
    for part, rows in zip(table.hold_out(5, 7), (order[5:], order[:5]), strict=True):
        assert (part.inputs == table.inputs[:, rows]).all()


@pytest.mark.parametrize("options", [{"holdout": 0.2}, {"shrink": 0.05}, {"cases": 256}])
def test_the_rule_is_learnt_and_never_called_solved(options):
    cases, answers = samples(1, rows=1000)
    result = boolgp.evolve(boolgp.from_table(cases, answers, noisy=True), **QUICK | options)
    assert (result.solution(cases)[:, 0] == cases[:, 0] & cases[:, 1]).all()
    assert result.value == (result.solution(cases)[:, 0] != answers).mean()
    assert not (result.solved or result.success or result.proof or result.splits)
    assert "holdout" not in options or 0.8 < result.holdout_accuracy < 0.97


def test_holdout_is_a_share_of_cases_and_its_accuracy_a_share_of_rows():
    cases, answers = [[0]] * 10 + [[1]] * 10, [0] * 9 + [1] * 10 + [0]
    problem = boolgp.from_table(cases, answers, noisy=True)
    with pytest.raises(InvalidInput, match="of 2 cases leaves none"):
        boolgp.evolve(problem, holdout=0.2, **QUICK)
    assert round(boolgp.evolve(problem, holdout=0.5, **QUICK).holdout_accuracy, 6) in (0.1, 0.9)


def test_what_is_refused():
    with pytest.raises(InvalidInput, match=r"rows \d+ and \d+ contradict.*--holdout.*noisy=True"):
        boolgp.from_table(*samples(1))
    with pytest.raises(InvalidInput, match="split fits every row"):
        boolgp.evolve(boolgp.from_table(*samples(1), noisy=True), split=True)


@pytest.mark.parametrize("wide", ["", "0" * 20])
@pytest.mark.parametrize(("kind", "least"), [("fr", 2), ("fdr", 1)])
def test_a_pla_that_lists_samples(tmp_path, kind, least, wide):
    path, rows = tmp_path / "a.pla", ["01 1", "01 0", "01 1", "11 0", "11 1", "11 -"]
    path.write_text(f".type {kind}\n" + "".join(f"{wide}{row}\n" for row in rows))
    assert boolgp.read(path, noisy=True)._spec.table.least_wrong == least
    with pytest.raises(InvalidInput, match=r"lines 2 and 3 contradict.*noisy=True"):
        boolgp.read(path)
    path.write_text(f".type {kind}\n{wide}0- 1\n{wide}01 0\n")
    with pytest.raises(InvalidInput, match=r"lines 2 and 3 contradict.* to 0$"):
        boolgp.read(path, noisy=True)
