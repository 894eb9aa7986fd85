"""Describe the public names, arguments and flags as JSON, and find what a later one has broken."""

import argparse
import enum
import importlib
import inspect
from contextlib import suppress
from unittest import mock

MODULES = [
    f"optidyno{each}"
    for each in (
        "",
        ".de",
        ".de.problems",
        ".boolgp",
        ".bayes",
        ".nemo",
        ".nemo.problems",
        ".meter",
    )
]
# docs/extending.md has the author of a backend import these.
DOCUMENTED = {"optidyno.nemo.backends.search": ["Search"], "optidyno.nemo.kinds": ["Point"]}

_PROTOCOLS = {"__call__", "__len__", "__getitem__", "__iter__", "__bool__", "__enter__", "__exit__"}
_BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
_VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")
_WIDER_NARGS = {None: ("?", "+", "*"), "?": ("*",), "+": ("*",)}


def describe():
    """The surface of whichever optidyno is on the path."""
    listed = {name: importlib.import_module(name).__all__ for name in MODULES} | DOCUMENTED
    public = {
        f"{module}.{name}": getattr(importlib.import_module(module), name)
        for module, names in listed.items()
        for name in names
    }
    return {"names": describe_names(public), "commands": describe_commands(_parser())}


def describe_names(public):
    return {name: _describe(each, public) for name, each in public.items()}


def _describe(thing, public):
    if inspect.isclass(thing):
        return _describe_class(thing, public)
    if inspect.isroutine(thing):
        return {"parameters": _parameters(thing)}
    return {"keys": list(thing)} if isinstance(thing, dict) else {}


def _describe_class(cls, public):
    bases = cls.__mro__[1:]
    described = {
        "bases": [name for name, each in public.items() if any(each is base for base in bases)]
        + [base.__name__ for base in bases if not _is_ours(base) and base.__name__ != "ABC"],
        "members": {
            name: _describe(getattr(cls, name, None), {}) if _is_method(cls, name) else {}
            for name in members(cls)
        },
    }
    if issubclass(cls, enum.Enum):
        return described | {"keys": [f"{each.name}={each.value}" for each in cls]}
    if issubclass(cls, tuple):  # users unpack it, so it cannot even grow
        described["tuple"] = list(cls._fields)
    with suppress(ValueError):  # an exception that keeps the built-in constructor has none
        described["parameters"] = _parameters(cls)
    return described


def _is_ours(cls):
    return cls.__module__.partition(".")[0] in ("optidyno", "tests")


def _is_method(cls, name):
    return inspect.isfunction(member := getattr(cls, name, None)) or inspect.ismethod(member)


def members(cls):
    """The public fields, properties and methods that this project's classes give it."""
    names = {
        name
        for owner in filter(_is_ours, cls.__mro__)
        for name in (*vars(owner), *inspect.get_annotations(owner))
    }
    return sorted(name for name in names if name in _PROTOCOLS or not name.startswith("_"))


def _parameters(function):
    return {
        each.name: {"kind": each.kind.name}
        | ({} if each.default is each.empty else {"default": _shown(each.default)})
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    }


def _shown(default):
    if type(default) is object:
        return "a sentinel"
    return default.__name__ if inspect.isroutine(default) else repr(default)


def _parser():
    """Taken from `main` as it parses, so that the function that builds it may have any name."""
    from optidyno.cli import main

    stop = mock.patch.object(
        argparse.ArgumentParser, "parse_args", autospec=True, side_effect=SystemExit
    )
    with stop as parse, suppress(SystemExit):
        main([])
    return parse.call_args.args[0]


def describe_commands(parser):
    (commands,) = (n for n in parser._actions if isinstance(n, argparse._SubParsersAction))
    return {
        name: {
            "positionals": [_argument(n) for n in command._actions if not n.option_strings],
            "flags": {flag: _argument(n) for n in command._actions for flag in n.option_strings},
        }
        for name, command in commands.choices.items()
    }


def _argument(action):
    return {
        "name": action.dest,
        "nargs": action.nargs,
        "choices": action.choices and [str(each) for each in action.choices],
        "default": None if action.default is None else str(action.default),
        "required": action.required and action.nargs != "*",
        "repeats": isinstance(action, argparse._AppendAction),
    }


def breaks(old, new):
    """Each way in which a program written against `old` could fail with `new`."""
    return [
        *_each_breaks("", old["names"], new["names"], _name_breaks),
        *_each_breaks("optidyno ", old["commands"], new["commands"], _command_breaks),
    ]


def _each_breaks(prefix, old, new, compare):
    for name, each in old.items():
        if name in new:
            yield from compare(prefix + name, each, new[name])
        else:
            yield f"{prefix}{name} is gone"


def _name_breaks(where, old, new):
    for part in ("bases", "keys"):
        yield from (
            f"{where} has lost {n}" for n in old.get(part, ()) if n not in new.get(part, ())
        )
    if "tuple" in old and old["tuple"] != new.get("tuple"):
        yield f"{where} no longer unpacks as {old['tuple']}"
    members = old.get("members", {}), new.get("members", {})
    yield from _each_breaks(f"{where}.", *members, _name_breaks)
    if "parameters" in old and "parameters" not in new:
        yield f"{where} cannot be called"
    elif "parameters" in old:
        yield from _signature_breaks(where, old["parameters"], new["parameters"])
    elif "parameters" in new and not old:
        yield f"{where} must now be called"


def _signature_breaks(where, old, new):
    yield from _each_breaks(f"{where}: ", old, new, _parameter_breaks)
    before, after = ([k for k, v in n.items() if v["kind"] in _BY_POSITION] for n in (old, new))
    if before != after[: len(before)]:
        yield f"{where} took {before} by position, and now takes {after}"
    for name, each in new.items():
        if name not in old and "default" not in each and each["kind"] not in _VARIADIC:
            yield f"{where}: {name} is new and required"


def _parameter_breaks(where, old, new):
    if new["kind"] not in (old["kind"], "POSITIONAL_OR_KEYWORD"):
        yield f"{where} was {old['kind']}, and is {new['kind']}"
    if "default" in old and old["default"] != new.get("default"):
        yield f"{where} had the default {old['default']}, and has {new.get('default', 'none')}"


def _command_breaks(where, old, new):
    yield from _each_breaks(f"{where} ", old["flags"], new["flags"], _argument_breaks)
    before, after = ({n["name"]: n for n in each["positionals"]} for each in (old, new))
    yield from _each_breaks(f"{where} ", before, after, _argument_breaks)
    if list(before) != list(after)[: len(before)]:
        yield f"{where} took {list(before)} by position, and now takes {list(after)}"
    for name, each in (new["flags"] | after).items():
        if each["required"] and not (old["flags"] | before).get(name, {}).get("required"):
            yield f"{where} {name} is now required"


def _argument_breaks(where, old, new):
    if new["nargs"] not in (old["nargs"], *_WIDER_NARGS.get(old["nargs"], ())):
        yield f"{where} had nargs={old['nargs']}, and has {new['nargs']}"
    if new["choices"] and not (old["choices"] and set(old["choices"]) <= set(new["choices"])):
        yield f"{where} now takes only {new['choices']}"
    if not old["required"] and old["default"] != new["default"]:
        yield f"{where} had the default {old['default']}, and has {new['default']}"
    if old["repeats"] and not new["repeats"]:
        yield f"{where} cannot be repeated"
