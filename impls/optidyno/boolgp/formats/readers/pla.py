"""The syntax of the rows of Espresso's PLA files. `cubes.py` gives them their meaning."""

import re

import numpy as np

from optidyno.boolgp.formats.readers import cubes, pla_keywords, rows
from optidyno.boolgp.formats.readers.text import Line
from optidyno.boolgp.problems.problem import Problem
from optidyno.core.errors import InvalidInput

_PLAIN = str.maketrans("2xX", "---", " \t|")
# Espresso's reader takes 3 for 0, whatever the type.
_DIGITS = str.maketrans("34", "01")


def parse(name: str, lines: list[Line], noisy: bool) -> Problem:
    header, body = pla_keywords.parse(lines)
    inputs, outputs, paired = len(header.inputs), len(header.outputs), header.paired
    joined = _join_rows(body, inputs - paired, paired, outputs)
    number, promised = header.promised
    if len(joined) < promised:
        raise InvalidInput(
            f"line {number} promises {promised:,} rows, but there are {len(joined):,}; "
            "the file may be cut short"
        )
    rows.check_count(max(len(joined), 1))
    if paired:
        joined = _without_pairs(joined, inputs - paired, paired)
    text = "".join(row for _, row in joined).translate(_DIGITS)
    symbols = np.frombuffer(text.encode(), np.uint8).reshape(-1, inputs + outputs)
    cover = cubes.Cover(
        symbols[:, :inputs],
        symbols[:, inputs:],
        np.array([number for number, _ in joined]),
        header.outputs,
    )
    return Problem(name, header.inputs, header.outputs, cubes.to_spec(cover, header.kind, noisy))


def _join_rows(body: list[Line], plain: int, paired: int, outputs: int) -> list[Line]:
    """A long row may go on over several lines, but each row starts its own."""
    joined: list[Line] = []
    shape = re.compile(f"[01-]{{{plain}}}[01]{{{2 * paired}}}[0134~-]{{{outputs}}}")
    start, row, width = 0, "", plain + 2 * paired + outputs
    for number, line in body:
        fields = re.split(r"[\s|]+", line.strip(" \t|"))
        start, is_whole = start if row else number, not row and len(fields) == 2
        row += line.translate(_PLAIN)
        if stray := re.search("[^0134~-]", row):
            raise InvalidInput(f"line {number} has {stray[0]!r}, where only 0, 1, - and ~ belong")
        if len(row) < width:
            continue
        if not shape.fullmatch(row) or (is_whole and not paired and len(fields[0]) != plain):
            break
        joined.append((start, row))
        row = ""
    if row:
        raise InvalidInput(
            f"line {start} is not a row of {plain + paired} inputs and {outputs} outputs"
        )
    return joined


def _without_pairs(joined: list[Line], plain: int, paired: int) -> list[Line]:
    """A pair says whether an input may be 0, and whether 1. With neither, a row covers nothing."""
    kept, end, symbols = [], plain + 2 * paired, {"10": "0", "01": "1", "11": "-"}
    for number, row in joined:
        if "00" not in (pairs := [row[at : at + 2] for at in range(plain, end, 2)]):
            kept.append((number, row[:plain] + "".join(symbols[p] for p in pairs) + row[end:]))
    return kept
