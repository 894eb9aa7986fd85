"""Command lines with {name} in them. They are split into arguments before any value goes in."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config

Template = list[str]

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_OPERATOR = re.compile(r"\|\|?|;|&|\d?>>?|<|\d?>&\d|\d?>\S+")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh"}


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
    return [["env", *step] if _ASSIGNMENT.match(step[0]) else step for step in steps]


def _split(name: str, text: str) -> list[Template]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InvalidInput(f"cannot split the {name} command {text!r}: {error}") from None
    if operator := next(filter(_OPERATOR.fullmatch, words), None):
        raise InvalidInput(
            f"the {name} command has {operator!r}, but it is not run by a shell; join steps with "
            "&&, or put them in a script"
        )
    return [list(step) for is_joint, step in groupby(words, "&&".__eq__) if not is_joint]


def filled(template: Template, config: Config) -> list[str]:
    """An argument that is left with nothing is dropped, so that "" can stand for no flag."""

    def value(found: re.Match[str]) -> str:
        return str(config[found[1]]) if found[1] in config else found[0]

    words = ((word, _PLACEHOLDER.sub(value, word)) for word in template)
    return [after for before, after in words if after or not before]


def _names(words: Collection[str]) -> set[str]:
    return {name for word in words for name in _PLACEHOLDER.findall(word)}


def _scripts(template: Template) -> Iterator[str]:
    """The arguments that the user hands to a shell of their own, as in `sh -c SCRIPT`."""
    for place, word in enumerate(template):
        if os.path.basename(word) in _SHELLS:
            rest = iter(template[place + 1 :])
            if any(re.fullmatch(r"-[a-z]*c[a-z]*", flag) for flag in rest):
                yield next((each for each in rest if not each.startswith("-")), "")


def check(templates: Sequence[Template], space: Space) -> None:
    """Refuses a parameter that no command uses, or whose value a shell would read as code."""
    used = _names([word for each in templates for word in each])
    in_scripts = _names([script for each in templates for script in _scripts(each)])
    for name, kind in zip(space.names, space.parameters, strict=True):
        if name not in used:
            raise InvalidInput(f"no command uses the parameter {name!r}; write {{{name}}} in one")
        for text in (str(each) for each in kind.listed if not isinstance(each, int | float)):
            if "\0" in text:
                raise InvalidInput(f"a value of {name!r} holds a NUL character")
            if name in in_scripts and text and shlex.quote(text) != text:
                raise InvalidInput(
                    f"the value {text!r} of {name!r} would be read as shell text; pass it as an "
                    f"argument, as in: sh -c 'program \"$1\"' sh {{{name}}}"
                )
