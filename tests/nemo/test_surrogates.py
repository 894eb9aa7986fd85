"""The model of lists: its Gaussian process, and what it finds on recorded kernels."""

import math
import statistics

import numpy as np
import pytest
from scipy.optimize import check_grad

from optidyno import nemo
from optidyno.nemo.backends.surrogates.process import Group, Process, inputs_of


def groups(points):
    return [Group(points[:, :2], 2.0), Group(points[:, 2:], 0.5), Group(points[:, 1:], 0.3, True)]


def test_the_fit_s_gradient():
    random, process = np.random.default_rng(0), Process(1)
    data, values = groups(random.random((15, 3))), random.normal(size=15)
    process.update(data, values)
    inputs = inputs_of(data).astype(float)
    loss, gradient = (lambda logs, n=n: process._loss(logs, inputs, values)[n] for n in range(2))
    assert check_grad(loss, gradient, random.normal(size=5)) < 1e-4


def test_candidates_are_predicted_as_any_points_are_however_the_rows_change():
    random, process, rows = np.random.default_rng(0), Process(0), []
    points = random.random((50, 3))
    process.screen(candidates := inputs_of(groups(points)))
    for _ in range(40):
        kept = len(rows) - random.integers(3)
        rows = [*rows[: max(kept, 0)], *random.integers(50, size=random.integers(1, 4))]
        known = rows[: random.integers(len(rows) + 1)]  # the rest are pending
        process.update(groups(points[rows]), values := np.sin(5 * points[known, 0]))
        means, deviations = process.predict_candidates()
        assert np.allclose((means, deviations), process.predict(candidates), atol=5e-3)
        assert (deviations[rows] < 0.2).all() and np.allclose(means[known], values, atol=0.3)


def test_a_triton_kernel_is_tuned_in_thirty_evaluations():
    ratios = []
    for table in nemo.problems.triton("matmul").values():
        best = nemo.tune(table, prefer="time_ms", backend="exhaustive").value
        ratios += [
            nemo.tune(table, prefer="time_ms", max_evals=30, seed=n).value / best for n in (1, 2)
        ]
    assert len(ratios) == 16 and statistics.mean(ratios) < 1.07  # random search is well behind


def test_a_failing_region_is_learned_though_the_best_is_on_its_edge():
    def cost(config):
        logs = [math.log2(each) for each in config.values()]
        return 1 + math.dist(logs, (5, 4, 2)) if logs[0] + logs[1] <= 9 else None

    space = {name: [2**n for n in range(1, 8)] for name in "abc"}
    found = nemo.tune(cost, space, prefer="time", max_evals=64, noisy=False, seed=1)
    assert found.value == 1 and sum(each.status != "ok" for each in found.trials) < 14


@pytest.mark.parametrize(
    "space",
    [
        {f"flag{n}": [False, True] for n in range(200)},
        {"name": [f"kernel {n}" for n in range(1000)], "tile": [1, 2, 3]},
        {
            "x": [1e-300, 1.0, 1e300],
            "y": [-2, 0, 5],
            "z": nemo.Ordered(["s", "m", "l"]),
            "w": [10**30, 10**30 + 1],
        },
    ],
)
@pytest.mark.filterwarnings("error")
def test_odd_lists(space):
    found = nemo.tune(
        lambda config: len(str(config)), space, prefer="n", max_evals=14, noisy=False, seed=1
    )
    assert found.evaluations == 14 and found.value == len(str(found.solution))
