"""Host memory for compiled code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE = 64


def aligned_zeros(size: int, dtype: Any) -> NDArray[Any]:
    """Starts on a cache line, so that no vector load straddles two."""
    length = size * np.dtype(dtype).itemsize
    raw = np.zeros(length + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return np.asarray(raw[start : start + length].view(dtype))
