"""Tells the errors of `math` and `cmath`, which make a cost NaN, from those that end a run."""

import dis
import math
from collections.abc import Callable
from typing import Any

_TO_3_13 = ("math domain error", "math range error")
_FROM_3_14 = (
    "expected a nonnegative input",
    "expected a positive input",
    "expected a finite input",
    "expected a number in range from -1 up to 1",
    "expected a number between -1 and 1",
    "expected a noninteger or positive integer",
    "expected argument value ",
)


def is_math_error(error: BaseException) -> bool:
    """A function was outside its domain, or overflowed."""
    if not isinstance(error, ValueError | OverflowError):
        return False
    return str(error) in _TO_3_13 or (str(error).startswith(_FROM_3_14) and not _is_own(error))


def or_nan(function: Callable[[Any], Any], x: Any) -> Any:
    try:
        return function(x)
    except (ValueError, OverflowError) as error:
        if is_math_error(error):
            return math.nan
        raise


def _is_own(error: BaseException) -> bool:
    """Whether a `raise` statement made it, since the newer messages could be anyone's."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    return bool(
        trace and dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
    )
