import datetime
import itertools
import logging
import subprocess
import sys
import time
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.interpolate import CubicSpline

from optidyno.core.run.fingerprint import fingerprint


@dataclass
class Sample:
    size: int


class Model:
    def __init__(self, weight, name="model"):
        self.weights, self.name, self.itself = [[weight, 2]], name, self

    def predict(self):
        return self.weights


MAKERS = [
    int,
    str,
    complex,
    np.float32,
    Sample,
    Model,
    lambda n: Model(n).predict,
    lambda n: 2**60 + n,
    lambda n: [2**60 + n],
    lambda n: np.array([2**60 + n]),
    lambda n: np.array([n > 1]),
    lambda n: np.array([str(n)]),
    lambda n: np.array([n, None]),
    lambda n: np.array([(n, 0.5)], "i4, f8"),
    lambda n: np.array([n], "datetime64[s]"),
    lambda n: np.zeros((n, 2 // n)),
    lambda n: np.ma.masked_equal([1, 2], n),
    lambda n: Fraction(n, 3),
    lambda n: Path(f"{n}.csv"),
    lambda n: range(n),
    lambda n: {"a": [{"b": {n, "c"}}]},
    lambda n: {n: 0},
    lambda n: [[0] * n, [0] * (3 - n)],
    lambda n: SimpleNamespace(size=n),
    lambda n: partial(max, n),
    lambda n: datetime.date(2020, 1, n),
    lambda n: datetime.timedelta(n),
    lambda n: sparse.csr_array([[0, n]]),
    lambda n: CubicSpline([0, 1, 2], [0, n, 0]),
    lambda n: pd.Series([1, 2], index=[n, 3 - n]),
    lambda n: pd.DataFrame({"x": [0.5], "label": [str(n)]}),
    lambda n: pd.DataFrame([[n, 0]], columns=["x", "x"]),
    lambda n: pd.Series([n, None], dtype="Int64"),
    lambda n: pd.Series(pd.to_datetime([n], utc=True)),
    lambda n: pd.Categorical([str(n)]),
]


@pytest.mark.parametrize("make", MAKERS)
def test_it_follows_the_data(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


@given(st.lists(st.integers(-99, 99), min_size=1))
def test_it_does_not_depend_on_what_holds_the_numbers(values):
    holders = tuple, np.array, np.float32, pd.Series
    assert {fingerprint(each(values)) for each in holders} == {fingerprint(values)}


def test_names_and_handles_do_not_count(tmp_path):
    assert fingerprint(Model(1, time.ctime())) == fingerprint(Model(1))
    with (tmp_path / "log").open("w") as stream:
        before = fingerprint([stream, logging.getLogger("a"), np, Model])
        print(logging.getLogger("b"), file=stream)
        assert fingerprint([stream, logging.getLogger("a"), np, Model]) == before


def test_it_is_the_same_in_another_process():
    data = "[{'b', 'a', 'c'}, {'x': object(), 'y': [1.5]}, len]"
    script = f"from optidyno.core.run.fingerprint import fingerprint; print(fingerprint({data}))"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == fingerprint(eval(data))


def test_a_long_ring_of_data_is_followed_to_its_end():
    def ring(last):
        nodes = [Sample(None) for _ in range(5000)]
        for node, other in itertools.pairwise([*nodes, nodes[0]]):
            node.size = [other, other, last if node is nodes[-1] else 0]
        return nodes[0]

    assert fingerprint(ring(1)) == fingerprint(ring(1)) != fingerprint(ring(2))
