"""Reads the manual's fenced blocks, and runs those that are examples.

CONTRIBUTING.md says how to write each kind of block.
"""

import contextlib
import doctest
import io
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from optidyno import cli

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in (*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")))}
_FENCED = re.compile(r"^(?:<!-- (\w+): (.*?) -->\n+)?```(\w*)\n((?:.*\n)*?)```$", re.M)
_MEASURED = re.compile(r"(?<![\w:])\d[\d.,]*(?: [µmn]?s\b)?")
_SET_UP = re.compile(r"(\w+=\S+ )*(pip|pipx|uv|make|\S*asv|git clone|\S*python\S* -m (pip|venv)) ")
_CODE = re.compile(
    r"^\s*(\$ |>>> |import |from \S+ import |optidyno [a-z]+ -|python3? |pip |make )", re.M
)


class Block(NamedTuple):
    """`kind` is python, sh, file, output, synopsis, workflow or diagram; or None, for no kind."""

    kind: str | None
    text: str
    needs: str = ""
    name: str = ""


def blocks(text):
    found, last_end = [], 0
    for each in _FENCED.finditer(text):
        key, value, language, body = each.groups()
        follows = found[-1] if found and found[-1].kind in ("python", "sh") else None
        is_adjacent = "\n#" not in text[last_end : each.start()]
        last_end = each.end()
        if key == "file":
            found.append(Block("file", body, name=value))
        elif language in ("python", "sh") and key in (None, "needs"):
            found.append(Block(language, body, value or ""))
        elif language == "text" and body.startswith("usage: "):
            found.append(Block("synopsis", body))
        elif language == "text" and follows and is_adjacent:
            expected = _MEASURED.sub("...", body) if key == "varies" else body
            found.append(Block("output", expected, follows.needs))
        elif language == "yaml":
            found.append(Block("workflow", body))
        else:
            found.append(Block("diagram" if not (language or _CODE.search(body)) else None, body))
    if len(re.findall(r"^\s*(?:```|~~~)", text, re.M)) != 2 * len(found):
        found.append(Block(None, "a fence that is indented, unclosed or of an unknown form"))
    return found


def commands(text):
    return [each for each in text.replace("\\\n", " ").splitlines() if each.strip(" #")]


def is_set_up(command):
    """These would install packages, serve pages or run a whole suite, so they are not run."""
    return bool(_SET_UP.match(command))


def shows(expected, printed):
    """Whether the output is as shown, apart from spacing. `...` stands for any text."""
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(expected, printed, flags)


def run_script(path, *args):
    """In this process, which saves importing everything again."""
    with mock.patch.object(sys, "argv", [str(path), *args]):
        runpy.run_path(str(path), run_name="__main__")


def _run_command(command):
    words = shlex.split(command, comments=True)
    if words[:1] == ["optidyno"] and not {"&&", "|", ">", "||"} & set(words):
        status = cli.main(words[1:])
    else:
        done = subprocess.run(["sh", "-c", command], stdout=subprocess.PIPE, text=True)
        status = done.returncode
        print(done.stdout, end="")
    stated = re.search(r"# exits with (\d+)", command)
    assert status == (int(stated[1]) if stated else 0), f"exit status {status} from {command}"


def run(page, needs="", after_each=lambda scope: None):
    """Run a page's examples that have those needs, in this folder; return the names they made."""
    scope, printed = {"__name__": "manual"}, ""
    for number, block in enumerate(page):
        if block.kind == "file":
            Path(block.name).parent.mkdir(parents=True, exist_ok=True)
            Path(block.name).write_text(block.text, encoding="utf-8")
        elif block.needs != needs:
            continue
        elif block.kind == "output":
            assert shows(block.text, printed), f"the page shows\n{block.text}but got\n{printed}"
        elif block.kind in ("python", "sh"):
            with contextlib.redirect_stdout(io.StringIO()) as output:
                if block.kind == "python":
                    source = Path(f"block_{number}.py").absolute()  # Triton reads a kernel's file
                    source.write_text(block.text, encoding="utf-8")
                    exec(compile(block.text, source, "exec"), scope)
                    after_each(scope)
                else:
                    for each in commands(block.text):
                        if not is_set_up(each):
                            _run_command(each)
            printed = output.getvalue()
    return scope
