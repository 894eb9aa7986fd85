"""Which function stands in for which, and the few names that a replacement may need.

There are two sorts. A *rule* works on staged values and records operations itself. A *replacement*
is ordinary Python and NumPy, which is staged as the objective is, and so also runs as it stands.
Either is used only when an argument depends on x; otherwise the real function is called.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

import numpy as np

from optidyno.compiler.refusal import NeedsConstant, NeedsPython

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Entry:
    function: Callable[..., Any]
    is_rule: bool
    always: bool = False
    """It is used even when no argument depends on x."""


FUNCTIONS: dict[int, tuple[object, Entry]] = {}
"""By the id of the original, which need not be hashable."""
METHODS: dict[tuple[type, str], Entry] = {}
OVERLOADS: dict[type, dict[int, Callable[..., Any]]] = {}
"""By the class of an argument, and then by the id of the original."""
PRECOMPUTED: set[object] = set()


def _registrar(originals: tuple[Any, ...], **options: bool) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        FUNCTIONS.update({id(each): (each, Entry(function, **options)) for each in originals})
        return function

    return register


def rule(*originals: Any, always: bool = False) -> Callable[[Function], Function]:
    return _registrar(originals, is_rule=True, always=always)


def replaces(*originals: Any, always: bool = False) -> Callable[[Function], Function]:
    """The originals are functions, ufuncs or classes. An argument that is left out is refused."""
    return _registrar(originals, is_rule=False, always=always)


def replaces_method(
    owner: type, *names: str, always: bool = False
) -> Callable[[Function], Function]:
    """For instances of that class and its subclasses. The instance is the first argument."""

    def register(function: Function) -> Function:
        METHODS.update({(owner, name): Entry(function, False, always) for name in names})
        return function

    return register


def overloads(cls: type, *originals: Any) -> Callable[[Function], Function]:
    """A replacement for calls with an instance of that stand-in class among their arguments."""

    def register(function: Function) -> Function:
        OVERLOADS.setdefault(cls, {}).update({id(each): function for each in originals})
        return function

    return register


class Elementwise:
    """A function of NumPy floats, or of complex numbers, that broadcasts as a ufunc does."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        functools.update_wrapper(self, function)

    def __call__(self, *operands: Any) -> Any:
        arrays = np.broadcast_arrays(*(np.asarray(each) * 1.0 for each in operands))
        results = [self.function(*row) for row in zip(*(a.flat for a in arrays), strict=True)]
        return (np.reshape(results, arrays[0].shape) * 1.0)[()]


def elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    return Elementwise(function)


def is_known(thing: Any) -> bool:
    """Whether no part of it depends on x."""
    return True


def refuse(reason: str, *, needs_python: bool = False) -> NoReturn:
    """The objective is not compiled. The reason completes "it ..."."""
    what = reason if isinstance(reason, str) else "calls a function in a way that does not compile"
    raise (NeedsPython if needs_python else NeedsConstant)(what)


def defer_if(condition: Any, reason: str) -> None:
    """Where this holds, the replacement may differ from the original, so Python takes the point."""


def padded(values: Any, fill: Any) -> tuple[Any, Any]:
    """An array whose length may vary, as one of a fixed length that ends in `fill`, and a count."""
    values = np.asarray(values)
    return values, len(values)


def precomputed(function: Function) -> Function:
    """It has no effects and takes only known arguments, so staging calls it for real."""
    PRECOMPUTED.add(function)
    return function


def unrolled(things: Any) -> Any:
    """A loop over this is written out."""
    return things


def usually_whole(rows: Any, count: Any) -> Any:
    """`rows[:count]`. Where a fixed length is needed, Python takes any point that has fewer."""
    return rows[:count]


def as_staged(thing: Any) -> Any:
    """The same. Staging puts its own stand-in for one of CuPy's or torch's arrays."""
    return thing


def in_float64(number: Any) -> Any:
    """The same. A float32 run will compute in float64, as a solver's tolerances need."""
    return number
