"""A checksum of a large array of CuPy's or torch's, computed on its GPU."""

import math
import sys
from contextlib import nullcontext
from typing import Any

from optidyno.core import rng

_FEWEST, _AT_ONCE = 4096, 2**22  # entries


def is_large_on_gpu(value: Any) -> bool:
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    is_on_gpu = (torch and isinstance(value, torch.Tensor) and value.is_cuda) or (
        cupy and isinstance(value, cupy.ndarray)
    )
    return bool(is_on_gpu) and math.prod(value.shape) >= _FEWEST


def checksum(array: Any) -> bytes:
    """The same for equal values in either library, whatever their type and strides."""
    is_tensor, total = hasattr(array, "is_cuda"), 0
    library = sys.modules["torch" if is_tensor else "cupy"]
    with nullcontext() if is_tensor else library.cuda.Device(array.device.id):
        flat = (array.detach() if is_tensor else array).reshape(-1)
        for first in range(0, len(flat), _AT_ONCE):
            chunk = flat[first : first + _AT_ONCE]
            where = {"device": array.device} if is_tensor else {}
            places = library.arange(first, first + len(chunk), **where)
            for key, words in enumerate(_words(chunk, library)):
                total += int(rng.draw(0, rng.draw(key, places) ^ words).sum())
    return repr((tuple(array.shape), total % 2**64)).encode()


def _words(chunk: Any, library: Any) -> list[Any]:
    """Vectors of int64 that hold all its bits."""

    def cast(values: Any, dtype: Any) -> Any:
        return values.to(dtype) if hasattr(values, "is_cuda") else values.astype(dtype)

    is_complex = "complex" in str(chunk.dtype)
    parts = (chunk.real, chunk.imag) if is_complex else (chunk,)
    words = [(cast(each, library.float64) + 0.0).view(library.int64) for each in parts]
    if "int64" in str(chunk.dtype):  # a float rounds the largest
        whole = cast(chunk, library.int64)
        words[0] = words[0] ^ ((whole & 0xFFF) * (abs(cast(chunk, library.float64)) >= 2.0**53))
    return words
