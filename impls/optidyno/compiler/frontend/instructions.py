"""What each instruction does to a function's stack and variables, short of jumping."""

import builtins
import operator
from functools import partial
from typing import Any

from optidyno.compiler.frontend.bytecode import NULL
from optidyno.compiler.library import native
from optidyno.compiler.library.python import attributes, containers, iteration, operators
from optidyno.compiler.library.python.arithmetic import UFUNCS
from optidyno.compiler.library.python.methods import Builtin
from optidyno.compiler.library.python.stdlib import output, sets  # noqa: F401
from optidyno.compiler.refusal import NeedsPython, Unsupported
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging, objects
from optidyno.compiler.values.compound.iterators import Generator
from optidyno.compiler.values.compound.merging import UNSET
from optidyno.compiler.values.compound.objects import Closure, Instance, Raised
from optidyno.compiler.values.compound.slots import Slot
from optidyno.compiler.values.scalar import numbers, raising, scalars


class HarmlessContext(numbers.Staged):
    """A `with` block that changes only which warnings are shown."""


class StackMachine:
    def __init__(self, function: Closure) -> None:
        self._function, self._code = function, function.code
        self._variables: dict[Any, Any] = {}
        self._stack: list[Any] = []

    def _pop(self, count: int) -> list[Any]:
        first = len(self._stack) - count
        items, self._stack[first:] = self._stack[first:], []
        return items

    def _do_const(self, thing: Any) -> None:
        self._stack.append(thing)

    def _do_pop(self, _: None) -> None:
        self._stack.pop()

    def _do_copy(self, depth: int) -> None:
        self._stack.append(self._stack[-depth])

    def _do_swap(self, depth: int) -> None:
        stack = self._stack
        stack[-1], stack[-depth] = stack[-depth], stack[-1]

    def _do_load(self, name: str) -> None:
        self._stack.append(_assigned(self._variables.get(name, UNSET), name))

    def _do_load_even_unset(self, name: str) -> None:
        self._stack.append(self._variables.pop(name, UNSET))

    def _do_store(self, name: str) -> None:
        self._variables[name] = self._stack.pop()

    def _do_global(self, name: str) -> None:
        found = self._function.globals.get(name, vars(builtins).get(name, UNSET))
        self._stack.append(
            merging.without_unset(found, NameError, f"used {name}, which is not defined")
        )

    def _do_make_cell(self, name: str) -> None:
        self._variables[name] = Slot(self._variables.get(name, UNSET))

    def _do_load_cell(self, name: str) -> None:
        cell = self._variables[name]
        self._stack.append(
            _assigned(cell.read(), name) if isinstance(cell, Slot) else cell.cell_contents
        )

    def _do_store_cell(self, name: str) -> None:
        if not isinstance(cell := self._variables[name], Slot):
            raise NeedsPython(f"assigns to {name}, which outlives the call")
        cell.write(self._stack.pop())

    def _do_attribute(self, name: str) -> None:
        self._stack.append(attributes.attribute(self._stack.pop(), name))

    def _do_store_attribute(self, name: str) -> None:
        value, thing = self._pop(2)
        attributes.set_attribute(thing, name, value)

    def _do_super(self, _: None) -> None:
        self._stack.append(builder().call(*self._pop(3)))

    def _do_apply(self, what: tuple[Any, int]) -> None:
        function, operands = what[0], self._pop(what[1])
        if function is operator.getitem:
            self._stack.append(operators.getitem(*operands))
        elif function in UFUNCS:
            self._stack.append(operators.operate(function, *operands))
        else:
            self._stack.append(builder().call(function, *operands))

    def _do_update(self, function: Any) -> None:
        self._stack.append(operators.update(function, *self._pop(2)))

    def _do_store_item(self, _: None) -> None:
        item, target, key = self._pop(3)
        operators.setitem(target, key, item)

    def _push_truth(self, thing: Any, is_negated: bool) -> None:
        holds = operators.truth(thing)
        self._stack.append(numbers.python_bool(scalars.not_(holds) if is_negated else holds))

    def _do_is(self, is_negated: bool) -> None:
        self._push_truth(operators.is_same(*self._pop(2)), is_negated)

    def _do_contains(self, is_negated: bool) -> None:
        self._push_truth(operators.contains(*reversed(self._pop(2))), is_negated)

    def _do_tuple(self, count: int) -> None:
        self._stack.append(tuple(self._pop(count)))

    def _do_list(self, count: int) -> None:
        self._stack.append(objects.new_list(self._pop(count)))

    def _do_dict(self, count: int) -> None:
        items = self._pop(2 * count)
        self._stack.append(containers.dict_(tuple(zip(items[::2], items[1::2], strict=True))))

    def _do_dict_of_keys(self, count: int) -> None:
        *values, keys = self._pop(count + 1)
        self._stack.append(objects.new_dict(dict(zip(keys, values, strict=True))))

    def _do_set(self, count: int) -> None:
        members = [tuple(self._pop(count))] if count else []
        self._stack.append(builder().call(set, *members))

    def _do_add_to(self, what: tuple[str, int, int]) -> None:
        method, depth, count = what
        args = self._pop(count)
        target = self._stack[-depth]
        if method == "union":
            self._stack[-depth] = builder().call(attributes.attribute(target, method), *args)
        elif method == "add":
            builder().call(attributes.attribute(target, method), *args)
        elif method == "__setitem__":
            operators.setitem(target, *args)
        else:
            if method == "merge" and containers.pairs_from(target).keys() & containers.pairs_from(
                *args
            ):
                raising.throw(TypeError, "passed a keyword twice")
            (containers.LIST_METHODS | containers.DICT_METHODS)[method.replace("merge", "update")](
                target, *args
            )

    def _do_unpack(self, counts: tuple[int, int | None]) -> None:
        self._stack += reversed(merging.distribute(partial(_unpacked, *counts), self._stack.pop()))

    def _do_format(self, _: None) -> None:
        self._stack.append(attributes.formatted(format, *self._pop(2)))

    def _do_join(self, count: int) -> None:
        self._stack.append(attributes.formatted(lambda *parts: "".join(parts), *self._pop(count)))

    def _do_call(self, what: tuple[int, tuple[str, ...]]) -> None:
        count, names = what
        function, *args = (each for each in self._pop(count + 2) if each is not NULL)
        keywords = dict(zip(names, args[len(args) - len(names) :], strict=True))
        if function is super and not args:
            args = [self._variables["__class__"].cell_contents, self._first_argument()]
        self._stack.append(builder().call(function, *args[: len(args) - len(names)], **keywords))

    def _first_argument(self) -> Any:
        first = self._variables[self._code.co_varnames[0]]
        return first.read() if isinstance(first, Slot) else first

    def _do_call_unpacked(self, _: None) -> None:
        *pair, args, keywords = self._pop(4)
        (function,) = (each for each in pair if each is not NULL)
        named = {} if keywords is NULL else containers.pairs_from(keywords)

        def call(args: Any) -> Any:
            return builder().call(function, *iteration.tuple_(args), **named)

        self._stack.append(merging.distribute(call, args))

    def _do_function(self, _: None) -> None:
        self._stack.append(
            Closure(self._stack.pop(), self._function.globals, attributes=Instance(object))
        )

    def _do_set_on_function(self, name: str | None) -> None:
        part = self._stack.pop(-2)
        if name:
            setattr(
                self._stack[-1],
                name,
                containers.pairs_from(part) if name == "keyword_defaults" else part,
            )

    def _do_import(self, name: str) -> None:
        level, names = self._pop(2)
        self._stack.append(
            native.evaluate(__import__, name, self._function.globals, None, names, level)
        )

    def _do_import_from(self, name: str) -> None:
        self._stack.append(attributes.attribute(self._stack[-1], name))

    def _do_context(self, _: None) -> None:
        if not isinstance(self._stack.pop(), HarmlessContext):
            raise NeedsPython("enters a with block")
        self._stack.append(Builtin(lambda *args: None))

    def _do_iterate(self, _: None) -> None:
        self._stack.append(iteration.items_of(self._stack.pop()))

    def _do_matches(self, _: None) -> None:
        wanted = self._stack.pop()
        self._stack.append(numbers.python_bool(raising.matches(self._stack[-1].number, wanted)))

    def _do_refuse(self, refusal: tuple[type[Unsupported], str]) -> None:
        raise refusal[0](refusal[1])

    def _do_raise(self, count: int) -> None:
        caught = [each for each in self._stack if isinstance(each, Raised)]
        if not count and not caught:
            raise Unsupported("raises again an exception that another function caught")
        merging.distribute(_raise, self._pop(abs(count))[0] if count else caught[-1])


def _raise(error: Any) -> None:
    if isinstance(error, Raised):
        raising.raise_again(error.number)
    cls = error if isinstance(error, type) else type(error)
    if not issubclass(cls, Exception):
        raise NeedsPython(f"raises {cls.__name__}")
    raising.throw(cls, "raised an exception")


def _assigned(thing: Any, name: str) -> Any:
    return merging.without_unset(thing, UnboundLocalError, f"read {name} before assigning it")


def _unpacked(before: int, after: int | None, things: Any) -> tuple[Any, ...]:
    if type(things) is tuple and after is None and len(things) == before:
        return things
    is_lazy = isinstance(things, Generator) or after is not None
    items = iteration.items_of(things := iteration.list_(things) if is_lazy else things)
    wrong = (
        scalars.ne(items.length, before)
        if after is None
        else scalars.lt(items.length, before + after)
    )
    raising.raise_if(wrong, ValueError, "unpacked the wrong number of values")
    first = tuple(map(items.item, range(before)))
    if after is None:
        return first
    middle = containers.item_of(things, slice(before, -after or None))
    return (*first, middle, *(containers.item_of(things, n) for n in range(-after, 0)))
