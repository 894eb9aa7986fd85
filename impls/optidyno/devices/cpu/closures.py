"""A compiled function with its first argument, as two addresses.

Code that was compiled and cached without it can then call it, on any thread, and Python can call it
without Numba looking over the argument each time. Its other arguments and its result are integers.
"""

import ctypes
import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from optidyno.devices.cpu import jit
from optidyno.devices.cpu.references import Reference

_WORD = ir.IntType(64)
_MOST_WORDS = 1024  # of a first argument; an array takes about ten


class Closure:
    """`int64 address(state, int64...)`. It keeps the arrays that `state` points to alive."""

    def __init__(self, bind: Any, argument: Any, signature: Any) -> None:
        self._argument, self._words = argument, np.empty(_MOST_WORDS, np.int64)
        self.address, self.state = bind(argument, self._words)
        self._call = signature(self.address)

    def __call__(self, *integers: int) -> int:
        """Without the GIL."""
        result: int = self._call(self.state, *integers)
        return result


def cached(
    function: Any, uses: Iterable[ModuleType], what: str = "a search"
) -> Callable[[Any], Closure]:
    """Gives a function that closes `function` over a NamedTuple. `what` is for the notice."""
    internal = jit.internal(function)

    @intrinsic
    def close(typing: Any, argument: Any, words: Any) -> Any:
        compiled = compiled_for(internal, Reference(argument, is_constant=True))

        def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
            assert context.get_abi_sizeof(args[0].type) <= 8 * _MOST_WORDS
            data = context.make_array(words)(context, code, args[1]).data
            code.store(args[0], pointer := code.bitcast(data, args[0].type.as_pointer()))
            closure = write_closure(context, code, compiled, pointer)
            return context.make_tuple(code, signature.return_type, closure)

        return types.UniTuple(types.int64, 2)(argument, words), write

    def bind(argument: Any, words: Any) -> Any:
        return close(argument, words)

    bind.__qualname__ = f"{function.__module__}.{function.__qualname__}".replace(".", "_")
    kernel = jit.cached(bind, (sys.modules[function.__module__], *uses))
    jit.announce(what, kernel)
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * function.__code__.co_argcount)
    return lambda argument: Closure(kernel, argument, signature)


def write_closure(context: Any, code: Any, compiled: Any, first: Any) -> tuple[Any, Any]:
    """In an intrinsic: a closure's `address` and `state`, from a result of Numba's compiler.

    Unless `first` is a reference, the state lasts only until the function being written returns.
    """
    is_reference = isinstance(compiled.signature.args[0], Reference)
    kind = ir.FunctionType(_WORD, [_WORD] * len(compiled.signature.args))
    name = f"closure.{compiled.fndesc.mangled_name}"
    entry = cgutils.get_or_insert_function(code.module, kind, name)
    state = first if is_reference else cgutils.alloca_once_value(code, first)
    if entry.is_declaration:
        entry.linkage, body = "internal", ir.IRBuilder(entry.append_basic_block())
        pointer = body.inttoptr(entry.args[0], state.type)
        arguments = [pointer if is_reference else body.load(pointer), *entry.args[1:]]
        _, result = context.call_internal_no_propagate(
            body, compiled.fndesc, compiled.signature, arguments
        )
        body.ret(result if result.type == _WORD else _WORD(0))
        context.add_linking_libs([compiled.library])
    return code.ptrtoint(entry, _WORD), code.ptrtoint(state, _WORD)


def compiled_for(function: Any, first: Any) -> Any:
    """An internal function, for that type of first argument and for integers after it."""
    kinds = (first, *[types.int64] * (function.py_func.__code__.co_argcount - 1))
    function.compile(kinds)
    return function.overloads[kinds]
