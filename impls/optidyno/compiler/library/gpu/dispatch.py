"""What a call means where CuPy or torch is involved.

Their arrays stay as they are until they meet x, so work on data alone is done once, on the GPU.
"""

import importlib
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from optidyno.compiler.library import native, registry
from optidyno.compiler.library.gpu import cupy
from optidyno.compiler.library.registry import rule
from optidyno.compiler.refusal import NeedsPython
from optidyno.compiler.values.array import arrays, on_gpu
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.compound.objects import Instance, List, is_known
from optidyno.devices.cuda import arrays as gpu_arrays


class WritesToForeign(NeedsPython):
    """The array may be the objective's own, made from data alone. Staging that too would tell."""


def check_writable(target: Any) -> None:
    if on_gpu.is_foreign(target):
        raise WritesToForeign("writes to an array that outlives the call")


def _torch() -> Any:
    return importlib.import_module(f"{__package__}.torch.functions")


def staged(thing: Any) -> Any:
    """With a foreign array, or a tuple of them, as staging has it."""
    if type(thing) is tuple and has_foreign(thing):
        return tuple(map(staged, thing))
    if not on_gpu.is_foreign(thing):
        return thing
    array = on_gpu.staged(thing)
    if gpu_arrays.is_tensor(thing):
        return as_tensor(array)
    return array if array.ndim else array.data()[()]


rule(registry.as_staged, always=True)(staged)


def as_tensor(array: Any) -> Instance:
    return Instance(_torch().Tensor, {"array": array})


def _leaves(things: Sequence[Any]) -> list[Any]:
    found = []
    for each in things:
        each = each.slot.read() if isinstance(each, List) else each
        found += _leaves(each) if isinstance(each, list | tuple) else [each]
    return found


def has_foreign(things: Sequence[Any]) -> bool:
    return builder().gpu_example is not None and any(map(on_gpu.is_foreign, _leaves(things)))


def is_data_alone(things: Sequence[Any]) -> bool:
    """An array of staging's may stand for one of CuPy's, which the real thing would not take."""
    if builder().stages_all_on_gpu:
        return False
    return is_known(tuple(things)) and not any(map(arrays.is_array, _leaves(things)))


def operands_for(things: tuple[Any, ...]) -> tuple[Any, ...]:
    """Of an operator."""
    if builder().gpu_example is None or not any(map(on_gpu.is_foreign, things)):
        return things
    return things if is_data_alone(things) else tuple(map(staged, things))


def subscript_for(thing: Any, key: Any) -> tuple[Any, Any]:
    if builder().gpu_example is None or not has_foreign([thing, key]):
        return thing, key
    if on_gpu.is_foreign(thing) and is_data_alone([key]):
        return thing, key
    return staged(thing) if on_gpu.is_foreign(thing) else thing, staged(key)


def call(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """NotImplemented if it means what it would with no GPU."""
    stage, name = builder().call, native.describe(function)
    if any(map(_is_tensor, args)):
        if any(function is each for each in (float, int, abs)):
            return stage(getattr(_torch().Tensor, f"__{name}__"), *args)
        if native.module_of(function) == "math":
            floats = (stage(float, each) if _is_tensor(each) else each for each in args)
            return stage(function, *floats, **keywords)
    if on_gpu.is_foreign(owner := getattr(function, "__self__", None)):
        library = _torch() if gpu_arrays.is_tensor(owner) else cupy
        if _is_alone(args, keywords) and library.may_run_once(name, (owner, *args)):
            return native.call(function, args, keywords)
        return _staged_call(stage(getattr, staged(owner), name), args, keywords)
    if _is_without_gradients(function):
        return stage(function.__wrapped__, *args, **keywords)
    if "torch" in sys.modules and (torchs := _torch().name_of(function)):
        if _is_alone(args, keywords) and _torch().may_run_once(torchs, args):
            return native.call(function, args, keywords)
        return _staged_call(_torch().apply, (torchs, *args), keywords)
    return _as_numpys(function, args, keywords)


def _as_numpys(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """One of CuPy's functions, or one of NumPy's that hands CuPy's arrays over to it."""
    if function is getattr(sys.modules.get("cupy"), "get_array_module", NotImplemented):
        return sys.modules["cupy"]
    if (numpys := cupy.counterpart(function)) is None and not _is_numerical(function):
        return NotImplemented
    if not has_foreign((*args, *keywords.values())):
        return NotImplemented if numpys is None else builder().call(numpys, *args, **keywords)
    if _is_alone(args, keywords) and cupy.may_run_once(native.describe(numpys or function), args):
        return native.call(function, args, keywords)
    return _staged_call(numpys or function, _opened(args), keywords)


def _is_alone(args: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    """Whether the call is on data alone, and names no output."""
    return {"out", "inplace"}.isdisjoint(keywords) and is_data_alone((*args, *keywords.values()))


def only_stops_gradients(function: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and (function is torch.no_grad or function is torch.inference_mode)


def _is_without_gradients(function: Any) -> bool:
    """Whether it is the wrapper that `@torch.no_grad()` or `@torch.inference_mode()` makes."""
    is_python = isinstance(function, types.FunctionType)
    if not is_python or function.__globals__.get("__name__") != "torch.utils._contextlib":
        return False
    owners = (getattr(cell.cell_contents, "__self__", None) for cell in function.__closure__ or ())
    return any(only_stops_gradients(type(each)) for each in owners)


def _is_numerical(function: Any) -> bool:
    return isinstance(function, np.ufunc) or native.package_of(function) in ("numpy", "scipy")


def _opened(thing: Any) -> Any:
    """A list that holds foreign arrays, as a tuple. NumPy's functions take the one as the other."""
    if not isinstance(thing, List | list | tuple) or not has_foreign([thing]):
        return thing
    return tuple(map(_opened, thing.slot.read() if isinstance(thing, List) else thing))


def _staged_call(function: Callable[..., Any], args: Any, keywords: dict[str, Any]) -> Any:
    named = {name: staged(_opened(each)) for name, each in keywords.items()}
    return builder().call(function, *staged(args), **named)


def call_objective(func: Any, x: Any, *args: Any) -> Any:
    """As `GpuCaller` does, with x in the form that is being tried."""
    state = builder()
    if state.x_on_gpu is not None:
        x = state.call(np.array, x, state.x_on_gpu)
        x = as_tensor(x) if gpu_arrays.is_tensor(state.gpu_example) else x
    return merging.distribute(_on_host, state.call(func, x, *args))


def _on_host(cost: Any) -> Any:
    return cost.slot("array").read() if _is_tensor(cost := staged(cost)) else cost


def _is_tensor(thing: Any) -> bool:
    return isinstance(thing, Instance) and "torch" in sys.modules and thing.cls is _torch().Tensor
