"""Parameters as the command line writes them."""

import math
import re
from collections.abc import Sequence
from typing import Any

from optidyno.core.errors import InvalidInput

_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(:log)?", re.I)


def pairs(flag: str, given: Sequence[str]) -> dict[str, str]:
    """The NAME=TEXT arguments of one flag."""
    found: dict[str, str] = {}
    for each in given:
        name, equals, text = each.partition("=")
        if not equals or not (name := name.strip()):
            raise InvalidInput(f"{flag} needs a name, = and then values, not {each!r}")
        if name in found:
            raise InvalidInput(f"{flag} gives {name!r} twice")
        found[name] = text
    return found


class _Written(float):
    """A number that reaches the command just as it was typed, such as 1e-3 or 0.50."""

    text: str

    def __str__(self) -> str:
        return self.text


def value(text: str) -> Any:
    """A number only if nothing of its text would be lost, as 007's zeros would."""
    if re.fullmatch(r"0|-?[1-9]\d{0,29}", text := text.strip()):
        return int(text)
    if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?", text, re.I) and math.isfinite(
        float(text)
    ):
        number = _Written(text)
        number.text = text
        return number
    return text


def values(text: str) -> Any:
    r"""A range, or a list in which \, is a comma."""
    if found := _RANGE.fullmatch(text.strip()):
        ends = (
            float(each) if re.search("[.eE]", each) else int(each) for each in found.group(1, 2)
        )
        return (*ends, "log") if found[3] else tuple(ends)
    if not text.strip():
        return []
    texts = [each.replace("\\,", ",").strip() for each in re.split(r"(?<!\\),", text)]
    listed = [value(each) for each in texts]
    # Versions such as 3.1 and 3.10 are not one number.
    return listed if len(set(listed)) == len(set(texts)) else texts
