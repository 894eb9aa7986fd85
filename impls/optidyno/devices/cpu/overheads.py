"""Spares Numba's compiler two of CPython's overheads, which take about a quarter of its time."""

import gc
from collections.abc import Callable
from typing import Any


def _call(function: Callable[[Any], Any], argument: Any) -> Any:
    return function(argument)


# Frames are kept in small chunks, and one is mapped and unmapped whenever the calls cross its edge.
# A frame of this size gets a chunk twice as large, which has room for all the calls below it.
_call.__code__ = _call.__code__.replace(co_stacksize=2**16)


def call_lean(function: Callable[[Any], Any], argument: Any) -> Any:
    """The collector is paused, since it would go over the IR again and again."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return _call(function, argument)
    finally:
        if was_collecting:
            if not gc.get_freeze_count():  # makes the new objects old, without going over them
                gc.freeze()
                gc.unfreeze()
            gc.enable()
