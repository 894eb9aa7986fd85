import itertools
import math
import tracemalloc

import pytest

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.space import Space

GRID = {"a": [-3, 0, 1, 2, 4, 6, 9], "b": [1, 2, 3, 8], "c": [0.5, 2.0], "kind": ["rows", "tiles"]}


def allowed(space):
    return [space.config(point) for point in space.every_point()]


def by_python(text, grid=GRID):
    def holds(config):
        try:
            return eval(text, {**vars(math), "pow": pow, "math": math, **config})
        except (ZeroDivisionError, ValueError):
            return False

    configs = (dict(zip(grid, each, strict=True)) for each in itertools.product(*grid.values()))
    return list(filter(holds, configs))


@pytest.mark.parametrize(
    "text",
    [
        "2 <= a * b <= 16 and not a == b or kind == 'rows'",
        "b % a == 0 and b // a < 2**2",
        "a == 0 or b % a == 0",
        "a in [1, 2] or b not in (1, 8) and a in range(0, 7, 2)",
        "(a if kind in {'rows'} else b) > 2",
        "sum([a, b, c]) < 7 and all(x > 0 for x in (a, b)) and any([a > 1, b > 1])",
        "round(a / b) == 1 or round(float(a) / b, 1) == 0.3 or len(kind) == pow(a, 2)",
        "ceil(a / b) == math.floor(c) or log2(a) == int(math.sqrt(b))",
        "len(set([a, b, c])) == 3 and prod([a, b]) > gcd(a, b)",
        "a & (a - 1) == 0 and 1 << b > abs(min(a, -1)) * max(a, b)",
    ],
)
def test_an_expression_means_what_it_does_in_python(text):
    assert allowed(Space(GRID, text)) == by_python(text) != []


@pytest.mark.parametrize(
    "text",
    [
        "math.system(a)",
        "sum(range(10**12)) > a",
        "pow(9, 9**9) > a",
        "9**9**9 > a",
        "3999999**3999999 > a",
        "len('a' * 10**10) > a",
        "len('%9999999999d' % a) > 0",
        "len(f'{a:9999999999}') > 0",
        "[[a] * 10**5] * 10**5 == []",
        "len(prod([[a], 10**10])) > 0",
        "prod(range(1, 10**6)) > a",
        "len([sum(range(10**6)) for n in range(9999)]) > a",
        "sum([[a] * 999] * 999, []) == []",
        "len([[z for n in range(999)] for z in [[range(10**5)]]]) > a",
    ],
)
def test_what_is_not_simple_arithmetic_is_refused(text):
    with pytest.raises(InvalidInput, match="the restriction"):
        allowed(Space(GRID, text))


def test_large_numbers_and_long_lists_that_are_cheap_are_not_refused():
    text = "(b * 10**7) ** 0.5 > 5000 and len([a] * 999) > 9 and lcm(a, b, 6) < 30 < 2**2000"
    assert allowed(Space(GRID, text)) == by_python(text) != []


def test_a_long_list_is_not_held_for_every_row_at_once():
    tracemalloc.start()
    size = Space({"a": range(20), "b": range(20)}, "len('x' * (90_000 + a + b)) > 90_000").size
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == 399 and peak < 2**24


def test_a_space_may_carry_restrictions_of_its_own():
    class Restricted(dict):
        restrictions = ("a > 1",)

    assert allowed(Space(Restricted(GRID), "b > a")) == by_python("b > a > 1")
