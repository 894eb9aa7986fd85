"""Installs projects into folders with our pip, for any interpreter, and adds nothing to that."""

import re
import subprocess
import sys
import tomllib
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optidyno.harness.builds import process_group

_ALWAYS = ("--quiet", "--no-deps", "--disable-pip-version-check", "--no-input", "--use-pep517")
_ANY_TOOLS = ("--no-index", "--no-build-isolation", "--no-cache-dir")
_OWN_TOOLS = (*_ANY_TOOLS, "--check-build-dependencies")
_FETCHED_TOOLS = ("--retries=1",)
_SETTINGS = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0"}
_LACKS_TOOLS = re.compile(
    r"Some build dependencies for .* are missing: (?P<missing>.*)\.$"
    r"|Some build dependencies for .* conflict with .*?: (?P<other>.*)\.$"
    r"|invalid command 'bdist_(?P<wheel>wheel)'"
    r"|(?:No module named|Cannot import|Cannot import build backend) '(?P<backend>[\w.]+)'",
    re.MULTILINE,
)
_NOT_FETCHED = re.compile(
    r"install(ing)? build dependencies.* did not run|Backend-?Unavailable", re.I
)


@dataclass
class Installation:
    """One project to install in `site`. `problem` says why it failed, if it did."""

    source: Path
    site: Path
    variables: dict[str, str]
    problem: str | None = None


def install(installations: list[Installation], python: str, timeout: float) -> None:
    """All at once. Build tools that the environment lacks are fetched for the build alone."""

    def attempt(options: tuple[str, ...], chosen: Iterable[Installation]) -> None:
        _attempt(list(chosen), python, timeout, options)

    # Unchecked, a build that lacks Cython may quietly leave out its compiled code.
    are_declared = any("build-system" in read_pyproject(each.source) for each in installations)
    attempt(_OWN_TOOLS if are_declared else _ANY_TOOLS, installations)
    # Many projects ask for wheel, which setuptools no longer needs.
    attempt(_ANY_TOOLS, (each for each in installations if _lack(each).get("missing") == "'wheel'"))
    lacking = [(each, lack) for each in installations if (lack := _lack(each))]
    attempt(_FETCHED_TOOLS, (each for each, _ in lacking))
    for each, lack in lacking:
        if _NOT_FETCHED.search(each.problem or ""):
            if "other" in lack:  # with no index, another version may do
                attempt(_ANY_TOOLS, [each])
            if each.problem:
                (tools,) = lack.values()
                each.problem = f"{python} lacks a build tool, and pip could not fetch it: {tools}"


def read_pyproject(source: Path) -> dict[str, Any]:
    try:
        return tomllib.loads((source / "pyproject.toml").read_text(errors="replace"))
    except FileNotFoundError:
        return {}
    except tomllib.TOMLDecodeError:
        return {"build-system": {}}  # so that pip gets to say what is wrong


def _lack(installation: Installation) -> dict[str, str]:
    found = _LACKS_TOOLS.search(installation.problem or "")
    return {kind: tools for kind, tools in found.groupdict().items() if tools} if found else {}


def _attempt(
    installations: list[Installation], python: str, timeout: float, options: tuple[str, ...]
) -> None:
    other = [] if python == sys.executable else ["--python", python]
    pip = [sys.executable, "-m", "pip", *other, "install", *_ALWAYS, *options, "--target"]
    with ExitStack() as stack:
        running = []
        for each in installations:
            command, folder = [*pip, str(each.site), str(each.source)], each.site.parent
            log = stack.enter_context((folder / "build.log").open("wb"))
            variables = each.variables | _SETTINGS | {"TMPDIR": str(folder)}
            started = process_group.running(command, log, cwd=folder, env=variables)
            running.append(stack.enter_context(started))
        for each, process in zip(installations, running, strict=True):
            try:
                log_path = each.site.parent / "build.log"
                has_failed = process.wait(timeout)
                each.problem = f"{log_path.read_text(errors='replace')}\n" if has_failed else None
            except subprocess.TimeoutExpired:
                remedy = 'raise "install_timeout" in asv.conf.json'
                each.problem = f"it took over {timeout:g} s; {remedy}"
