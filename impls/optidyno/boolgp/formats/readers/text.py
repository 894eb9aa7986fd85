"""A file as numbered lines, whatever its encoding and line ends."""

import re
from pathlib import Path

from optidyno.boolgp.formats.readers.rows import MAX_ROWS
from optidyno.core import files
from optidyno.core.errors import InvalidInput

MAX_BYTES = 2**26
MAX_LINES = MAX_ROWS + 2**12  # with room for a header and comments

Line = tuple[int, str]


def lines_of(path: Path) -> list[Line]:
    """Stripped of spaces, without those that are blank."""
    content = files.read_text(path, MAX_BYTES).rstrip("\n")
    if (count := content.count("\n") + 1) > MAX_LINES:
        raise InvalidInput(f"it has {count:,} lines, and the limit is {MAX_LINES:,}")
    found = enumerate(content.split("\n"), 1)
    lines = [(number, line.strip(" \xa0\x1a")) for number, line in found if line.strip()]
    if not lines:
        raise InvalidInput("the file is empty")
    return lines


def without_comments(lines: list[Line]) -> list[Line]:
    """A comment starts at a # that begins a line or follows a space, so a name may hold one."""
    cut = (
        (number, re.split(r"(?:^|\s)#", line)[0] if "#" in line else line) for number, line in lines
    )
    return [(number, line.strip()) for number, line in cut if line.strip()]
