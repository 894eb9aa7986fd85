"""The user's own arrays on a GPU: CuPy's and torch's. Neither library is imported here."""

import sys
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any

import numpy as np

from optidyno.devices.cuda import driver


def might_exist() -> bool:
    torch = sys.modules.get("torch")
    return "cupy" in sys.modules or bool(torch and torch.cuda.is_initialized())


def is_tensor(thing: object) -> bool:
    """A plain dense one, on any device."""
    torch: Any = sys.modules.get("torch")
    is_plain = torch is not None and type(thing) in (torch.Tensor, torch.nn.Parameter)
    return is_plain and thing.layout is torch.strided  # type: ignore[attr-defined]


def is_on_gpu(thing: Any) -> bool:
    if is_tensor(thing):
        return bool(thing.is_cuda)
    return type(thing) is getattr(sys.modules.get("cupy"), "ndarray", None)


def ordinal_of(array: Any) -> int:
    return int((array.device.index or 0) if is_tensor(array) else array.device.id)


def dtype_of(array: Any) -> np.dtype[Any]:
    """NumPy's name for it. Floats that NumPy lacks are given as float16."""
    name = str(array.dtype).removeprefix("torch.")
    return np.dtype("float16" if name.startswith(("bfloat", "float8")) else name)


def identity_of(array: Any) -> tuple[Any, ...]:
    """Equal for the same view of the same memory."""
    if not is_tensor(array):
        return array.data.ptr, array.shape, array.strides, array.dtype
    flags = array.is_conj(), array.is_neg()
    return array.data_ptr(), array.shape, array.stride(), array.dtype, flags


def current(array: Any) -> AbstractContextManager[Any]:
    """CuPy works only on its current device, where torch goes by its operands."""
    return nullcontext() if is_tensor(array) else sys.modules["cupy"].cuda.Device(array.device.id)


def beside(array: Any, values: Any, dtype: Any = None) -> Any:
    """A copy of NumPy's values, in this array's library and on its GPU."""
    values = np.ascontiguousarray(values, dtype)
    if is_tensor(array):
        return sys.modules["torch"].tensor(values, device=array.device)
    with current(array):
        return sys.modules["cupy"].asarray(values)


def rows_of(array: Any, rows: Any) -> Any:
    """`array[rows]`, for NumPy's array too."""
    with current(array) if is_on_gpu(array) else nullcontext():
        return array[rows]


def as_float64(array: Any) -> Any:
    with current(array):
        return array.detach().double() if is_tensor(array) else array.astype(float, copy=False)


def view_beside(array: Any, address: int, count: int, dtype: Any) -> Any:
    """Other memory on this array's GPU, as a vector of its library. It copies nothing."""
    dtype = np.dtype(dtype)
    if not is_tensor(array):
        cupy = sys.modules["cupy"]
        memory = cupy.cuda.UnownedMemory(address, count * dtype.itemsize, None, array.device.id)
        return cupy.ndarray((count,), dtype, cupy.cuda.MemoryPointer(memory, 0))
    fields = {"shape": (count,), "typestr": dtype.str, "data": (address, False), "version": 2}
    memory = SimpleNamespace(__cuda_array_interface__=fields)
    view = sys.modules["torch"].as_tensor(memory, device=array.device)
    assert view.data_ptr() == address
    return view


def copy_to(address: int, dtype: Any, array: Any, rows: int = 1, pitch: int = 0) -> None:
    """Writes the array in C order, as `dtype`, and waits. Any stream may have been filling it.

    With `rows`, its first axis has that many or one for all, and they go `pitch` entries apart.
    """
    shape = tuple(array.shape[1:] if pitch else array.shape)
    if not (size := int(np.prod(shape))):
        return
    driver.synchronise(ordinal_of(array))
    with current(array):
        if rows > 1:  # the last row has no gap after it
            most = view_beside(array, address, (rows - 1) * pitch, dtype).reshape(rows - 1, pitch)
            most[:, :size] = _plain(array[: rows - 1]).reshape(-1, size)
        address += (rows - 1) * pitch * np.dtype(dtype).itemsize
        last = view_beside(array, address, size, dtype).reshape(shape)
        last[...] = _plain(array[-1] if pitch else array)
    driver.synchronise(ordinal_of(array))


def _plain(array: Any) -> Any:
    return array.detach() if is_tensor(array) else array
