import numpy as np
from scipy import stats

from optidyno.core import rng


def test_is_splitmix64():
    words = rng.draw(1234567, np.arange(3)).view(np.uint64)
    assert words.tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_sub_streams_are_uniform_and_unrelated():
    keys = rng.draw(rng.root_key(0), np.arange(20_000))
    shares = rng.uniform(rng.draw(keys[:, None], np.arange(4)))
    assert stats.kstest(shares.ravel(), "uniform").pvalue > 0.01
    neighbours = np.column_stack([shares[1:], shares[:-1]])
    assert np.abs(np.corrcoef(neighbours.T) - np.eye(8)).max() < 0.03
