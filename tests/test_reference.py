"""The generated reference is whole and fresh."""

import importlib
import inspect
import re

import pytest
from markdown_it import MarkdownIt

from tests.released import surface
from tools import reference
from tools.reference import names, pages


def test_the_pages_are_those_that_the_docstrings_give():
    stored = (reference.PAGE, *reference.FOLDER.glob("*.md"))
    assert {n: n.read_text("utf-8") for n in stored} == reference.every_page(), "run `make figures`"


def test_every_public_name_has_a_docstring():
    assert names.undocumented() == []


def test_no_public_module_is_left_out():
    listed = map(importlib.import_module, surface.MODULES)
    exported = (getattr(module, name) for module in listed for name in module.__all__)
    modules = {each.__name__ for each in exported if inspect.ismodule(each)}
    assert modules and modules <= names.public().keys()


@pytest.mark.parametrize("module", surface.MODULES)
def test_each_name_has_its_arguments_members_and_whole_docstring(module):
    page = reference.every_page()[reference.FOLDER / f"{module.removeprefix('optidyno.')}.md"]
    for name, value in names.public()[module].items():
        pattern = rf"^## (?:class )?`[\w.]+\.{name}`\n(.*?)(?=^## |\Z)"
        (section,) = re.findall(pattern, page, re.M | re.S)
        is_definition = inspect.isroutine(value) or inspect.isclass(value)
        if not is_definition or names.full_name(value) != f"{module}.{name}":
            continue
        described = surface.describe_names({name: value})[name]
        wanted = [*described.get("parameters", ()), *described.get("members", ())]
        wanted = [each for each in wanted if each[0] != "_"] + re.findall(r"\w+", value.__doc__)
        shown = re.findall(r"\w+", section.replace("\\", "").replace("**Arguments**", "Args"))
        assert set(wanted) <= set(shown), name


def test_a_docstring_s_text_stays_text():
    doc = "Is a*b*c <b> _x_ [y](z), or `a*b`.\n\n"
    doc += "Args:\n    a, b: Two\n        lines: *here*.\n    c: One."
    html = MarkdownIt().render("\n\n".join(pages._doc(doc)))
    assert "<p>Is a*b*c &lt;b&gt; _x_ [y](z), or <code>a*b</code>.</p>" in html
    assert re.findall(r"<li>(.*)</li>", html) == [
        "<strong><code>a, b</code></strong>: Two lines: *here*.",
        "<strong><code>c</code></strong>: One.",
    ]
    assert "```py\nif a:\n    b()\n```" in pages._doc("Example:\n    if a:\n        b()")
