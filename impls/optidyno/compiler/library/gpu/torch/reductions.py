"""torch's sums, extremes and products. Floats are summed in float64, whatever their type."""

from typing import Any, NamedTuple

import numpy as np

from optidyno.compiler.library.gpu.torch.tensor import METHODS, Tensor, array_of, promoted
from optidyno.compiler.library.registry import refuse


class Extreme(NamedTuple):
    values: Tensor
    indices: Tensor


def _axes(dim: Any) -> Any:
    if isinstance(dim, (list, tuple)):
        return tuple(dim) if len(dim) else None
    return dim


def _floats(tensor: Any) -> Any:
    """Those that torch will not convert for itself."""
    if (array := array_of(tensor)).dtype.kind != "f":
        refuse("gives torch integers where it needs floats")
    return array


def _wide(array: Any) -> Any:
    return np.asarray(array, np.float64 if array.dtype.kind == "f" else np.int64)


def _like(array: Any, result: Any) -> Tensor:
    return Tensor(np.asarray(result, array.dtype) if array.dtype.kind == "f" else result)


def _reduction(function: Any, checked: Any = array_of) -> Any:
    def reduce(tensor: Any, dim: Any = None, keepdim: bool = False) -> Tensor:
        array = checked(tensor)
        return _like(array, function(_wide(array), _axes(dim), keepdims=keepdim))

    return reduce


def _selection(function: Any) -> Any:
    def select(tensor: Any, dim: Any = None, keepdim: bool = False) -> Tensor:
        return Tensor(function(array_of(tensor), _axes(dim), keepdims=keepdim))

    return select


def _test(function: Any) -> Any:
    def test(tensor: Any, dim: int | None = None, keepdim: bool = False) -> Tensor:
        found = function(array := array_of(tensor), dim, keepdims=keepdim)
        return Tensor(np.asarray(found, np.uint8) if array.dtype == np.uint8 else found)

    return test


def _extreme(name: str, of_two: Any) -> Any:
    def extreme(tensor: Any, dim: Any = None, keepdim: bool = False) -> Any:
        if isinstance(dim, Tensor):
            return Tensor(of_two(*promoted(tensor, dim)))
        found = METHODS["a" + name](tensor, dim, keepdim)
        return found if dim is None else Extreme(found, METHODS["arg" + name](tensor, dim, keepdim))

    return extreme


def _spread(function: Any) -> Any:
    def spread(
        tensor: Any,
        dim: Any = None,
        unbiased: bool = True,
        keepdim: bool = False,
        *,
        correction: Any = None,
    ) -> Tensor:
        if isinstance(dim, bool):
            dim, unbiased = None, dim
        array, lost = _floats(tensor), int(unbiased) if correction is None else correction
        return _like(array, function(_wide(array), _axes(dim), ddof=lost, keepdims=keepdim))

    return spread


def _log_sum_exp(array: Any, axis: Any, keepdims: bool) -> Any:
    top = np.max(array, axis, keepdims=True)
    top = np.where(np.isinf(top), 0.0, top)
    total = np.log(np.sum(np.exp(array - top), axis, keepdims=True)) + top
    return total if keepdims else np.squeeze(total, axis)


def log_softmax(tensor: Any, dim: int) -> Tensor:
    array = _floats(tensor)
    shifted = _wide(array) - np.max(array, dim, keepdims=True)
    return _like(array, shifted - np.log(np.sum(np.exp(shifted), dim, keepdims=True)))


def softmax(tensor: Any, dim: int) -> Tensor:
    array = _floats(tensor)
    powers = np.exp(_wide(array) - np.max(array, dim, keepdims=True))
    return _like(array, powers / np.sum(powers, dim, keepdims=True))


def vector_norm(tensor: Any, ord: Any = 2, dim: Any = None, keepdim: bool = False) -> Tensor:
    array, axes = _floats(tensor), _axes(dim)
    sizes = np.abs(_wide(array))
    if ord == 0:
        total = np.sum(sizes != 0, axes, keepdims=keepdim)
    elif abs(ord) == np.inf:
        total = (np.max if ord > 0 else np.min)(sizes, axes, keepdims=keepdim)
    else:
        total = np.sum(sizes**ord, axes, keepdims=keepdim)
        total = np.sqrt(total) if ord == 2 else total ** (1 / ord)
    return _like(array, total)


def norm(tensor: Any, p: Any = "fro", dim: Any = None, keepdim: bool = False) -> Tensor:
    if isinstance(p, str) and p != "fro":
        refuse(f"takes a norm of order {p}")
    return vector_norm(tensor, 2 if p is None or isinstance(p, str) else p, dim, keepdim)


def linalg_norm(tensor: Any, ord: Any = None, dim: Any = None, keepdim: bool = False) -> Tensor:
    if ord is not None and not isinstance(dim, int) and tensor.ndim > 1 and ord != "fro":
        refuse(f"takes a matrix norm of order {ord}")
    return norm(tensor, ord, dim, keepdim)


def cumsum(tensor: Any, dim: int) -> Tensor:
    array = array_of(tensor)
    return _like(array, np.cumsum(_wide(array), dim))


def matmul(a: Any, b: Any) -> Tensor:
    left, right = array_of(a), array_of(b)
    if left.dtype != right.dtype or left.dtype.kind != "f":
        refuse(f"multiplies tensors of {left.dtype.name} and {right.dtype.name}")
    return _like(left, _wide(left) @ _wide(right))


def einsum(equation: str, *tensors: Any) -> Tensor:
    arrays = [_floats(each) for each in tensors]
    if any(each.dtype != arrays[0].dtype for each in arrays):
        refuse("multiplies tensors of different types")
    return _like(arrays[0], np.einsum(equation, *[_wide(each) for each in arrays]))


METHODS |= {
    "sum": _reduction(np.sum),
    "prod": _reduction(np.prod),
    "mean": _reduction(np.mean, _floats),
    "logsumexp": _reduction(_log_sum_exp, _floats),
    "amax": _selection(np.max),
    "amin": _selection(np.min),
    "argmax": _selection(np.argmax),
    "argmin": _selection(np.argmin),
    "any": _test(np.any),
    "all": _test(np.all),
    "max": _extreme("max", np.maximum),
    "min": _extreme("min", np.minimum),
    "var": _spread(np.var),
    "std": _spread(np.std),
    "outer": lambda a, b: Tensor(np.outer(*promoted(a, b))),
    **dict.fromkeys(("matmul", "mm", "mv", "dot"), matmul),
    **{
        n.__name__: n
        for n in (softmax, log_softmax, vector_norm, norm, linalg_norm, cumsum, einsum)
    },
}
