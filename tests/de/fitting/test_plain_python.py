"""The search gives the same numbers in plain Python as in its kernel, whenever that takes over."""

import itertools
import math
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import de
from optidyno.de.fitting.backends.host import WARMUP, Searches
from optidyno.de.fitting.search import rounds
from tests.de.fitting.models import (
    DECAY,
    DECAY_BOUNDS,
    TIMES,
    WAVE_BOUNDS,
    decay,
    decays,
    noisy,
    wave,
    waves,
)


def peaks(x, a, b, c, d, e, f):
    return a * np.exp(-(((x - b) / c) ** 2)) + d * np.exp(-(((x - e) / f) ** 2))


def redundant(x, a, b, c):
    return a * b * x + np.sqrt(c - x)


def uncompiled(x, a, b):
    return a * np.array([float(str(math.tanh(b * each))) for each in x])


def fitted(opens_at, *args, **options):
    """The kernel takes over at that check. Also gives how many calls ran in Python."""
    checks, in_python, calls = itertools.count(), Searches._in_python, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(WARMUP, "is_open", False)
        patch.setattr(WARMUP, "lose", lambda seconds: None)
        patch.setattr(WARMUP, "is_due", lambda ahead=0: next(checks) >= opens_at)
        patch.setattr(Searches, "_in_python", lambda *n: calls.append(n) or in_python(*n))
        return de.fit(*args, **options)._answers, len(calls)


def assert_alike(*args, opens_at=math.inf, **options):
    (found, calls), (wanted, none) = (fitted(n, *args, **options) for n in (opens_at, 0))
    np.testing.assert_array_equal(found, wanted)
    assert calls > none == 0


CASES = {
    "wave": (wave, waves(1)[0][0], WAVE_BOUNDS, {}),
    "log scales": (decay, decays(), [(1e-3, 1e3, "log"), (1e-300, 1e300, "log"), (-2, 2)], {}),
    "no bounds": (decay, decays(), None, {"p0": [1, 0, 0]}),
    "one start": (decay, decays(), [(0, 2), (0, 5), 0.5], {"method": "lm", "p0": [1, 1, 0.5]}),
    "outliers": (decay, decays(), [(0, 10), (0, 5), (-2, 2)], {"loss": "cauchy"}),
    "two peaks": (
        peaks,
        noisy(peaks(TIMES, 2, 1, 0.2, 1, 3, 0.4)),
        [(0, 5), (0, 4), (0, 1)] * 2,
        {},
    ),
    "undetermined, and NaN in part": (redundant, decays(), [(-9, 9), (-9, 9), (0, 9)], {}),
    "never finite": (redundant, decays(), [(-9, 9), (-9, 9), (0, 1)], {}),
    "in Python": (uncompiled, decays(), [(0, 9), (-9, 9)], {}),
}


@pytest.mark.parametrize("name", CASES)
def test_one_fit(name):
    model, y, bounds, options = CASES[name]
    assert_alike(model, TIMES, y, bounds, seed=1, max_evals=400, **options)


@given(st.integers(0, 999), st.integers(2, 60), st.integers(-150, 150))
def test_the_kernel_may_take_over_at_any_evaluation(seed, opens_at, power):
    y, bounds = waves(1)[0][0] * 10.0**power, [(0, 10.0 ** (power + 1)), *WAVE_BOUNDS[1:]]
    options = {"seed": seed, "max_evals": 80, "callback": lambda _: None}
    assert_alike(wave, TIMES, y, bounds, opens_at=opens_at, **options)


@pytest.mark.parametrize("opens_at", [3, math.inf])
def test_many_fits(opens_at):
    assert_alike(wave, TIMES, waves(40)[0], WAVE_BOUNDS, seed=1, opens_at=opens_at)


@pytest.mark.parametrize("fits", [(), (3,)])
def test_python_takes_no_step_for_each_point(fits):
    x, lines, before = np.linspace(0, 4, 20_000), [], sys.gettrace()

    def trace(frame, event, _):
        if frame.f_globals is vars(rounds):
            lines.append(event)
            return trace
        return None

    y, options = noisy(decay(x, *DECAY), *fits), {"method": "lm", "p0": DECAY, "seed": 1}
    sys.settrace(trace)
    try:
        assert_alike(decay, x, y, DECAY_BOUNDS, **options)
    finally:
        sys.settrace(before)
    assert 0 < len(lines) < len(x) / 10


def test_a_named_backend_or_a_large_stack_opens_the_kernel_at_once(monkeypatch):
    monkeypatch.setattr(Searches, "_in_python", None)
    for y, backend in ((waves(1)[0][0], "numba"), (waves(1000)[0], "auto")):
        monkeypatch.setattr(WARMUP, "is_open", False)
        assert np.all(de.fit(wave, TIMES, y, WAVE_BOUNDS, backend=backend).evaluations > 0)
