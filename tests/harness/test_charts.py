"""Where the charts put their data. tests/pages checks in a browser that no text is cut off."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno.core.plots import BLUE, ORANGE
from optidyno.harness import units
from optidyno.harness.report import charts
from optidyno.harness.report.charts import Axis, Mark, Ring, scales

OURS, PEER = Mark("ours"), Mark("peer", True)
VALUES = st.lists(
    st.sampled_from([0.0, 1.0, 1 + 2**-52, -3.0, 1e-200, 1e200]) | st.floats(1e-9, 1e9),
    min_size=1,
    max_size=6,
)


def centres(chart, colour):
    """Of the markers of that colour, with a legend's last."""
    paths = ElementTree.fromstring(chart).findall(f"path[@fill='{colour}']")
    found = re.findall(r"M(\S+) (\S+?)m", "".join(each.get("d") for each in paths))
    return [(float(x), float(y)) for x, y in found]


def label(chart, text):
    """Its middle."""
    (found,) = (each for each in ElementTree.fromstring(chart).iter("text") if each.text == text)
    return pytest.approx(float(found.get("x")), abs=0.1), pytest.approx(
        float(found.get("y")) - 3.15, abs=0.1
    )


def test_bars_start_from_zero_and_are_in_proportion():
    chart = charts.bars({OURS: 4, PEER: 1, Mark("debt"): -2}, units.plain)
    boxes = ElementTree.fromstring(chart).findall("rect")
    (zero, four), (start, one), (left, two) = (
        [float(n.get(a)) for a in ("x", "width")] for n in boxes
    )
    assert [four, two, start, left + two] == pytest.approx([4 * one, 2 * one, zero, zero], abs=0.05)
    assert [each.get("fill") for each in boxes] == [BLUE, ORANGE, BLUE]


def test_a_dot_lies_over_its_value_and_beside_its_name():
    chart = charts.dots(
        {"first": {OURS: 1}, "second": {OURS: 100}, "third": {OURS: 10}}, units.plain
    )
    named = zip(("1", "100", "10"), ("first", "second", "third"), strict=True)
    assert centres(chart, BLUE)[:-1] == [(label(chart, x)[0], label(chart, y)[1]) for x, y in named]


def test_a_strip_has_every_run_and_their_median():
    chart = charts.strips({PEER: [0, 60, 20]}, units.plain)
    assert [x for x, _ in centres(chart, ORANGE)] == [label(chart, n)[0] for n in ("0", "60", "20")]
    median = ElementTree.fromstring(chart).findall("path")[-1].get("d")
    assert float(median[1:].split()[0]) == label(chart, "20")[0]


def test_a_plot_rises_with_its_values_and_rings_the_change():
    across, up = Axis("", str, {0: "a", 1: "b", 2: "c"}, is_log=False), Axis("", units.times)
    line, ring = [(0, 1), (1, 100), (2, 10)], Ring(1, 100, "here", True)
    chart = charts.plot({OURS: line}, across, up, rings=[ring], levels={"theirs": (1, 10)})
    spots = centres(chart, BLUE)[:-1]
    named = zip("abc", ("1×", "100×", "10×"), strict=True)
    assert spots == [(label(chart, x)[0], label(chart, y)[1]) for x, y in named]
    assert spots[1][1] < spots[2][1] < spots[0][1] and centres(chart, "none") == [spots[1]]
    band = ElementTree.fromstring(chart).find("rect")
    assert float(band.get("y")) == pytest.approx(spots[2][1], abs=0.6)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(VALUES, st.booleans())
def test_an_axis_holds_any_values_and_has_a_tick(values, is_log):
    scale = scales.fitting(values, units.plain, is_log)
    place = scale.between(0, 1)
    assert scale.ticks and len(set(scale.ticks.values())) == len(scale.ticks) <= 10
    assert all(0 <= round(place(each), 9) <= 1 for each in (*values, *scale.ticks))
    assert sorted(values, key=lambda each: (place(each), each)) == sorted(values)
