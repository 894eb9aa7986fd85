"""Describes the tests that are benchmarks, in the terms that describe asv's."""

from __future__ import annotations

import ast
import hashlib
import inspect
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..prepared import SETTINGS, as_setting
from .stand_ins import MARKERS

_FIXTURES = {"benchmark", "codspeed_benchmark"}
_ASKS_FOR_FIXTURE = re.compile(r"getfixturevalue\(.(codspeed_)?benchmark.\)")

Tests = dict[tuple[str, str], dict[str, Any]]
"""For each file and function, its tests by name."""


def benchmarks_among(items: list[Any], tree: str) -> Tests:
    """A name is the node id from the top of the repository, less whatever differs between runs."""
    tests: Tests = defaultdict(dict)
    for item in items:
        if uses_fixture(item) or any(map(item.get_closest_marker, MARKERS)):
            file = item.path.relative_to(tree).as_posix()
            rest = item.nodeid.partition("::")[2]
            name = re.sub(r" at 0x[0-9a-fA-F]+", "", f"{file}::{rest}").replace(f"{tree}/", "")
            siblings = tests[file, rest.partition("[")[0]]
            siblings[f"{name} ({len(siblings)})" if name in siblings else name] = item
    return tests


def uses_fixture(item: Any) -> bool:
    names = getattr(item, "fixturenames", ())
    is_asked_for = "request" in names and _ASKS_FOR_FIXTURE.search(_source(item)[0])
    return bool(is_asked_for) or not _FIXTURES.isdisjoint(names)


def describe(tests: Tests) -> Iterator[dict[str, Any]]:
    """A `place` is a file, a function, a figure or None, the function's tests, and which to run."""
    for (file, function), items in tests.items():
        code, syntax = _source(next(iter(items.values())))
        shared: dict[str, Any] = {
            "module": file,
            "code": code,
            "version": hashlib.sha256(ast.dump(syntax).encode()).hexdigest(),
            "labels": [[]],
            "param_names": [],
            "cache_key": None,
        }
        figures: dict[str, dict[str, Any]] = {}
        for index, (name, item) in enumerate(items.items()):
            common = shared | {"timeout": _timeout(item)}
            options = _options(item)
            is_marked = item.get_closest_marker("benchmark") or None in options
            if uses_fixture(item) or is_marked or item.get_closest_marker("codspeed_benchmark"):
                yield common | {
                    "name": name,
                    "place": [file, function, None, len(items), [[index, name]]],
                    "unit": "seconds",
                    "settings": _settings(options.get(None, {})),
                    "is_timed": True,
                    "times_first_call": _calls_once(syntax),
                }
            for figure in filter(None, options):
                group = _without_seed(item, f"{file}::{function}") or name
                described: dict[str, Any] = common | {
                    "name": f"{group}::{figure}",
                    "place": [file, function, figure, len(items), []],
                    "unit": str(options[figure].get("unit", "unit")),
                    "settings": _settings(options[figure]),
                    "is_timed": False,
                    "times_first_call": False,
                }
                figures.setdefault(described["name"], described)["place"][-1].append([index, name])
        yield from figures.values()


def _options(item: Any) -> dict[str | None, dict[str, Any]]:
    """The markers' keywords for each figure, and under None for the time. The nearest wins."""
    options: dict[str | None, dict[str, Any]] = defaultdict(dict)
    for marker in reversed(list(item.iter_markers("optidyno"))):
        options[str(marker.args[0]) if marker.args else None].update(marker.kwargs)
    for marker in item.iter_markers("benchmark"):
        options[None] = {k: v for k, v in marker.kwargs.items() if k in SETTINGS} | options[None]
    return options


def _settings(options: dict[str, Any]) -> dict[str, Any]:
    """The gate refuses the unknown ones, since a misspelt threshold would go unnoticed."""
    return {name: as_setting(value) for name, value in options.items() if name != "unit"}


def _timeout(item: Any) -> float | None:
    """pytest-timeout's marker."""
    marker = item.get_closest_marker("timeout")
    seconds = marker and marker.kwargs.get("timeout", marker.args[0] if marker.args else None)
    return float(seconds) if seconds else None


def _without_seed(item: Any, function: str) -> str | None:
    """The name that a test shares with those that differ from it only in a parameter `seed`."""
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    if "seed" not in parameters:
        return None
    others = [
        str(value) if isinstance(value, (str, int, float)) else f"{name}{_position(item, name)}"
        for name, value in parameters.items()
        if name != "seed"
    ]
    return f"{function}[{'-'.join(others)}]" if others else function


def _position(item: Any, name: str) -> int:
    """Of this test's value for that parameter, among those of the same function."""
    values = (
        id(each.callspec.params[name])
        for each in item.session.items
        if each.parent is item.parent and getattr(each, "originalname", "") == item.originalname
    )
    return list(dict.fromkeys(values)).index(id(item.callspec.params[name]))


def _source(item: Any) -> tuple[str, ast.AST]:
    try:
        code = textwrap.dedent(inspect.getsource(item.function))
        return code, ast.parse(code)
    except (AttributeError, OSError, TypeError, SyntaxError):
        return "", ast.parse("")


def _calls_once(syntax: ast.AST) -> bool:
    """`pedantic` with one call and no `setup` is how a suite times what cannot be repeated."""
    once = {"rounds": "1", "iterations": "1", "warmup_rounds": "0", "setup": "None"}
    for node in ast.walk(syntax):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "pedantic":
            given = {each.arg: ast.unparse(each.value) for each in node.keywords}
            is_plain = None not in given and len(node.args) <= 3
            return is_plain and all(given.get(name, once[name]) == once[name] for name in once)
    return False
