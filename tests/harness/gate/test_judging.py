"""The statistics, on simulated samples."""

import math
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from optidyno.core.errors import InvalidInput
from optidyno.harness.gate import keywords
from optidyno.harness.gate.statistics import intervals
from optidyno.harness.gate.statistics.evidence import Evidence
from optidyno.harness.gate.statistics.rules import Quantity, Rule
from optidyno.harness.gate.statistics.sequential import SequentialTest

TIME = Rule.of("seconds", {}, 0.05)


def simulate(factor, chance, spread=0.02, odd_processes=0.1):
    """Most processes differ a little, and some by anything from 0.78 to 1.47 times."""
    test = SequentialTest(TIME, cases=10)
    for _ in range(40):
        is_odd = chance.random() < odd_processes
        luck = chance.uniform(0.78, 1.47) if is_odd else chance.lognormvariate(0, spread)
        test.add([[1.0]] * 4, [[factor * luck]] * 4)
        if settled := test.verdict():
            return settled[0]
    return "inconclusive"


@pytest.mark.parametrize(
    ("factor", "runs", "verdict", "least", "most"),
    [
        (1.0, 1000, "regression", 0, 0),
        (1.0, 300, "pass", 297, 300),
        (1.03, 300, "regression", 0, 3),
        (1.05, 300, "inconclusive", 0, 3),
        (1.07, 300, "regression", 291, 300),
        (1.1, 300, "regression", 291, 300),
        (1.25, 300, "regression", 300, 300),
    ],
)
def test_error_rates(factor, runs, verdict, least, most):
    chance = random.Random(1)
    assert least <= Counter(simulate(factor, chance) for _ in range(runs))[verdict] <= most


def test_a_regression_must_show_in_the_rerun_too():
    test = SequentialTest(TIME, cases=1)
    for head in (1.5, 1.5, 1.5, 1.0, 1.0):
        test.add([[1.0]], [[head]])
        assert test.verdict() is None
    assert "rerun" in test.why_unsettled()
    test.add([[1.0]], [[1.0]])
    assert test.verdict()[0] == "pass"


def settle(test, heads):
    for head in heads:
        test.add([[1.0]], [[head]])
        if settled := test.verdict():
            return settled[0]
    return None


@pytest.mark.parametrize(
    ("factor", "verdict", "is_worse"),
    [(1.0, "pass", False), (1.03, "pass", True), (1.045, "pass", True), (1.06, "regression", True)],
)
def test_a_change_near_the_threshold_gets_a_verdict(factor, verdict, is_worse):
    test = SequentialTest(TIME, cases=10)
    heads = [factor + error for error in (0.008, -0.008, 0.0) * 6]
    assert (settle(test, heads), test.is_worse) == (verdict, is_worse)


@pytest.mark.parametrize("spread", [0.005, 0.03])
def test_the_size_that_a_run_could_have_caught_seldom_passes(spread):
    chance, passes = random.Random(2), 0
    for _ in range(100):
        same, worse = SequentialTest(TIME, cases=10), SequentialTest(TIME, cases=10)
        settle(same, (chance.lognormvariate(0, spread) for _ in range(60)))
        assert TIME.limit < same.detectable < TIME.limit + 6 * spread
        heads = (chance.lognormvariate(same.detectable, spread) for _ in range(60))
        passes += settle(worse, heads) == "pass"
    assert passes <= 10


@pytest.mark.parametrize("higher_is_better", [False, True])
@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        (0.5, "regression"),
        (0.94, "regression"),
        (0.95, "pass"),
        (1.05, "pass"),
        (1.06, "regression"),
    ],
)
def test_a_value_held_from_both_sides(head, verdict, higher_is_better):
    rule = Rule.of("rows", {"two_sided": True, "higher_is_better": higher_is_better}, 0.05)
    test = SequentialTest(rule, cases=1)
    assert settle(test, [head] * 6) == verdict
    assert test.rule.ratio(test.estimate) == pytest.approx(head)


def weigh(unit, call):
    """`call` gives one side's value and the share of it that was waiting."""
    evidence, chance = Evidence(Rule.of(unit, {}, 0.05), cases=10), random.Random(3)
    for _ in range(12):
        sides = [call(is_head, chance) for is_head in (False, True)]
        evidence.add([[[value]] for value, _ in sides], [[waited] for _, waited in sides])
        if found := evidence.verdict():
            return found[1][0]
    return "inconclusive"


@pytest.mark.parametrize(("unit", "power"), [("seconds/row", 1), ("rows/s", -1)])
@pytest.mark.parametrize(("factor", "verdict"), [(1, "pass"), (1.08, "regression")])
def test_waits_come_off_a_time_and_a_throughput(unit, power, factor, verdict):
    def call(is_head, chance):
        waited = chance.uniform(0, 0.7)
        return (factor**is_head / (1 - waited)) ** power, waited

    assert weigh(unit, call) == verdict


def test_a_wrong_discount_neither_hides_a_regression_nor_makes_one():
    def queues_behind_itself(is_head, chance):
        return 1.5**is_head * chance.lognormvariate(0, 0.005), 0.5 * is_head

    def reads_a_cpu_clock(is_head, chance):
        return chance.lognormvariate(0, 0.005), 0.5 * (not is_head)

    assert weigh("seconds", queues_behind_itself) == "regression"
    assert weigh("seconds", reads_a_cpu_clock) == "pass"


def test_more_cases_need_a_wider_interval():
    one, many = (
        intervals.over_restarts([0.1, 0.2, 0.15, 0.12], cases, is_rerun=False, trim=True)
        for cases in (1, 100)
    )
    assert (many.low < one.low, many.high) == (True, one.high)


@given(st.lists(st.integers(-999, 999), min_size=3, max_size=30, unique=True))
def test_untrimmed_intervals_are_students(values):
    interval = intervals.over_seeds(values, 1)
    bounds = stats.ttest_1samp(values, 0).confidence_interval
    expected = bounds(0.98).low, bounds(0.95).high
    assert (interval.low, interval.high) == pytest.approx(expected, abs=1e-6)


FINITE = st.floats(allow_nan=False, allow_infinity=False)


@given(FINITE, FINITE, st.sampled_from(["seconds", "items/s", "error"]))
def test_any_two_numbers_compare_the_right_way_round(base, head, unit):
    rule = Rule.of(unit, {}, 0.05)
    worsening = rule.worsening(base, head)
    assert worsening == -rule.worsening(head, base)
    assert math.isfinite(rule.ratio(worsening))
    if worsening:
        assert (worsening > 0) == ((head < base) if unit == "items/s" else (head > base))


@pytest.mark.parametrize(
    ("unit", "quantity", "higher_is_better"),
    [
        ("seconds/evaluation", Quantity.COST, False),
        ("GPU joules/evaluation", Quantity.COST, False),
        ("µs", Quantity.COST, False),
        ("MB/s", Quantity.COST, True),
        ("Requests per second", Quantity.COST, True),
        ("bytes/sample", Quantity.MEMORY, False),
        ("MiB", Quantity.MEMORY, False),
        ("error(s)", Quantity.ACCURACY, False),
        ("unit", Quantity.ACCURACY, False),
    ],
)
def test_units(unit, quantity, higher_is_better):
    rule = Rule.of(unit, {}, 0.05)
    assert (rule.quantity, rule.higher_is_better) == (quantity, higher_is_better)


EXPRESSIONS = st.recursive(
    st.sampled_from(["sort", "SORT", "hash", "time_sort[10-a]", "suite.time", "1000", "True"]),
    lambda inner: st.one_of(
        st.builds("not {}".format, inner),
        st.builds("({})".format, inner),
        st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner),
    ),
    max_leaves=6,
)


@given(EXPRESSIONS)
def test_keywords_select_as_pytest_does(expression):
    from _pytest.mark.expression import Expression

    name = "Suite.time_sort[10-a]"
    expected = Expression.compile(expression).evaluate(lambda word: word.lower() in name.lower())
    assert keywords.matcher(expression)(name) == expected


@pytest.mark.parametrize("expression", ["a b", "a and", "(a", "()", "a(b)", "(" * 999, "a" * 10**5])
def test_bad_keywords(expression):
    with pytest.raises(InvalidInput, match="-k"):
        keywords.matcher(expression)
