"""Stands in for a GPU's arrays: torch's on the CPU, and a small CuPy that is as strict as CuPy."""

import contextlib
import ctypes
import operator
import sys
import types
from dataclasses import replace
from unittest import mock

import numpy as np
import torch

from optidyno.compiler.codegen.cpu.evaluator import Evaluator
from optidyno.compiler.codegen.gpu import cuda
from optidyno.compiler.codegen.gpu import tables as gpu_tables
from optidyno.devices.cuda import arrays, driver


def _inside(thing):
    if type(thing) is np.ndarray:
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if isinstance(thing, list | tuple):
        return type(thing)(map(_inside, thing))
    return thing._values if isinstance(thing, ndarray) else thing


def _outside(thing):
    if type(thing) is tuple:
        return tuple(map(_outside, thing))
    return ndarray(np.asarray(thing)) if isinstance(thing, np.ndarray | np.generic) else thing


def _strict(function, name=None):
    def call(*args, **keywords):
        return _outside(function(*_inside(args), **{k: _inside(v) for k, v in keywords.items()}))

    call.__name__, call.__module__ = name or function.__name__, "cupy"
    return types.FunctionType(call.__code__, _AS_CUPY, call.__name__, None, call.__closure__)


_AS_CUPY = globals() | {"__name__": "cupy"}


class ndarray:
    __module__, __hash__ = "cupy", None
    device = types.SimpleNamespace(id=0)
    data = property(lambda self: types.SimpleNamespace(ptr=self._values.ctypes.data))

    def __init__(self, values):
        self._values = values

    def __array__(self, *args, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *args, **keywords):
        return _strict(getattr(ufunc, method))(*args, **keywords)

    def __array_function__(self, function, classes, args, keywords):
        return _strict(function)(*args, **keywords)

    def __getitem__(self, key):
        return _outside(self._values[key if type(key) is np.ndarray else _inside(key)])

    def get(self):
        return self._values.copy()


_BINARY = "add sub mul truediv floordiv mod pow matmul and or xor rshift"
_SPECIAL = "lt le gt ge eq ne neg abs invert len float int bool index setitem iadd isub imul"
_FUNCTIONS = "exp log1p sin abs sqrt sum mean where maximum stack zeros arange dot cumsum"
_METHODS = "sum mean var std min max argmin dot astype copy reshape ravel item tolist clip view"
for _name in (
    *(f"__{side}{each}__" for each in _BINARY.split() for side in ("", "r")),
    *(f"__{each}__" for each in _SPECIAL.split()),
    *_METHODS.split(),
):
    setattr(ndarray, _name, _strict(getattr(np.ndarray, _name), _name))
for _name in ("shape", "ndim", "size", "dtype", "strides", "T", "real", "imag"):
    setattr(ndarray, _name, property(_strict(operator.attrgetter(_name), _name)))

cupy = types.ModuleType("cupy")
cupy.ndarray, cupy.float64, cupy.int64 = ndarray, np.float64, np.int64
cupy.cuda = types.SimpleNamespace(Device=lambda ordinal: contextlib.nullcontext())
cupy.asnumpy, cupy.get_array_module = lambda a: a.get(), lambda *args: cupy
cupy.asarray = lambda a, dtype=None: (
    a if isinstance(a, ndarray) else ndarray(np.array(a, dtype, order="K"))
)
cupy.linalg = types.ModuleType("cupy.linalg")
cupy.linalg.norm = _strict(np.linalg.norm)
for _name in _FUNCTIONS.split():
    setattr(cupy, _name, _strict(getattr(np, _name), _name))


def _view_beside(array, address, count, dtype):
    memory = (ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address)
    values = np.frombuffer(memory, dtype)
    return torch.from_numpy(values) if arrays.is_tensor(array) else ndarray(values)


@contextlib.contextmanager
def installed():
    """Every tensor then claims to be on a GPU."""

    def refuse(*args, **keywords):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    with (
        mock.patch.object(torch.Tensor, "is_cuda", True),
        mock.patch.object(torch.Tensor, "__array__", refuse),
        mock.patch.object(arrays, "view_beside", _view_beside),
        mock.patch.object(driver, "synchronise", lambda ordinal: None),
    ):
        added = {"cupy": cupy, "cupy.linalg": cupy.linalg}
        before = {name: sys.modules[name] for name in added if name in sys.modules}
        sys.modules.update(added)
        try:
            yield cupy
        finally:
            for name in added:
                del sys.modules[name]
            sys.modules.update(before)


class HostRuntime:
    """The part of a `Runtime` that places tables, in the host's memory."""

    device = types.SimpleNamespace(ordinal=0)

    def __init__(self):
        self._memory = []

    def allocate(self, size):
        self._memory.append(np.full(size, 0x55, np.uint8))
        return self._memory[-1].ctypes.data

    def overwrite(self, address, array):
        ctypes.memmove(address, array.ctypes.data, array.nbytes)


class HostEvaluator(Evaluator):
    """For `GpuEvaluator`: the CPU's code, on the tables as they would be laid out on a GPU."""

    def __init__(self, program, dtype, arithmetic):
        super().__init__(program, dtype, arithmetic)
        objective, self._runtime = cuda.from_program(program, dtype, arithmetic), HostRuntime()
        reals, ints = gpu_tables.upload(replace(objective, ints=self.ints), self._runtime)
        self.reals = _view_beside(None, reals, len(self.reals), dtype)._values
        self.ints = _view_beside(None, ints, len(self.ints), np.int64)._values
