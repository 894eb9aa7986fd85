"""The reference as Markdown: an index, and a page for each module."""

import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from tools.reference import names
from tools.reference.names import Entry

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
FOLDER = PAGE.with_suffix("")
_WIDTH = 80
_GENERATED = "<!-- `make figures` writes this page from the docstrings. -->"
_SECTION = re.compile(r"([A-Z][a-z]+):\n(?= )")
_ITEM = re.compile(r"^([\w*]+(?:, [\w*]+)*): ", re.M)


def every_page() -> dict[Path, str]:
    """The text of each."""
    return {PAGE: text()} | {FOLDER / _file(each): _page(each) for each in names.public()}


def text() -> str:
    """The index."""
    blocks = [
        _GENERATED,
        "# Reference",
        "Every public name, with a link to its signature and its whole docstring. "
        "`optidyno.__version__` is the installed version, and `optidyno COMMAND --help` describes "
        "the command line. Anything else may change.",
    ]
    for module in names.public():
        rows = ["| Name | What it is |", "| --- | --- |"]
        for each in names.entries(module):
            summary = _prose(each.doc.partition("\n\n")[0]).replace("|", "\\|")
            address = _address(each.same_as or f"{module}.{each.name}")
            rows.append(f"| [`{each.name}`]({FOLDER.name}/{address}) | {summary} |")
        blocks += [f"## [`{module}`]({FOLDER.name}/{_file(module)})", "\n".join(rows)]
    return "\n\n".join(blocks) + "\n"


def _short(name: str) -> str:
    """As a program writes it, after `from optidyno import de`."""
    return name.removeprefix("optidyno.") if name.count(".") > 1 else name


def _file(module: str) -> str:
    return f"{module.removeprefix('optidyno.')}.md"


def _heading(module: str, entry: Entry) -> str:
    """The word sets `Fit` apart from `fit`, in an anchor too."""
    return f"{'class ' * (entry.kind == 'class')}`{_short(f'{module}.{entry.name}')}`"


def _address(name: str) -> str:
    module, _, own = name.rpartition(".")
    (entry,) = (each for each in names.entries(module) if each.name == own)
    anchor = re.sub(r"[^\w ]", "", _heading(module, entry)).lower().replace(" ", "-")
    return f"{_file(module)}#{anchor}"


def _link(name: str) -> str:
    return f"[`{_short(name)}`]({_address(name)})" if name.startswith("optidyno.") else f"`{name}`"


def _page(module: str) -> str:
    blocks = [_GENERATED, f"# `{module}`", *_doc(inspect.getdoc(sys.modules[module]) or "")]
    for each in names.entries(module):
        blocks += [f"## {_heading(module, each)}", *_described(each)]
    return "\n\n".join(blocks) + "\n"


def _described(entry: Entry) -> Iterator[str]:
    if entry.same_as:
        yield f"The same as {_link(entry.same_as)}."
        return
    summary, _, rest = entry.doc.partition("\n\n")
    yield from _doc(summary)
    if entry.parameters is not None:
        yield _signature(entry)
    yield from _doc(rest)
    if entry.kind == "value":
        yield f"Type: {_link(entry.type)}."
    if entry.bases:
        inherited = f", with its `{'`, `'.join(entry.inherited)}`" * bool(entry.inherited)
        yield f"A subclass of {' and '.join(map(_link, entry.bases))}{inherited}."
    if values := [each for each in entry.members if each.parameters is None]:
        yield "**Attributes**"
        yield "\n".join(_item(n.name, n.doc, f" (`{n.type}`)" * bool(n.type)) for n in values)
    for each in entry.members:
        if each.parameters is not None:
            yield f"### `{entry.name}.{each.name}`"
            yield from _described(each)


def _signature(entry: Entry) -> str:
    """In a `py` block, since the manual's `python` blocks are run as examples."""
    parameters = entry.parameters or ()
    start = f"{'class' if entry.kind == 'class' else 'def'} {entry.name}("
    end = f") -> {entry.type}" if entry.type else ")"
    code = start + ", ".join(parameters) + end
    if len(code) > _WIDTH:
        lines = [f"{each}," for each in parameters]
        if not any(": " in each for each in lines):
            lines = textwrap.wrap(" ".join(lines), _WIDTH - 4)
        code = "\n".join([start, *(f"    {each}" for each in lines), end])
    decorator = "@classmethod\n" * (entry.kind == "class method")
    return f"```py\n{decorator}{code}\n```"


def _doc(doc: str) -> Iterator[str]:
    """Paragraphs, indented examples, and sections such as `Args:`."""
    for block in filter(None, re.split(r"\n\n+", doc)):
        if block.startswith((" ", ">>>", "Example:\n")):
            code = textwrap.dedent(block.removeprefix("Example:\n"))
            yield from ("**Example**", f"```py\n{code}\n```")
        elif section := _SECTION.match(block):
            yield f"**{section[1].replace('Args', 'Arguments')}**"
            before, *items = _ITEM.split(textwrap.dedent(block[section.end() :]))
            yield from [_prose(before)] * bool(before)
            yield from ["\n".join(map(_item, items[::2], items[1::2]))] * bool(items)
        else:
            yield _prose(block)


def _item(name: str, doc: str, after: str = "") -> str:
    return f"- **`{name}`**{after}: {_prose(doc)}".removesuffix(": ")


def _prose(doc: str) -> str:
    """On one line. Only backquotes are markup in a docstring."""
    parts = " ".join(doc.split()).split("`")
    parts[::2] = (
        re.sub(r"[*\\]|\b_|\](?=[(\[])", r"\\\g<0>", each).replace("<", "&lt;")
        for each in parts[::2]
    )
    return "`".join(parts)
