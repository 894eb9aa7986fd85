"""Attributes and methods, of staged values and of the user's own objects."""

import functools
import inspect
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from optidyno.compiler.library import native
from optidyno.compiler.library.python import array_attributes, containers, methods, operators
from optidyno.compiler.library.python.methods import Builtin
from optidyno.compiler.library.registry import rule
from optidyno.compiler.refusal import NeedsConstant, NeedsPython, Unsupported
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.ragged import Ragged
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging, objects
from optidyno.compiler.values.compound.merging import UNSET
from optidyno.compiler.values.compound.objects import (
    Closure,
    Dict,
    Instance,
    List,
    Partial,
    Text,
    known,
)
from optidyno.compiler.values.conversion import Series
from optidyno.compiler.values.scalar import numbers, raising, scalars
from optidyno.compiler.values.scalar.numbers import Number, Staged


@dataclass(eq=False)
class Super(Staged):
    cls: type
    thing: Any


def _of_named_tuple(thing: Any, name: str) -> Any:
    def replaced(**changes: Any) -> Any:
        return type(thing)(**(thing._asdict() | changes))

    if name == "_asdict":
        return Builtin(lambda: objects.new_dict(thing._asdict()))
    return Builtin(replaced) if name == "_replace" else getattr(thing, name)


def _bound(found: Any, thing: Any, cls: type) -> Any:
    """What a class's attribute gives through an instance."""
    if isinstance(found, types.FunctionType):
        return Partial(found, (thing,))
    if isinstance(found, property):
        return builder().call(found.fget, thing)
    if isinstance(found, staticmethod | classmethod):
        return (
            found.__func__ if isinstance(found, staticmethod) else Partial(found.__func__, (cls,))
        )
    if isinstance(found, functools.cached_property):
        if isinstance(thing, Instance):
            thing.slot(str(found.attrname)).write(value := builder().call(found.func, thing))
            return value
        return native.make_read_only(builder().call(found.func, thing))  # Python would keep it
    if found is object.__init__:
        return Builtin(lambda: None, "object.__init__")
    if is_exception_init(found):
        return Partial(found, (thing,))
    if hasattr(type(found), "__get__"):
        if isinstance(thing, Instance) or hasattr(type(found).__get__, "__code__"):
            raise Unsupported(f"uses a {type(found).__name__} as an attribute")
        return found.__get__(thing, cls)
    return found


def is_exception_init(function: Any) -> bool:
    """That of a built-in exception, which only keeps its message."""
    is_slot = isinstance(function, types.WrapperDescriptorType) and function.__name__ == "__init__"
    return is_slot and issubclass(function.__objclass__, BaseException)


def _in_classes(classes: Any, name: str) -> Any:
    return next((vars(each)[name] for each in classes if name in vars(each)), UNSET)


def _of_object(thing: Any, name: str) -> Any:
    """As `object.__getattribute__`, but it follows the user's code, in case that has effects."""
    cls = operators.class_of(thing)
    if operators.own_method(thing, "__getattribute__"):
        raise Unsupported("uses an object that defines __getattribute__")
    shared = _in_classes(cls.__mro__, name)
    if name in ("__class__", "__dict__"):
        return cls if name == "__class__" else _vars(thing)
    if isinstance(shared, property):
        return _bound(shared, thing, cls)
    if isinstance(thing, Instance):
        own = thing.slot(name).read()
        shared = UNSET if isinstance(shared, types.MemberDescriptorType) else shared
    else:
        own = getattr(thing, "__dict__", {}).get(name, UNSET) if cls.__dictoffset__ else UNSET

    def resolved(option: Any) -> Any:
        if option is UNSET and shared is not UNSET:
            return _bound(shared, thing, cls)
        if option is UNSET and (fallback := operators.own_method(thing, "__getattr__")):
            return builder().call(fallback, thing, name)
        return option

    is_set = all(each is not UNSET for _, each in merging.options_of(own))
    return own if is_set else merging.distribute(resolved, own)


def _of_library_object(thing: Any, name: str) -> Any:
    """Or of a class or a module. Any of them may have been given code of the user's."""
    cls = type(thing)
    shared = _in_classes(cls.__mro__, name)
    if isinstance(shared, property | types.DynamicClassAttribute) and native.is_followed(
        shared.fget
    ):
        return builder().call(shared.fget, thing)
    found = inspect.getattr_static(thing, name, UNSET)
    hooks = [cls.__getattribute__, getattr(type(found), "__get__", None)]
    if found is UNSET:
        hooks.append(getattr(thing if cls is types.ModuleType else cls, "__getattr__", None))
    if any(map(native.is_followed, hooks)):
        raise NeedsPython(f"uses .{name}, which a descriptor or __getattr__ computes")
    return getattr(thing, name, UNSET)


def _of_super(proxy: Super, name: str) -> Any:
    is_class = isinstance(proxy.thing, type) and issubclass(proxy.thing, proxy.cls)
    cls = proxy.thing if is_class else operators.class_of(proxy.thing)
    found = _in_classes(cls.__mro__[cls.__mro__.index(proxy.cls) + 1 :], name)
    if is_class and not isinstance(found, classmethod | staticmethod):
        return found
    return _bound(found, proxy.thing, cls)


def _find(thing: Any, name: str) -> Any:
    """Or UNSET."""
    if isinstance(thing, types.ModuleType):
        return vars(thing)[name] if name in vars(thing) else _of_library_object(thing, name)
    if isinstance(thing, Number | Array | Ragged) or type(thing) is np.ndarray:
        return array_attributes.of_array(thing, name)
    if isinstance(thing, Closure) and thing.attributes and not name.startswith("__"):
        return thing.attributes.slot(name).read()
    if isinstance(thing, Series):
        return array_attributes.of_series(thing, name)
    if isinstance(thing, Super):
        return _of_super(thing, name)
    if isinstance(thing, BaseException):
        raise Unsupported(f"uses .{name} of an exception")
    if isinstance(thing, tuple) and name in (*getattr(thing, "_fields", ()), "_asdict", "_replace"):
        return _of_named_tuple(thing, name)
    for classes, table in _CONTAINER_METHODS:
        if isinstance(thing, classes) and name in table and not operators.own_method(thing, name):
            return methods.method(table[name], thing, name)
    if isinstance(thing, str) and name == "format":
        return Builtin(lambda *args, **keywords: formatted(thing.format, *args, **keywords))
    if isinstance(thing, Staged) and not isinstance(thing, Instance):
        if isinstance(thing, List | Dict) and not hasattr(
            list if isinstance(thing, List) else dict, name
        ):
            return UNSET
        raise NeedsConstant(f"uses .{name} of a {type(thing).__name__.lower()}")
    if isinstance(thing, type) or native.is_library_class(type(thing)):
        return _of_library_object(thing, name)
    return _of_object(thing, name)


_CONTAINER_METHODS: tuple[tuple[Any, dict[str, Any]], ...] = (
    (List, containers.LIST_METHODS),
    (Dict, containers.DICT_METHODS),
    (list | tuple, containers.SEQUENCE_METHODS),
    (dict, containers.MAPPING_METHODS),
)


def formatted(function: Callable[..., str], *args: Any, **keywords: Any) -> Any:
    things = (*args, *keywords.values())
    is_plain = all(isinstance(each, str | int | float | np.number | None) for each in things)
    return native.evaluate(function, *args, **keywords) if is_plain else Text()


def _boxed(thing: Any, name: str) -> tuple[Any, ...]:
    try:
        return (getattr(thing, name),)
    except AttributeError:
        return ()


def _find_quietly(thing: Any, name: str) -> Any:
    """UNSET also where the user's code raises `AttributeError`."""
    shared = _in_classes(operators.class_of(thing).__mro__, name)
    is_computed = isinstance(shared, property) and not isinstance(thing, Array | Ragged | Number)
    if not is_computed and not operators.own_method(thing, "__getattr__"):
        return _find(thing, name)
    boxes = builder().call(_boxed, thing, name)
    return merging.distribute(lambda box: box[0] if box else UNSET, boxes)


@rule(getattr, always=True)
def attribute(thing: Any, name: Any, default: Any = UNSET) -> Any:
    find = _find if default is UNSET else _find_quietly
    found = merging.distribute(find, thing, known(name, "an attribute's name"))
    if default is UNSET:
        return merging.without_unset(found, AttributeError, f"used a missing attribute, {name}")
    return merging.first_of(
        [(n, default if v is UNSET else v) for n, v in merging.options_of(found)]
    )


@rule(hasattr, always=True)
def has_attribute(thing: Any, name: str) -> Any:
    if name.startswith("__") and isinstance(thing, Number | Array | Ragged | List | Dict):
        return hasattr(builder().call(type, thing), name)
    options = merging.options_of(_find_quietly(thing, known(name, "an attribute's name")))
    return numbers.python_bool(scalars.not_(scalars.either(*(n for n, v in options if v is UNSET))))


def _store(thing: Any, name: str, value: Any) -> None:
    thing = thing.attributes if isinstance(thing, Closure) else thing
    if not isinstance(thing, Instance):
        refusal = Unsupported if isinstance(thing, Staged) else NeedsPython
        raise refusal(f"assigns to the attribute {name} of an object that outlives the call")
    shared = inspect.getattr_static(thing.cls, name, None)
    if isinstance(shared, property) and shared.fset:
        builder().call(shared.fset, thing, value)
    elif hasattr(shared, "__set__") and not isinstance(shared, types.MemberDescriptorType):
        raise Unsupported(f"assigns to {name}, which is a {type(shared).__name__}")
    elif thing.cls is object or thing.cls.__dictoffset__ or hasattr(shared, "__set__"):
        thing.slot(name).write(value)
    else:
        raising.throw(AttributeError, f"assigned to {name}, which is not in __slots__")


def set_attribute(thing: Any, name: str, value: Any) -> None:
    def assign(option: Any) -> None:
        if method := operators.own_method(option, "__setattr__"):
            builder().call(method, option, name, value)
        else:
            _store(option, name, value)

    merging.distribute(assign, thing)


@rule(vars, always=True)
def _vars(thing: Any) -> Any:
    if not isinstance(thing, Instance):
        return vars(thing)
    fields = objects.new_dict(thing.fields())
    for each in (fields, thing):  # it is a copy, where Python's is the instance's own
        each.freeze()
    return fields


rule(setattr, always=True)(
    lambda thing, name, value: set_attribute(thing, known(name, "a name"), value)
)
rule(object.__setattr__, always=True)(_store)
rule(super, always=True)(Super)
rule(types.SimpleNamespace, always=True)(lambda **fields: Instance(types.SimpleNamespace, fields))


def construct(cls: Any, args: Any, keywords: dict[str, Any]) -> Any:
    """An instance of one of the user's classes."""
    if issubclass(cls, BaseException):
        return _exception(cls, args, keywords)
    if issubclass(cls, tuple) and cls.__new__.__module__.startswith("namedtuple_"):
        return native.evaluate(cls, *args, **keywords)
    is_plain = cls.__new__ is object.__new__ and not native.is_followed(type(cls).__call__)
    if not is_plain or hasattr(cls, "__del__") or native.is_library_class(cls):
        raise NeedsPython(f"makes a {cls.__name__}")
    instance = Instance(cls)
    if cls.__init__ is not object.__init__ or args or keywords:
        builder().call(cls.__init__, instance, *args, **keywords)
    return instance


def _exception(cls: type[BaseException], args: Any, keywords: dict[str, Any]) -> BaseException:
    """It has only its class, but whatever its `__init__` does must be seen."""
    if native.is_followed(cls.__new__) or issubclass(cls, BaseExceptionGroup):
        raise NeedsPython(f"makes a {cls.__name__}")
    if native.is_followed(cls.__init__):
        builder().call(cls.__init__, Instance(cls), *args, **keywords)
    return cls.__new__(cls)
