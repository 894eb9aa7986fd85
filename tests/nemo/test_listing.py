import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.nemo_spaces import GEMM, GEMM_CONDITIONS
from optidyno import nemo
from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.space import Space, points_of

SMALL = {"a": range(-2, 5), "b": [0, 1, 3, 2**62], "c": [0.5, 2.0], "d": (1, 6, "log")}


def joined(*forms):
    def extend(inner):
        return st.builds(str.format, st.sampled_from(forms), inner, inner, inner)

    return extend


NUMBERS = st.recursive(
    st.sampled_from([*SMALL, "2", "3"]),
    joined(
        "({} + {})",
        "({} * {})",
        "({} - {})",
        "({} % {})",
        "({} / {})",
        "min({}, {})",
        "({} or {})",
        "({} if {} else {})",
    ),
    max_leaves=6,
)
CONDITIONS = st.recursive(
    joined("{} < {}", "{} == {}", "{} <= {} <= {}", "{} not in [{}, {}]", "log2({}) > 1")(NUMBERS),
    joined("({} and {})", "({} or {})", "(not {})"),
    max_leaves=3,
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(CONDITIONS, min_size=1, max_size=3))
def test_every_way_of_checking_agrees_with_python(texts):
    whole, space = Space(SMALL), Space(SMALL, texts)
    codes = [compile(text, "", "eval") for text in texts]

    def holds(point):
        try:
            return all(eval(code, {"log2": math.log2}, whole.config(point)) for code in codes)
        except (ZeroDivisionError, ValueError):
            return False

    points = list(points_of(whole.listed))
    right = list(map(holds, points))
    assert space.allowed(whole.listed).tolist() == list(map(space.allows, points)) == right
    assert list(space.every_point()) == list(itertools.compress(points, right))


def test_a_large_space_is_listed():
    space = Space(GEMM, GEMM_CONDITIONS)
    assert (space.combinations, space.size, space.is_size_exact) == (663_552, 116_928, True)
    assert space.allowed(space.listed).all()


def test_a_tiny_share_of_a_huge_space_is_searched_exhaustively():
    space = {f"p{n}": range(1, 41) for n in range(9)}
    rules = [f"p{n + 1} == p{n} + 4" for n in range(8)]
    found = nemo.tune(lambda config: -config["p0"], space, prefer="x", restrictions=rules)
    assert (found.backend, found.evaluations, found.solution["p8"]) == ("exhaustive", 8, 40)


def test_a_restriction_may_guard_a_later_one():
    space = {"limit": [None, 2, 3], "x": range(200), "y": range(200)}
    rules = ["limit is not None or x + y < 0", "limit > 2", "x < limit and y < limit"]
    assert Space(space, rules).size == 9
    with pytest.raises(InvalidInput, match="'limit > 2' failed"):
        Space(space, rules[1:]).size  # noqa: B018


def test_too_many_allowed_points_are_not_listed():
    space = Space({f"p{n}": range(10) for n in range(7)}, "p0 < p1")
    assert space.listed is None and not space.is_size_exact
    places = space.draw(100, np.random.default_rng(0))
    assert (space.allowed(places) == (places[:, 0] < places[:, 1])).all()
