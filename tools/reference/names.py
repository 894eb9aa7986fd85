"""Describes each public name.

Types are taken as the source writes them. At run time aliases such as `ArrayLike` are expanded,
and differently under each Python and NumPy.
"""

import ast
import dataclasses
import enum
import functools
import importlib
import inspect
import itertools
import sys
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from optidyno.core import aliases
from optidyno.core.run.controls import RunControls, SearchControls
from tests.released import surface

_PLAIN = (type(None), bool, int, float, str, tuple)


class Entry(NamedTuple):
    """A public name, or a member of a class."""

    name: str
    kind: Literal["function", "class", "method", "class method", "property", "field", "value"]
    doc: str
    type: str = ""
    """A value's, or what a function returns."""
    parameters: Sequence[str] | None = None
    bases: Sequence[str] = ()
    members: Sequence["Entry"] = ()
    inherited: Sequence[str] = ()
    """The members that a public base class describes."""
    same_as: str = ""
    """The full name under which it is described."""


@functools.cache
def public() -> dict[str, dict[str, Any]]:
    """The values of each module's public names."""
    listed = {each: importlib.import_module(each).__all__ for each in surface.MODULES}
    # A module that has moved since its release is described where it is today.
    listed |= {aliases._HOMES.get(old, old): each for old, each in surface.DOCUMENTED.items()}
    found = {
        module: {name: getattr(importlib.import_module(module), name) for name in names}
        for module, names in listed.items()
    }
    return {
        module: {name: each for name, each in values.items() if not inspect.ismodule(each)}
        for module, values in found.items()
    }


def full_name(value: Any) -> str:
    """The first public one, or else ""."""
    names = (f"{m}.{n}" for m, each in public().items() for n in each if each[n] is value)
    return next(names, "")


@functools.cache
def entries(module: str) -> list[Entry]:
    """Functions, then classes, then the rest."""
    found = [_entry(module, name, each) for name, each in public()[module].items()]
    return sorted(found, key=lambda n: (n.kind != "function", n.kind != "class", n.name.lower()))


def undocumented() -> list[str]:
    """The full names of those with no docstring, but for fields, and methods such as `__len__`."""
    found = [each for each in public() if not sys.modules[each].__doc__]
    for module in public():
        for each in entries(module):
            found += [f"{module}.{each.name}"] * (not each.doc)
            needed = (n for n in each.members if n.kind != "field" and n.name[0] != "_")
            found += [f"{module}.{each.name}.{n.name}" for n in needed if not n.doc]
    return found


def _entry(module: str, name: str, value: Any) -> Entry:
    if inspect.isfunction(value):
        entry = _function(name, value, inspect.getdoc(value) or "")
    elif inspect.isclass(value):
        entry = _class(name, value)
    else:
        assigned = dict(_assignments(_tree(module).body)).get(name)
        doc = assigned.doc if assigned else ""
        doc = doc or getattr(value, "__dict__", {}).get("__doc__") or ""
        kind = full_name(type(value)) or ("dict" if isinstance(value, dict) else str(value))
        keys = f"\n\nIts keys: `{'`, `'.join(value)}`." if doc and isinstance(value, dict) else ""
        entry = Entry(name, "value", inspect.cleandoc(doc) + keys, kind)
    if (first := full_name(value)) != f"{module}.{name}":
        return Entry(name, entry.kind, entry.doc, same_as=first)
    return entry


@functools.cache
def _tree(module: str) -> ast.Module:
    return ast.parse(inspect.getsource(sys.modules[module]))


def _definition(value: Any) -> Any:
    """The last of that name, which follows any overloads."""
    value = inspect.unwrap(value)
    node: Any = _tree(value.__module__)
    for part in value.__qualname__.split("."):
        node = [each for each in node.body if getattr(each, "name", None) == part][-1]
    return node


def _written(annotation: ast.expr | None) -> str:
    """Without the quotes of a forward reference."""
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        return annotation.value
    return ast.unparse(annotation) if annotation else ""


def _function(name: str, function: Any, doc: str, skips_first: bool = False) -> Entry:
    node = _definition(function)
    arguments = (each for each in ast.walk(node.args) if isinstance(each, ast.arg))
    types = {each.arg: _written(each.annotation) for each in arguments}
    if "controls" in types:  # the signature spells them out, with no types
        declared = (n for each in (SearchControls, RunControls) for n in _own_members(each))
        types = {each.name: each.type for each in declared} | types
    parameters = list(inspect.signature(function).parameters.values())[skips_first:]
    return Entry(name, "function", doc, _written(node.returns), list(_listed(parameters, types)))


def _listed(parameters: Sequence[inspect.Parameter], types: dict[str, str]) -> Iterator[str]:
    for kind, group in itertools.groupby(parameters, lambda each: each.kind):
        shown = [each for each in group if each.name[0] != "_" or each.default is each.empty]
        is_starred = any(each.kind is each.VAR_POSITIONAL for each in parameters)
        if kind is inspect.Parameter.KEYWORD_ONLY and shown and not is_starred:
            yield "*"
        for each in shown:
            text = str(each.replace(annotation=each.empty, default=each.empty))
            text += f": {types[each.name]}" if types.get(each.name) else ""
            if each.default is not each.empty:
                text += (" = " if types.get(each.name) else "=") + _default(each.default)
            yield text
        if kind is inspect.Parameter.POSITIONAL_ONLY:
            yield "/"


def _default(value: Any) -> str:
    if type(value) in _PLAIN:
        return repr(value).replace("'", '"')
    return value.__name__ if inspect.isroutine(value) else "..."


def _assignments(body: Sequence[ast.stmt]) -> Iterator[tuple[str, Entry]]:
    """Each name that is set or declared, on `self` too, with the docstring that follows it."""
    for node, following in itertools.zip_longest(body, body[1:]):
        if isinstance(node, ast.AnnAssign):
            target, kind = node.target, _written(node.annotation)
        elif isinstance(node, ast.Assign):
            target, kind = node.targets[0], ""
        else:
            continue
        text = getattr(following.value, "value", "") if isinstance(following, ast.Expr) else ""
        doc = inspect.cleandoc(text) if isinstance(text, str) else ""
        name = ast.unparse(target).removeprefix("self.")
        yield name, Entry(name, "field", doc, kind)


def _own_members(cls: type) -> Iterator[Entry]:
    """Those that its own body defines."""
    body, names = _definition(cls).body, surface.members(cls)
    for name, each in _assignments(body):
        if isinstance(value := vars(cls).get(name), property) and name in names:
            yield Entry(name, "property", value.__doc__ or "")
        elif name in names:
            yield each
    for node in body:
        if not isinstance(node, ast.FunctionDef):
            continue
        doc, value = ast.get_docstring(node) or "", vars(cls)[node.name]
        if node.name == "__init__":  # what it sets is public only if it is described
            yield from (n for name, n in _assignments(node.body) if n.doc and name[0] != "_")
        elif node.name not in names:
            continue
        elif isinstance(value, property | functools.cached_property):
            yield Entry(node.name, "property", doc, _written(node.returns))
        else:
            function = getattr(value, "__func__", value)
            method = _function(node.name, function, doc, not isinstance(value, staticmethod))
            yield method._replace(kind="method" if function is value else "class method")


def _class(name: str, cls: type) -> Entry:
    owners = [each for each in cls.__mro__ if each.__module__.startswith("optidyno.")]
    described = {n for each in owners[1:] if full_name(each) for n in each.__mro__}
    members: dict[str, Entry] = {}
    inherited = set()
    for owner in reversed(owners):
        for each in _own_members(owner):
            base = members.get(each.name, each)
            doc = each.doc or base.doc or _overridden(cls, each.name)
            members[each.name] = each._replace(doc=doc, type=each.type or base.type)
            (inherited.add if owner in described else inherited.discard)(each.name)
    if issubclass(cls, enum.Enum):
        members = {n: each._replace(type=_default(cls[n].value)) for n, each in members.items()}
    bases = (
        full_name(each) or (each.__name__ if each not in owners else "")
        for owner in owners
        for each in owner.__bases__
        if owner not in described and each.__name__ not in ("object", "ABC", "Generic")
    )
    doc, parameters = ast.get_docstring(_definition(cls)) or "", None
    constructor = next((vars(n)["__init__"] for n in owners if "__init__" in vars(n)), None)
    if dataclasses.is_dataclass(cls) or issubclass(cls, tuple):  # its fields have the types
        parameters = list(_listed(list(inspect.signature(cls).parameters.values()), {}))
    elif constructor:
        doc = f"{doc}\n\n{inspect.cleandoc(constructor.__doc__ or '')}".strip()
        parameters = _function(name, constructor, "", skips_first=True).parameters
    if any(each.startswith("_") for each in parameters or ()):  # only optidyno can make one
        parameters = None
    return Entry(
        name,
        "class",
        doc,
        parameters=parameters,
        bases=list(filter(None, bases)),
        members=[each for each in members.values() if each.name not in inherited],
        inherited=sorted(inherited),
    )


def _overridden(cls: type, name: str) -> str:
    """Another library's docstring is not copied, since it changes with that library."""
    foreign = (each for each in cls.__mro__ if not each.__module__.startswith("optidyno."))
    base = next((each for each in foreign if name in vars(each)), None)
    return f"Implements `{base.__name__}.{name}`." if base else ""
