"""What operators, attributes and subscripts mean, for any mix of staged and known operands."""

import operator
from functools import partial
from typing import Any

import numpy as np

from optidyno.compiler import arrays, indexing, library, native, scalars, sequences, shapes
from optidyno.compiler.arrays import Array
from optidyno.compiler.branches import choose
from optidyno.compiler.builder import builder
from optidyno.compiler.lists import LocalList
from optidyno.compiler.program import Value
from optidyno.compiler.refusal import NeedsPython, NeedsUnrolling, Unsupported
from optidyno.compiler.sequences import Generator, Items


class Method(partial[Any]):
    """A method of a staged value, bound to it."""


def involves_staged(*things: Any) -> bool:
    return any(isinstance(each, Items | Generator) or shapes.is_staged(each) for each in things)


def apply_operator(function: Any, *operands: Any) -> Any:
    if function in (operator.is_, operator.is_not):
        return function(*operands)
    has_array = any(arrays.is_array(each) and not _is_list(each) for each in operands)
    if not has_array and any(isinstance(each, tuple) or _is_list(each) for each in operands):
        return _on_sequences(function, operands)
    if not involves_staged(*operands):
        return native.call(function, list(operands), {})
    rule = library.rule_for(function)
    if rule is None:
        raise NeedsUnrolling(f"applies the operator {function.__name__} to a value that varies")
    return rule(*operands)


def _is_list(thing: Any) -> bool:
    return isinstance(thing, list) or (isinstance(thing, Array) and thing.is_list)


def _on_sequences(function: Any, operands: tuple[Any, ...]) -> Any:
    """`+` joins and `*` repeats; neither looks at the items."""
    joins = function in (operator.add, operator.mul, operator.not_)
    if any(isinstance(each, Value | Array) for each in operands) or (
        involves_staged(*operands) and not joins
    ):
        raise NeedsUnrolling("applies an operator to a list or a tuple")
    return native.call(function, list(operands), {})


def apply_in_place(function: Any, target: Any, operand: Any) -> Any:
    """`target += operand`, given `operator.add`."""
    if isinstance(target, LocalList) and function is operator.add:
        _extend(target, operand)
        return target
    if arrays.is_array(target) and not _is_list(target):
        array = shapes.as_array(target)
        arrays.require_writable(array)
        indexing.setitem(array, ..., apply_operator(function, array, operand))
        return array
    if not (scalars.is_scalar(target) or isinstance(target, tuple | str | complex)):
        raise NeedsPython(f"updates a {type(target).__name__} in place")
    return apply_operator(function, target, operand)


def _extend(target: LocalList, more: Any) -> None:
    target.check_changeable()
    target.extend(sequences.items_of(more))


def _append(target: LocalList, item: Any) -> None:
    target.push(item)


def attribute(thing: Any, name: str) -> Any:
    if isinstance(thing, LocalList) and name in ("append", "extend"):
        return Method(_append if name == "append" else _extend, thing)
    if arrays.is_array(thing) and name == "fill":
        return Method(indexing.setitem, shapes.as_array(thing), ...)
    if not involves_staged(thing):
        return getattr(thing, name)
    if isinstance(thing, Value | Array):
        array = shapes.as_array(thing)
        if name in library.METHODS:
            return Method(library.METHODS[name], thing)
        if name in ("shape", "size", "ndim"):
            return getattr(array, name)
        if name == "T":
            return shapes.transpose(array)
        if name == "dtype":
            return np.dtype((bool, np.int64, builder().dtype)[array.kind])
        if name == "device":
            return "cpu"
    raise Unsupported(f"uses .{name} of a value that depends on x")


def getitem(thing: Any, key: Any) -> Any:
    if isinstance(thing, Array):
        return indexing.getitem(thing, key)
    if not shapes.is_staged(key):
        if isinstance(thing, Items):
            raise Unsupported("indexes a range whose ends vary")
        item = thing[key]
        return LocalList(item) if isinstance(thing, list) and isinstance(key, slice) else item
    if isinstance(thing, np.ndarray):
        return indexing.getitem(arrays.from_data(thing), key)
    if isinstance(thing, list | tuple) and isinstance(key, Value):
        return sequences.item_at(thing, key)
    raise NeedsUnrolling(f"indexes a {type(thing).__name__} by a position that varies")


def setitem(target: Any, key: Any, item: Any) -> None:
    if arrays.is_array(target):
        indexing.setitem(shapes.as_array(target), key, item)
    elif isinstance(target, LocalList):
        position = operator.index(scalars.known(key, "a list position"))
        target.check_same_pass()
        guard = builder().guard
        target[position] = choose(scalars.every(guard), item, target[position]) if guard else item
    else:
        raise NeedsPython(f"assigns to an item of a {type(target).__name__}")
