"""Writes docs/reference.md, which lists every public name, from the signatures and docstrings."""

import importlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from optidyno.core.files import write_atomically

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
MODULES = ("", ".de", ".de.problems", ".boolgp", ".bayes", ".nemo", ".nemo.problems", ".meter")
_HEADER = """# Reference

Every public name. `help()` has each one's arguments. `make figures` writes this page.
"""


def text() -> str:
    """The whole page."""
    return "\n".join([_HEADER, *(line for each in MODULES for line in _section(f"optidyno{each}"))])


def _section(name: str) -> Iterator[str]:
    module = importlib.import_module(name)
    yield f"## `{name}`\n\n| Name | What it is |\n| --- | --- |"
    for public in sorted(module.__all__, key=str.lower):
        if not inspect.ismodule(value := getattr(module, public)):
            yield f"| `{public}{_arguments(value)}` | {_summary(value)} |"
    yield ""


def _arguments(value: Any) -> str:
    """A function's required ones."""
    if not inspect.isfunction(value):
        return ""
    every = inspect.signature(value).parameters.values()
    required = [each.name for each in every if each.default is each.empty]
    return f"({', '.join(required + ['...'] * (len(required) < len(every)))})"


def _summary(value: Any) -> str:
    if isinstance(value, dict):
        return f"By name: {', '.join(value)}."
    if not (inspect.isfunction(value) or inspect.isclass(value)):
        return f"A `{type(value).__name__}`."
    return " ".join((inspect.getdoc(value) or "").partition("\n\n")[0].split()).replace("|", "\\|")


if __name__ == "__main__":
    write_atomically(PAGE, text())
