"""Spaces, fronts and scales."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from optidyno.bayes.acquisition import boxes
from optidyno.bayes.model import scaling
from optidyno.bayes.study.parameters import Parameters

FINITE = st.floats(allow_nan=False, allow_infinity=False)


def ranges(values):
    return st.lists(values, min_size=2, max_size=2, unique=True).map(sorted)


DISTRIBUTIONS = st.one_of(
    ranges(FINITE).map(lambda ends: FloatDistribution(*ends)),
    ranges(st.floats(1e-300, 1e300)).map(lambda ends: FloatDistribution(*ends, log=True)),
    ranges(st.integers(-50, 50)).map(lambda k: FloatDistribution(k[0] / 10, k[1] / 10, step=0.1)),
    ranges(st.integers(-(2**50), 2**50)).map(lambda k: IntDistribution(3 * k[0], 3 * k[1], step=3)),
    ranges(st.integers(1, 2**62)).map(lambda ends: IntDistribution(*ends, log=True)),
    st.integers(2, 50).map(lambda count: CategoricalDistribution([None, *range(1, count)])),
)


@given(st.lists(DISTRIBUTIONS, min_size=1, max_size=6), st.integers(0, 99))
def test_every_point_decodes_to_allowed_values(distributions, seed):
    parameters = Parameters({str(place): each for place, each in enumerate(distributions)})
    space, random = parameters.space, np.random.default_rng(seed)
    ends = np.array([[0.0], [math.nextafter(1, 0)]]).repeat(space.dim, axis=1)
    points = space.spread(np.concatenate([ends, random.random((5, space.dim))]))
    if space.discrete.any():
        points = np.concatenate([points, *space.neighbours(points[:3], random)])
    for point in points:
        params = parameters.decode(point)
        for name, distribution in parameters.distributions.items():
            assert distribution._contains(distribution.to_internal_repr(params[name]))
        assert np.isfinite(parameters.encode([parameters.row(params, {})])).all()


def test_a_small_space_is_listed_whole_and_survives_the_round_trip():
    parameters = Parameters(
        {
            "a": IntDistribution(1, 6, log=True),
            "b": CategoricalDistribution(["x", None, 2.5]),
            "c": IntDistribution(-3, 5, step=4),
        }
    )
    expected = set(product(range(1, 7), ["x", None, 2.5], [-3, 1, 5]))
    points = parameters.space.listed(54)
    decoded = [parameters.decode(point) for point in points]
    assert len(decoded) == len(expected) and {tuple(n.values()) for n in decoded} == expected
    again = parameters.encode([parameters.row(each, {}) for each in decoded])
    np.testing.assert_array_equal(again, points)
    assert parameters.space.listed(53) is None


GRID_COSTS = st.tuples(st.integers(1, 12), st.integers(2, 4)).flatmap(
    lambda shape: arrays(np.float64, shape, elements=st.integers(0, 4), fill=st.nothing())
)


@given(GRID_COSTS)
def test_the_boxes_cover_what_the_front_leaves_exactly_once(costs):
    objectives = costs.shape[1]
    edges, lower, upper = boxes.beyond(costs[boxes.on_front(costs)], np.full(objectives, 5.0))
    axes = np.arange(objectives)
    low, high = np.where(lower < 0, -np.inf, edges[axes, lower]), edges[axes, upper]
    cells = np.array(list(product(np.arange(-0.5, 6), repeat=objectives)))[:, None]
    is_left = ~(costs <= cells).all(axis=2).any(axis=1) & (cells[:, 0] < 5).all(axis=1)
    np.testing.assert_array_equal(((low < cells) & (cells < high)).all(axis=2).sum(axis=1), is_left)


def test_a_large_front_is_found_and_its_boxes_are_capped():
    costs = np.random.default_rng(0).random((700, 7))
    is_beaten = ((costs[:, None] > costs).all(axis=2)).any(axis=1)
    np.testing.assert_array_equal(boxes.on_front(costs), ~is_beaten)
    assert 1000 < len(boxes.beyond(costs[~is_beaten], np.ones(7)).upper) <= boxes.MOST_BOXES


@pytest.mark.filterwarnings("error")
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=12))
def test_any_values_scale_to_modest_ones_in_the_same_order(values):
    values = np.sort(values)
    gaps = scaling.gaps_of(values)
    knee = scaling.likeliest_knee(gaps, lambda options: (options**2).sum(axis=0))
    standard, zero = scaling.standardised(values)
    for scaled in standard, scaling.warped(gaps, knee), scaling.warped(gaps, math.inf):
        assert np.abs(scaled).max() < 20 and (np.diff(scaled) >= 0).all()
    assert (standard[values <= 0] <= zero + 1e-9).all() and (
        standard[values > 0] >= zero - 1e-9
    ).all()
