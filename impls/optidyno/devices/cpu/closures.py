"""A compiled function with its first argument, as two addresses.

Code that was compiled and cached without it can then call it, on any thread, and Python can call it
without Numba looking over the argument each time. Its other arguments and its result are integers.
"""

import ctypes
import inspect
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
    """Gives a function that closes `function` over a first argument. `what` is for the notice."""
    address_for = addressed(jit.internal(function))

    def bind(argument: Any, words: Any) -> Any:
        return address_for(argument), _copy_into(words, argument)

    bind.__qualname__ = f"{function.__module__}.{function.__qualname__}".replace(".", "_")
    kernel = jit.cached(bind, (sys.modules[function.__module__], *uses))
    jit.announce(what, kernel)
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * function.__code__.co_argcount)
    return lambda argument: Closure(kernel, argument, signature)


def addressed(function: Any) -> Any:
    """For compiled code: gives a function from a first argument to a closure's `address`."""
    count = len(inspect.signature(function.py_func).parameters)

    @intrinsic
    def address_for(typing: Any, argument: Any) -> Any:
        kinds = (argument, *[types.int64] * (count - 1))
        function.compile(kinds)
        compiled = function.overloads[kinds]

        def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
            name = f"closure.{compiled.fndesc.mangled_name}"
            kind = ir.FunctionType(_WORD, [_WORD] * count)
            entry = cgutils.get_or_insert_function(code.module, kind, name)
            if entry.is_declaration:
                entry.linkage, body = "internal", ir.IRBuilder(entry.append_basic_block())
                first = body.load(body.inttoptr(entry.args[0], args[0].type.as_pointer()), align=8)
                _, result = context.call_internal_no_propagate(
                    body, compiled.fndesc, compiled.signature, [first, *entry.args[1:]]
                )
                body.ret(result if result.type == _WORD else _WORD(0))
                context.add_linking_libs([compiled.library])
            return code.ptrtoint(entry, _WORD)

        return types.int64(argument), write

    return address_for


@intrinsic
def on_stack(typing: Any, argument: Any) -> Any:
    """A closure's `state`, which lasts until the calling function returns."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        return code.ptrtoint(cgutils.alloca_once_value(code, args[0]), _WORD)

    return types.int64(argument), write


@intrinsic
def _copy_into(typing: Any, words: Any, argument: Any) -> Any:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        assert context.get_abi_sizeof(args[1].type) <= 8 * _MOST_WORDS
        data = context.make_array(words)(context, code, args[0]).data
        code.store(args[1], code.bitcast(data, args[1].type.as_pointer()), align=8)
        return code.ptrtoint(data, _WORD)

    return types.int64(words, argument), write
