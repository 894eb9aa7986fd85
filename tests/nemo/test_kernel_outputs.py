"""How a kernel's output is judged. None of this needs a GPU."""

import numpy as np
import pytest

from optidyno import nemo
from optidyno.nemo.objectives.kernel import _argument
from optidyno.nemo.objectives.kernel.timing import mismatch

RTOL, ATOL = 1e-5, 1e-8


@pytest.mark.parametrize(
    ("found", "expected"),
    [(1.001, 1.0), (np.nan, 1.0), (1.0, np.nan), (np.inf, 1e300), (10**9 + 1, 10**9), (1j, -1j)],
)
def test_one_wrong_element_is_named(found, expected):
    right = np.full((2, 3), expected)
    written = right.copy()
    written[1, 2] = found
    assert "1 of 6 elements are wrong; at [1, 2]" in mismatch(written, right, RTOL, ATOL)


def test_rounding_and_an_expected_nan_are_right():
    expected = np.array([1.0, 0.0, np.nan, np.inf])
    assert mismatch(expected * (1 + 1e-6) + 1e-9, expected, RTOL, ATOL) is None


@pytest.mark.parametrize("values", [[0.0, 1.5, np.nan, np.inf], [0, -1, 7, 255], [True, False] * 2])
def test_an_output_that_the_kernel_never_writes_is_wrong_everywhere(values):
    argument = _argument(0, nemo.Output(values))
    assert mismatch(argument.value, argument.expected, RTOL, ATOL).startswith("4 of 4")
