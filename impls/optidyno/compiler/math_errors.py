"""The errors in Python's arithmetic that compiled code turns into NaN or infinity."""

from optidyno.core.math_errors import is_math_error as is_math_error
from optidyno.core.math_errors import or_nan as or_nan


def is_float_error(error: BaseException) -> bool:
    """Python's floats raised it, where NumPy's would have given NaN or infinity."""
    return isinstance(error, OverflowError | ZeroDivisionError)
