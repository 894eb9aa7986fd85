"""Parameters whose numbers fall, are NumPy's, or are mixed with words."""

import numpy as np
import pytest

from optidyno import InvalidInput, nemo
from optidyno.nemo.backends.surrogates.encoding import Encoding
from optidyno.nemo.spaces.space import Space


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tile", [{8, 16}, range(16, 0, -8), nemo.Ordered([64, 32, 16])])
def test_falling_numbers_are_searched(tile):
    def cost(config):
        return (config["a"] - 5) ** 2 + (config["b"] - 2) ** 2 + abs(config["tile"] - 16)

    space = {"tile": tile, "a": range(8), "b": range(8)}
    found = nemo.tune(cost, space, prefer="cost", noisy=False, max_evals=30, seed=1)
    assert found.solution == {"tile": 16, "a": 5, "b": 2}


@pytest.mark.parametrize("seed", range(10))
def test_a_falling_list_is_encoded_as_the_mirror_of_the_rising_one(seed):
    def along(values):
        places = np.arange(len(values), dtype=float)[:, None]
        return Encoding(Space({"x": nemo.Ordered(values)})).of(places)[0][0].columns

    random = np.random.default_rng(seed)
    values = sorted(random.choice(range(1, 200), random.integers(2, 12), replace=False).tolist())
    assert along(values[::-1]) == pytest.approx(-along(values)[::-1])


@pytest.mark.parametrize(("theirs", "ours"), [(3, "all"), (2**70, 4)])
def test_a_prior_may_have_a_number_that_the_list_lacks(theirs, ours):
    def cost(config):
        return config["a"] + (config["threads"] != 2)

    options = {"prefer": "cost", "noisy": False, "seed": 1}
    prior = nemo.tune(cost, {"threads": [1, 2, theirs], "a": range(3)}, **options)
    space = {"threads": nemo.Ordered([1, 2, ours]), "a": range(3)}
    found = nemo.tune(cost, space, prior=prior, max_evals=2, **options)
    assert found.solution == {"threads": 2, "a": 0}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_narrow_floats_are_numbers_unless_infinite(kind):
    assert Space({"x": [kind(2), kind(0.5)]}).config((0,)) == {"x": 0.5}
    with pytest.raises(InvalidInput, match="must be finite"):
        Space({"x": (kind(0), kind("inf"))})
