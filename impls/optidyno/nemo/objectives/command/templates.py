"""Command lines with {name} in them. They are split into arguments before any value goes in."""

import os
import re
import shlex
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from optidyno.core import shell
from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config

Template = list[str]

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_OPERATOR = re.compile(r"\|\|?|;|&|\d?>>?|<|\d?>&\d|\d?>\S+")
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh"}
_WINDOWS_SHELL = re.compile(r"(.*[/\\])?(cmd|powershell|pwsh)(\.exe)?|.*\.(bat|cmd)", re.I)
_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]*")


def steps_of(name: str, given: Any) -> list[Template]:
    """A list is one command's arguments. A string is split as a shell would, with && between."""
    if given is None:
        return []
    if isinstance(given, str):
        steps = _split(name, given)
    elif isinstance(given, Sequence) and all(isinstance(n, str | os.PathLike) for n in given):
        steps = [[os.fspath(each) for each in given]]
    else:
        raise InvalidInput(f"{name} must be a string or a list of strings, not {given!r:.80}")
    if not steps or not all(steps):
        raise InvalidInput(f"the {name} command is empty")
    if any("\0" in word for step in steps for word in step):
        raise InvalidInput(f"the {name} command holds a NUL character")
    return [["env", *step] if ASSIGNMENT.match(step[0]) else step for step in steps]


def _split(name: str, text: str) -> list[Template]:
    try:
        words = shell.split(text)
    except ValueError as error:
        raise InvalidInput(f"cannot split the {name} command {text!r}: {error}") from None
    if operator := next(filter(_OPERATOR.fullmatch, words), None):
        raise InvalidInput(
            f"the {name} command has {operator!r}, but it is not run by a shell; join steps with "
            "&&, or put them in a script"
        )
    return [list(step) for is_joint, step in groupby(words, "&&".__eq__) if not is_joint]


def as_text(word: str, config: Config) -> str:
    """The word, with each `{name}` filled in."""
    return _PLACEHOLDER.sub(lambda found: str(config.get(found[1], found[0])), word)


def _arguments(value: Any, is_split: bool) -> list[str]:
    if isinstance(value, list | tuple):
        return [text for each in value if (text := str(each))]
    if is_split:
        return shell.split(str(value))
    return [text] if (text := str(value)) else []


def filled(template: Template, config: Config) -> list[str]:
    """An argument that is left with nothing is dropped, so that "" can stand for no flag."""
    arguments = []
    for word in template:
        if (whole := _PLACEHOLDER.fullmatch(word)) and (name := _name(whole[1], config)) in config:
            arguments += _arguments(config[name], is_split=name != whole[1])
        elif (text := as_text(word, config)) or not word:
            arguments.append(text)
    return arguments


def _name(written: str, known: Collection[str]) -> str:
    return written if written in known else written.removeprefix("*")


def names_in(templates: Iterable[Template], known: Collection[str]) -> set[str]:
    """Those of the known parameters that the commands use."""
    written = (each for step in templates for word in step for each in _PLACEHOLDER.findall(word))
    return {_name(each, known) for each in written}.intersection(known)


def _scripts(template: Template) -> Iterator[str]:
    """The arguments that the user hands to a shell of their own, as in `sh -c SCRIPT`."""
    for place, word in enumerate(template):
        if os.path.basename(word).removesuffix(".exe") in _SHELLS:
            rest = iter(template[place + 1 :])
            if any(re.fullmatch(r"-[a-z]*c[a-z]*", flag) for flag in rest):
                yield next((each for each in rest if not each.startswith("-")), "")


def _windows_scripts(template: Template) -> Template:
    """Those that cmd or PowerShell reads. Windows passes even a batch file's as a line of code."""
    starts = (place for place, word in enumerate(template) if _WINDOWS_SHELL.fullmatch(word))
    return template[next(starts, len(template)) :] if sys.platform == "win32" else []


def check(templates: Sequence[Template], space: Space) -> None:
    """Refuses a parameter that no command uses, or whose value a shell would read as code."""
    words = [word for each in templates for word in each]
    used = names_in(templates, space.names)
    in_scripts = names_in((list(_scripts(each)) for each in templates), space.names)
    in_windows_scripts = names_in(map(_windows_scripts, templates), space.names)
    for name, kind in zip(space.names, space.parameters, strict=True):
        if name not in used:
            raise InvalidInput(f"no command uses the parameter {name!r}; write {{{name}}} in one")
        star = f"{{*{name}}}"
        starred = [word for word in words if star in word and f"*{name}" not in space.names]
        if part := next((word for word in starred if word != star), None):
            raise InvalidInput(f"{star} must be a whole argument, and not a part of {part!r:.80}")
        for value in (each for each in kind.listed if not isinstance(each, int | float)):
            text = str(value)
            try:
                arguments = _arguments(value, is_split=bool(starred))
            except ValueError as error:
                raise InvalidInput(
                    f"cannot split the value {text!r} of {name!r}: {error}"
                ) from None
            if any("\0" in each for each in arguments):
                raise InvalidInput(f"a value of {name!r} holds a NUL character")
            if name in in_scripts and text and shlex.quote(text) != text:
                raise InvalidInput(
                    f"the value {text!r} of {name!r} would be read as shell text; pass it as an "
                    f"argument, as in: sh -c 'program \"$1\"' sh {{{name}}}"
                )
            if name in in_windows_scripts and not all(map(_PLAIN_ON_WINDOWS.fullmatch, arguments)):
                raise InvalidInput(
                    f"the value {text!r} of {name!r} would be read as shell text; run the program "
                    "itself, and not through cmd, PowerShell or a batch file"
                )
