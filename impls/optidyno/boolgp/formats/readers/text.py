"""The lines of a PLA or a truth table, without their comments."""

import re

MAX_BYTES = 2**26

Line = tuple[int, str]


def numbered(lines: list[str]) -> list[Line]:
    """The lines that are not blank, each with its number.

    A comment starts at a # that begins a line or follows a space, so a name may hold one.
    """
    cut = (re.split(r"(?:^|\s)#", line)[0] if "#" in line else line for line in lines)
    return [(n, kept) for n, line in enumerate(cut, 1) if (kept := line.strip("\x1a").strip())]
