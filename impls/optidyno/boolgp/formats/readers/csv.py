"""What a CSV of 0s and 1s means: its cells' values, and which columns are outputs."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from optidyno.boolgp.formats.readers import rows
from optidyno.boolgp.problems.problem import Problem, check_names
from optidyno.boolgp.problems.spec import Spec
from optidyno.core import tables
from optidyno.core.errors import InvalidInput

_UNKNOWN, _INVALID = 2, 3
_WORDS = {"false": 0, "no": 0, "true": 1, "yes": 1, **dict.fromkeys(("", "-", "x", "?"), _UNKNOWN)}
_OUTPUT_NAME = r"(out|output|label|target|class|result)[_ ]?[0-9]*"


def parse(name: str, lines: list[str], outputs: Sequence[str] | None) -> Problem:
    """A problem from samples, with a row for each case."""
    header, columns, numbers, _ = tables.parse(lines, rows.MAX_ROWS, _is_data, _is_names)
    if not header[0] and len(numbers) > 2 and set(columns[0]) == {"0", "1"}:
        raise InvalidInput("the first column has 0s and 1s, but no name")
    chosen = _likely_outputs(header) if outputs is None else [_column(n, header) for n in outputs]
    others = [place for place, cell in enumerate(header) if cell and place not in chosen]
    input_names, output_names = (tuple(header[n] for n in side) for side in (others, chosen))
    check_names(input_names, output_names)

    values = np.zeros((len(numbers), len(header)), np.uint8)
    for place, column in enumerate(columns):
        if header[place]:
            values[:, place] = np.frombuffer(bytes(map(_value, column)), np.uint8)
        elif place and (stray := next(filter(None, column), None)):
            raise InvalidInput(
                f"line {numbers[column.index(stray)]} has a value in column {place + 1}, "
                "which has no name"
            )
    for row, place in np.argwhere(values == _INVALID)[:1]:
        raise InvalidInput(
            f"line {numbers[row]} has {columns[place][row]!r:.40} for {header[place]!r}, "
            "which must be 0 or 1"
        )
    for row, place in np.argwhere(values[:, others] == _UNKNOWN)[:1]:
        raise InvalidInput(
            f"line {numbers[row]} has no 0 or 1 for the input {input_names[place]!r}"
        )
    on, off = values[:, chosen] == 1, values[:, chosen] == 0
    if not (is_given := (on | off).any(axis=0)).all():
        raise InvalidInput(f"the output {output_names[is_given.argmin()]!r} has no 0s or 1s")
    table = rows.merge(values[:, others] == 1, on, off, output_names, "lines", np.array(numbers))
    return Problem(name, input_names, output_names, Spec(len(others), len(chosen), table))


@lru_cache(maxsize=256)
def _value(cell: str) -> int:
    try:
        return {0.0: 0, 1.0: 1}.get(float(cell.replace(",", ".")), _INVALID)
    except ValueError:
        return _WORDS.get(cell.lower(), _INVALID)


def _is_data(cells: tables.Cells) -> bool:
    return 2 * sum(_value(cell) <= 1 for cell in cells) > sum(map(bool, cells))


def _is_names(cells: tables.Cells) -> bool:
    """A row of data with mistakes in it must not pass for the header."""
    return not any(_value(cell) <= 1 or cell == "-" for cell in cells)


def _likely_outputs(header: list[str]) -> list[int]:
    names = {place: cell.lower() for place, cell in enumerate(header) if cell}

    def matching(pattern: str) -> list[int]:
        return [place for place, name in names.items() if re.fullmatch(pattern, name)]

    # y is as often an input, as in x, y, z. So it counts only at one end.
    first, last, ys = min(names, default=0), max(names, default=0), matching("y_?[0-9]*")
    return matching(_OUTPUT_NAME) or (ys if last in ys or ys == [first] else [last])


def _column(name: str, header: list[str]) -> int:
    matches = [place for place, cell in enumerate(header) if cell and cell == name] or [
        place for place, cell in enumerate(header) if cell and cell.lower() == str(name).lower()
    ]
    if len(matches) != 1:
        raise InvalidInput(f"{name!r} must name one column, of {', '.join(map(repr, header))}")
    return matches[0]
