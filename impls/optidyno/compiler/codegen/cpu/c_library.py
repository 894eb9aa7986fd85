"""The functions of the C library that compiled code calls."""

import ctypes
import sys
from functools import cache

from llvmlite import binding

ONLY_DOUBLE = ("j0", "j1", "y0", "y1")
"""Windows and macOS have no float32 versions."""
_WITH_FLOAT = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "pow", "cbrt", "hypot"),
    *("erf", "erfc", "lgamma", "tgamma", "fmod", "fma", "floor", "ceil", "trunc", "rint"),
)


@cache
def bind() -> None:
    """Has LLVM link to the library that Python uses.

    On Windows it would take the last DLL loaded that has the name, which may be the old msvcrt,
    and would not find those whose names begin with an underscore there.
    """
    if sys.platform == "win32":
        library = ctypes.CDLL("ucrtbase")
        for name in (*ONLY_DOUBLE, *_WITH_FLOAT, *(f"{each}f" for each in _WITH_FLOAT)):
            function = getattr(library, name, None) or getattr(library, f"_{name}")
            binding.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
