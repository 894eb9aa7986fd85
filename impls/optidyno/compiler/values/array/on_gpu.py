"""An array that is on a GPU, as a table whose values staging never sees."""

import math
from typing import Any

import numpy as np

from optidyno.compiler.ir import Table
from optidyno.compiler.refusal import Unsupported
from optidyno.compiler.values.array import elements
from optidyno.compiler.values.array.arrays import Array, Storage
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.scalar import entries, scalars
from optidyno.devices.cuda import arrays as gpu_arrays


def is_foreign(thing: object) -> bool:
    """Whether it is CuPy's array or a tensor, in an objective that has data on a GPU."""
    if builder().gpu_example is None:
        return False
    return gpu_arrays.is_tensor(thing) or gpu_arrays.is_on_gpu(thing)


def _table_of(array: Any) -> Table:
    kind = gpu_arrays.dtype_of(array).kind
    size = math.prod(array.shape) * (1 + (kind == "c"))
    blank = np.zeros((), np.float64 if kind in "fc" else np.int64)
    return Table(np.broadcast_to(blank, size), source=array)


def staged(array: Any) -> Array:
    """Of a foreign array. One that is a single number, or on the host, is known."""
    state, dtype = builder(), entries.supported(gpu_arrays.dtype_of(array))
    top, key = state.scopes[0], (staged, gpu_arrays.identity_of(array))
    if key not in top.known:
        with state.back_in(top):
            storage = Storage(_content(array, dtype), is_outside=True)
        found = Array(storage, storage.shape, is_packed=array.ndim < 2)
        found.serial = storage.serial = -1
        top.known[key] = found, array  # kept alive, so that its address is not used again
    known: Array = top.known[key][0]
    return known


def _content(array: Any, dtype: np.dtype[Any]) -> Any:
    shape = tuple(array.shape)
    if not (shape and math.prod(shape) and gpu_arrays.is_on_gpu(array)):
        return np.array(array.tolist(), dtype).reshape(shape)
    if gpu_arrays.ordinal_of(array) != gpu_arrays.ordinal_of(builder().gpu_example):
        raise Unsupported("reads data on more than one GPU")
    within: tuple[float, float] = -math.inf, math.inf
    if dtype.kind in "biu":  # their range spares checks, where they are indices or counts
        is_plain = dtype.kind != "u" or dtype.itemsize == 1 or not gpu_arrays.is_tensor(array)
        whole = array if is_plain else array.long()  # torch has no minimum of the others
        ends = int(whole.min()), int(whole.max())
        within = ends if max(-ends[0], ends[1]) <= scalars.EXACT_INTEGERS else within
    if len(shape) != 2 or shape[0] <= shape[1]:
        return elements.from_table(_table_of(array), shape, dtype, within)
    # Threads will share out its rows, so neighbours read neighbours if it is stored by columns.
    columns = elements.from_table(_table_of(array.T), shape[::-1], dtype, within)
    return columns.view(shape, lambda index: index[::-1])
