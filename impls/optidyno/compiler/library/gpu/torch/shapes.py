"""Making, reshaping and converting tensors."""

from typing import Any

import numpy as np
import torch

from optidyno.compiler.library.gpu.torch.tensor import METHODS, Tensor, array_of, numpy_dtype
from optidyno.compiler.library.registry import as_staged, precomputed, refuse


def _grouped(sizes: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(sizes[0]) if len(sizes) == 1 and isinstance(sizes[0], (tuple, list)) else sizes


def _perhaps_copied(array: Any) -> Tensor:
    """Read-only, since it depends on the device or the strides whether torch copies."""
    return Tensor(np.broadcast_to(array, array.shape))


@precomputed
def _dtype_among(*options: Any) -> Any:
    if not all(isinstance(each, torch.dtype | torch.device | str | None) for each in options):
        refuse("converts a tensor other than by its dtype and device")
    return next((each for each in options if isinstance(each, torch.dtype)), None)


def to(tensor: Any, *args: Any, dtype: Any = None, device: Any = None) -> Tensor:
    array = array_of(tensor)
    if len(args) == 1 and isinstance(args[0], Tensor):
        args = (args[0].dtype,)
    dtype = _dtype_among(*args, dtype, device)
    if dtype is None or numpy_dtype(dtype) == array.dtype:
        return _perhaps_copied(array)
    return Tensor(array.astype(numpy_dtype(dtype)))


def _cast(dtype: Any) -> Any:
    return lambda tensor: to(tensor, dtype)


def _plain(data: Any) -> Any:
    data = as_staged(data)
    if isinstance(data, Tensor):
        return data.array
    return [_plain(each) for each in data] if isinstance(data, (list, tuple)) else data


def _has_python_floats_only(data: Any) -> bool:
    if isinstance(data, (list, tuple)):
        return all(_has_python_floats_only(each) for each in data)
    return not isinstance(data, (np.ndarray, np.generic)) or data.dtype != np.float64


def tensor_(data: Any, *, dtype: Any = None, device: Any = None) -> Tensor:
    array = np.array(plain := _plain(data))
    if dtype is None and not isinstance(plain, np.ndarray):
        is_single = array.dtype.kind == "f" and _has_python_floats_only(plain)
        if not (is_single or array.dtype in (np.float64, np.int64)):
            refuse("makes a tensor of a list of mixed types, with no dtype")
        return Tensor(array.astype(numpy_dtype(None)) if is_single else array)
    return Tensor(array if dtype is None else array.astype(numpy_dtype(dtype)))


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Tensor:
    if isinstance(data, (Tensor, np.ndarray)):
        return to(data if isinstance(data, Tensor) else Tensor(data), dtype)
    return tensor_(data, dtype=dtype)


def from_numpy(array: Any) -> Tensor:
    if isinstance(array, Tensor):
        refuse("calls from_numpy on a tensor")
    return Tensor(array)


def _filled(function: Any) -> Any:
    def make(*sizes: Any, dtype: Any = None, device: Any = None) -> Tensor:
        return Tensor(function(_grouped(sizes), numpy_dtype(dtype)))

    return make


def _filled_like(function: Any) -> Any:
    def make(tensor: Any, *, dtype: Any = None, device: Any = None) -> Tensor:
        return Tensor(function(array_of(tensor), None if dtype is None else numpy_dtype(dtype)))

    return make


def _joining(function: Any) -> Any:
    def join(tensors: Any, dim: int = 0) -> Tensor:
        arrays = [array_of(each) for each in tensors]
        if any(each.dtype != arrays[0].dtype for each in arrays):
            refuse("joins tensors of different types")
        return Tensor(function(arrays, dim))

    return join


def squeeze(tensor: Any, dim: int | None = None) -> Tensor:
    array = array_of(tensor)
    return Tensor(np.squeeze(array, dim) if dim is None or array.shape[dim] == 1 else array)


def _reshape(tensor: Any, *sizes: Any) -> Tensor:
    if not all(isinstance(each, int) for each in _grouped(sizes)):
        refuse("reshapes a tensor by something other than integers")
    return Tensor(array_of(tensor).reshape(_grouped(sizes)))


METHODS |= {
    **dict.fromkeys(("cpu", "cuda", "contiguous"), lambda tensor: _perhaps_copied(tensor.array)),
    **{name: _cast(getattr(torch, name)) for name in ("float", "double", "int", "long", "bool")},
    **dict.fromkeys(("reshape", "view"), _reshape),
    **{each.__name__: each for each in (to, as_tensor, from_numpy, squeeze)},
    "asarray": as_tensor,
    "tensor": tensor_,
    "zeros": _filled(np.zeros),
    "empty": _filled(np.zeros),
    "ones": _filled(np.ones),
    "zeros_like": _filled_like(np.zeros_like),
    "ones_like": _filled_like(np.ones_like),
    "stack": _joining(np.stack),
    "cat": _joining(np.concatenate),
    "type_as": lambda tensor, other: to(tensor, other.dtype),
    "flip": lambda tensor, dims: Tensor(np.flip(array_of(tensor), _grouped((dims,))).copy()),
    "roll": lambda tensor, shifts, dims=None: Tensor(np.roll(array_of(tensor), shifts, dims)),
    "detach": lambda tensor: Tensor(tensor.array),
    "clone": lambda tensor: Tensor(array_of(tensor).copy()),
    "numpy": lambda tensor: tensor.array,
    "item": lambda tensor: tensor.array.item(),
    "tolist": lambda tensor: tensor.array.tolist(),
    "size": lambda tensor, dim=None: tensor.shape if dim is None else tensor.shape[dim],
    "dim": lambda tensor: tensor.ndim,
    "numel": lambda tensor: array_of(tensor).size,
    "flatten": lambda tensor: _reshape(tensor, -1),
    "unsqueeze": lambda tensor, dim: Tensor(np.expand_dims(array_of(tensor), dim)),
    "t": lambda tensor: tensor.T,
    "transpose": lambda tensor, a, b: Tensor(np.swapaxes(array_of(tensor), a, b)),
    "permute": lambda tensor, *dims: Tensor(np.transpose(array_of(tensor), _grouped(dims))),
    "diff": lambda tensor, n=1, dim=-1: Tensor(np.diff(array_of(tensor), n, dim)),
}
