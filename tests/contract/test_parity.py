"""Each backend follows the reference as closely as it declares."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

from optidyno import de
from optidyno.de.methods.strategies import STRATEGIES
from tests.contract.helpers import box, exact_cost, search

# On an H100: one block, a cluster (twice), three sizes of streamed tile, and very long rows.
SHAPES = [(37, 7), (250, 30), (2500, 3), (3001, 33), (1100, 130), (40, 600), (11, 3001)]


def assert_same_run(placement, bounds, **options):
    wanted, wanted_points, wanted_costs = search(exact_cost, bounds, backend="numpy", **options)
    result, points, costs = search(exact_cost, bounds, **placement, **options)
    np.testing.assert_array_equal(points, wanted_points, strict=True)
    np.testing.assert_array_equal(costs, wanted_costs, strict=True)
    np.testing.assert_array_equal(result.solution, wanted.solution, strict=True)
    assert (result.value, result.evaluations, result.stop) == (
        wanted.value,
        wanted.evaluations,
        wanted.stop,
    )
    return result


@pytest.mark.parametrize("method", STRATEGIES)
@pytest.mark.parametrize(("size", "dim", "dtype"), [(37, 7, "float64"), (3001, 33, "float32")])
def test_every_strategy_bit_for_bit(exact, method, size, dim, dtype):
    options = {"method": method, "mutation": 0.7, "recombination": 0.6, "dtype": dtype}
    assert_same_run(exact, box(dim), population=size, max_evals=size * 12, **options)


@pytest.mark.parametrize(("size", "dim"), SHAPES)
@pytest.mark.parametrize(("method", "dtype"), [("rand1bin", "float32"), ("best2exp", "float64")])
def test_every_shape_bit_for_bit(exact, size, dim, method, dtype):
    options = {"method": method, "dtype": dtype, "x0": np.full(dim, 0.25)}
    assert_same_run(exact, box(dim), population=size, max_evals=size * 9, **options)


@pytest.mark.parametrize("method", ["rand1bin", "best1exp", "rand2bin"])
def test_smallest_population_in_one_dimension(exact, method):
    size = STRATEGIES[method].smallest_population
    assert_same_run(exact, box(1), method=method, population=size, max_evals=size * 30)


@pytest.mark.parametrize("size", [40, 20_000])
def test_stops_in_the_same_generation_at_a_target(exact, size):
    result = assert_same_run(exact, box(5), population=size, target=-5 + 1e-5, max_evals=size * 900)
    assert result.stop == "target"


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    method=st.sampled_from(["rand1bin", "randtobest1exp"]),
    size=st.integers(4, 32),
    mutation=st.floats(0, 2),
    recombination=st.sampled_from([0, 1, 1e-5]) | st.floats(0, 1),
    seed=st.integers(0, 2**64 - 1),
)
def test_any_settings_bit_for_bit(exact, size, **options):
    assert_same_run(exact, box(6), population=size, max_evals=size * 8, **options)


def test_the_widest_box_bit_for_bit(exact):
    options = {"method": "rand2bin", "mutation": 2, "population": 30, "max_evals": 600}
    result = assert_same_run(exact, [(-1, 1)] * 2 + [(-1.7e308, 1.7e308)] * 2 + [(0, 0)], **options)
    assert np.isfinite(result.solution).all()


@pytest.mark.parametrize("method", ["rand1bin", "best1bin", "currenttobest1exp", "rand2exp"])
def test_same_distribution_of_outcomes(anywhere, method):
    def outcomes(seeds, **placement):
        options = {"method": method, "population": 20, "max_evals": 400, "recombination": 0.5}
        problem = de.problems.sphere
        return [
            de.minimize(
                problem, problem.bounds(6), vectorized=True, seed=seed, **options, **placement
            ).value
            for seed in seeds
        ]

    ours, reference = outcomes(range(60), **anywhere), outcomes(range(100, 160), backend="numpy")
    assert stats.mannwhitneyu(ours, reference).pvalue > 0.001
