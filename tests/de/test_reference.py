"""The reference does what the textbook says, judged only by the points it asks about."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from optidyno import de

F = 0.01
FORMULAS = {
    "rand1": lambda x, best, a, b, c, d, e: a + F * (b - c),
    "best1": lambda x, best, a, b, c, d, e: best + F * (a - b),
    "rand2": lambda x, best, a, b, c, d, e: a + F * (b - c) + F * (d - e),
    "best2": lambda x, best, a, b, c, d, e: best + F * (a - b) + F * (c - d),
    "randtobest1": lambda x, best, a, b, c, d, e: a + F * (best - a) + F * (b - c),
    "currenttobest1": lambda x, best, a, b, c, d, e: x + F * (best - x) + F * (a - b),
}


def batches(dim, population, generations, **options):
    """The starting population, then each generation's trials. No trial is ever accepted."""
    seen = []

    def objective(x):
        seen.append(x)
        return x[:, 0] if len(seen) == 1 else np.full(len(x), 9.0)

    budget = population * (generations + 1)
    options |= {"population": population, "max_evals": budget, "mutation": F, "seed": 3}
    de.minimize(objective, [(0, 1)] * dim, vectorized=True, backend="numpy", **options)
    return seen


def donors_of(trial, member, start, name):
    others = [n for n in range(len(start)) if n != member]
    best = start[start[:, 0].argmin()]
    return [
        picks
        for picks in itertools.permutations(others, 5)
        if abs(FORMULAS[name](start[member], best, *start[list(picks)]).clip(0, 1) - trial).max()
        < 1e-14
    ]


@pytest.mark.parametrize("name", FORMULAS)
def test_mutants_follow_the_formula_with_distinct_donors(name):
    start, trials = batches(5, 6, 1, method=name + "bin", recombination=1)
    assert all(donors_of(trial, member, start, name) for member, trial in enumerate(trials))


def test_every_choice_of_donors_is_equally_likely():
    _, *generations = batches(3, 5, 2400, method="rand1bin", recombination=1)
    counts = Counter(trials[2].tobytes() for trials in generations)
    assert len(counts) == 4 * 3 * 2
    assert stats.chisquare(list(counts.values())).pvalue > 0.01


@pytest.mark.parametrize("method", ["rand1bin", "rand1exp"])
def test_one_gene_crosses_at_rate_zero(method):
    start, trials = batches(7, 700, 1, method=method, recombination=0)
    changed = start != trials
    assert (changed.sum(axis=1) == 1).all()
    assert stats.chisquare(changed.sum(axis=0)).pvalue > 0.01


def test_exponential_crossover_takes_one_run_of_geometric_length():
    start, trials = batches(30, 5000, 1, method="rand1exp", recombination=0.6)
    changed = start != trials
    assert ((changed & ~np.roll(changed, 1, axis=1)).sum(axis=1) == 1).all()
    lengths = np.bincount(changed.sum(axis=1))[1:5] / 5000
    np.testing.assert_allclose(lengths, 0.4 * 0.6 ** np.arange(4), atol=0.02)


def test_a_seed_gives_the_same_answer_in_every_release():
    options = {"method": "rand1bin", "mutation": 0.5, "recombination": 0.9, "population": 8}
    result = de.minimize(
        lambda x: abs(x[0]) + abs(x[1]), [(-1, 1)] * 2, max_evals=80, seed=1, **options
    )
    assert result.solution.tolist() == [0.009539352259494385, 0.03196521210182446]
