"""A tensor, as NumPy's array with torch's rules for types."""

from functools import partial
from typing import Any

import numpy as np
import torch

from optidyno.compiler.library.numpy.stand_in import StandIn
from optidyno.compiler.library.registry import as_staged, precomputed, refuse, rule
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.scalar.numbers import is_number
from optidyno.devices.cuda.arrays import dtype_of

METHODS: dict[str, Any] = {}
"""Filled by functions.py. Each takes the tensor first."""
_SCALARS = {"b": True, "i": 1, "u": 1, "f": 1.0}
_ALIASES = {"axis": "dim", "keepdims": "keepdim"}


@precomputed
def numpy_dtype(dtype: Any) -> Any:
    """Of torch's, or of its default for floats if that is None."""
    return dtype_of(torch.empty(0, dtype=dtype, device="cpu"))


@precomputed
def _torch_dtype(dtype: Any) -> Any:
    return getattr(torch, dtype.name)


@precomputed
def _promoted(*operands: tuple[Any, int | None]) -> Any:
    """Of two (dtype, ndim) pairs. A plain number has no ndim."""
    if any(dtype.kind == "c" for dtype, _ in operands):
        refuse("computes with a complex tensor")
    examples: Any = [
        _SCALARS[dtype.kind] if ndim is None else torch.from_numpy(np.zeros((1,) * ndim, dtype))
        for dtype, ndim in operands
    ]
    return numpy_dtype(torch.result_type(*examples))


def _device() -> Any:
    """That of the objective's data."""


rule(is_number, always=True)(is_number)
rule(_device, always=True)(lambda: builder().gpu_example.device)


def array_of(thing: Any) -> Any:
    thing = as_staged(thing)
    if not isinstance(thing, Tensor):
        refuse("gives torch something other than a tensor")
    if thing.array.dtype.kind == "c":
        refuse("computes with a complex tensor")
    return thing.array


def floats_of(thing: Any) -> Any:
    return as_floats(array_of(thing))


def as_floats(array: Any) -> Any:
    return array if array.dtype.kind == "f" else array.astype(numpy_dtype(None))


def _operand(thing: Any) -> tuple[Any, int | None]:
    if is_number(thing):
        return np.asarray(thing), None
    array = array_of(thing)
    return array, min(array.ndim, 1)


def promoted(a: Any, b: Any, to_floats: bool = False) -> tuple[Any, Any]:
    """Tensors or numbers, as arrays of the type that torch would compute in."""
    (left, left_ndim), (right, right_ndim) = _operand(a), _operand(b)
    dtype = _promoted((left.dtype, left_ndim), (right.dtype, right_ndim))
    if to_floats and dtype.kind != "f":
        dtype = numpy_dtype(None)
    return np.asarray(left, dtype), np.asarray(right, dtype)


def apply(name: str, /, *args: Any, **keywords: Any) -> Any:
    named = {_ALIASES.get(key, key): as_staged(each) for key, each in keywords.items()}
    return METHODS[name](*as_staged(args), **named)


def _key(key: Any) -> tuple[Any, ...]:
    """With an ellipsis, so that a single element is a view, as it is in torch."""
    parts = tuple([_key_part(each) for each in (key if isinstance(key, tuple) else (key,))])
    has_arrays = any(isinstance(each, (np.ndarray, list)) for each in parts)
    # torch takes integers first, where NumPy counts them among the index arrays.
    if has_arrays and len(parts) > 2 and any(isinstance(n, (int, np.integer)) for n in parts):
        refuse("indexes a tensor by both integers and tensors")
    return parts if any(each is ... for each in parts) else (*parts, ...)


def _key_part(part: Any) -> Any:
    part = as_staged(part)
    if not isinstance(part, Tensor):
        return part
    if part.array.dtype == np.uint8:
        refuse("indexes a tensor by bytes")
    return part.array if part.array.ndim else part.array[()]


def _forward(name: str) -> Any:
    return lambda self, *other: METHODS[name](self, *other)


def _reflected(name: str) -> Any:
    return lambda self, other: METHODS[name](other, self)


def _in_place(name: str) -> Any:
    def update(self: Any, other: Any) -> Any:
        result = METHODS[name](self, other).array
        if result.dtype.kind != self.array.dtype.kind:
            refuse("changes the type of a tensor in place")
        self.array[...] = result
        return self

    return update


class Tensor(StandIn):
    _described = "a tensor"

    def __init__(self, array: Any) -> None:
        self.array = np.asarray(array)

    def __getattr__(self, name: str) -> Any:
        return partial(apply, name, self) if name in METHODS else super().__getattr__(name)

    shape = property(lambda self: self.array.shape)
    ndim = property(lambda self: self.array.ndim)
    dtype = property(lambda self: _torch_dtype(self.array.dtype))
    device = property(lambda self: _device())
    T = property(lambda self: Tensor(self.array.T))
    mT = property(lambda self: Tensor(np.swapaxes(self.array, -1, -2)))

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Any:
        return map(self.__getitem__, range(len(self.array)))

    def __getitem__(self, key: Any) -> "Tensor":
        return Tensor(self.array[_key(key)])

    def __setitem__(self, key: Any, item: Any) -> None:
        self.array[_key(key)] = _operand(item)[0]

    def __bool__(self) -> bool:
        return bool(self.array.item())

    def __float__(self) -> float:
        return float(self.array.item())

    def __int__(self) -> int:
        return int(self.array.item())


_ARITHMETIC = {"truediv": "div", "floordiv": "floor_divide", "mod": "remainder"}
_ARITHMETIC |= {name: name for name in ("add", "sub", "mul", "pow", "matmul")}
_ARITHMETIC |= {name: f"bitwise_{name}" for name in ("and", "or", "xor")}
for _operator, _name in _ARITHMETIC.items():
    setattr(Tensor, f"__{_operator}__", _forward(_name))
    setattr(Tensor, f"__r{_operator}__", _reflected(_name))
    if _operator != "matmul":
        setattr(Tensor, f"__i{_operator}__", _in_place(_name))
for _name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs"):
    setattr(Tensor, f"__{_name}__", _forward(_name))
setattr(Tensor, "__invert__", _forward("bitwise_not"))  # noqa: B010
