"""IWLS truth tables: a line for each output, from the all-ones input down to the all-zeros one."""

import re

import numpy as np

from optidyno.boolgp.circuits import words
from optidyno.boolgp.formats.readers import rows
from optidyno.boolgp.formats.readers.text import Line
from optidyno.boolgp.problems.problem import Problem, check_size, default_outputs, numbered
from optidyno.boolgp.problems.spec import Spec, Table
from optidyno.core.errors import InvalidInput

_TITLE = r"[^\W\d]{2}"


def parse(name: str, lines: list[Line]) -> Problem:
    if len(lines) > 1 and re.search(_TITLE, lines[0][1]) and len(lines[0][1]) != len(lines[1][1]):
        lines = lines[1:]
    check_size(1, len(lines))
    cases = len(lines[0][1])
    for number, line in lines:
        if stray := re.search("[^01-]", line):
            raise InvalidInput(f"line {number} has {stray[0]!r}, where only 0, 1 and - belong")
        if len(line) != cases:
            raise InvalidInput(
                f"line {number} has {len(line):,} values, but line {lines[0][0]} has {cases:,}"
            )
    if cases < 2 or cases.bit_count() != 1:
        raise InvalidInput(
            f"line {lines[0][0]} has {cases:,} values; it needs 2, 4, 8 or another power of two"
        )
    rows.check_count(cases)
    inputs = cases.bit_length() - 1
    symbols = np.array([np.frombuffer(line[::-1].encode(), np.uint8) for _, line in lines])
    table = Table(words.every_case(inputs), symbols == ord("1"), symbols != ord("-"))
    return Problem(
        name, numbered("x", inputs), default_outputs(len(lines)), Spec(inputs, len(lines), table)
    )
