"""Samples of 0s and 1s under a header, separated by commas, semicolons, tabs, bars or spaces."""

import csv
from collections.abc import Sequence

import numpy as np

from optidyno.boolgp.problem import Problem, check_names
from optidyno.boolgp.readers import rows
from optidyno.boolgp.readers.text import Line
from optidyno.boolgp.spec import Spec
from optidyno.errors import InvalidInput

_SEPARATORS = ",;\t| "
_UNKNOWN = 2
_VALUES = {
    **dict.fromkeys(("0", "0.0", "0,0", "false"), 0),
    **dict.fromkeys(("1", "1.0", "1,0", "true"), 1),
    **dict.fromkeys(("", "-", "x", "?"), _UNKNOWN),
}
_MOST_LINES_BEFORE_DATA = 50


def parse(name: str, lines: list[Line], outputs: Sequence[str] | None) -> Problem:
    lines = [(number, line) for number, line in lines if line.strip(_SEPARATORS + '"')]
    first, separator = _find_data(lines)
    header, body = (
        _cells(lines[first - 1], separator),
        [each for each in lines[first:] if each[1][0] != "#"],
    )
    rows.check_count(len(body))
    header[0] = header[0].removeprefix("#").strip()  # as NumPy writes it
    # Unnamed columns are pandas' index, or what a spreadsheet leaves at the end of a line.
    named = [place for place, cell in enumerate(header) if cell]
    chosen = named[-1:] if outputs is None else [_column(each, header) for each in outputs]
    others = [place for place in named if place not in chosen]
    input_names, output_names = (
        tuple(header[place] for place in side) for side in (others, chosen)
    )
    check_names(input_names, output_names)

    values = np.array([_values(line, separator, header) for line in body], np.uint8)
    numbers = np.array([number for number, _ in body])
    if (unknown := np.argwhere(values[:, others] == _UNKNOWN)).size:
        row, place = unknown[0]
        raise InvalidInput(
            f"line {numbers[row]} has no 0 or 1 for the input {input_names[place]!r}"
        )
    on, off = values[:, chosen] == 1, values[:, chosen] == 0
    table = rows.merge(values[:, others] == 1, on, off, output_names, "lines", numbers)
    return Problem(name, input_names, output_names, Spec(len(others), len(chosen), table))


def _cells(line: Line, separator: str) -> list[str]:
    number, content = line
    if '"' not in content:
        cells = content.split(None if separator == " " else separator)
    else:
        try:
            cells = next(csv.reader([content], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InvalidInput(f"line {number}: {error}") from None
    return [cell.strip() for cell in cells]


def _find_data(lines: list[Line]) -> tuple[int, str]:
    """The first row of 0s and 1s, and its separator. The header is the line before."""
    for place, line in enumerate(lines[:_MOST_LINES_BEFORE_DATA]):
        for separator in _SEPARATORS:
            cells = [_VALUES.get(cell.lower()) for cell in _cells(line, separator) if cell]
            if len(cells) > 1 and 2 * (cells.count(0) + cells.count(1)) > len(cells):
                if place == 0:
                    raise InvalidInput(
                        f"line {line[0]} is data; a header must name the columns first"
                    )
                if len(_cells(lines[place - 1], separator)) > 1:
                    return place, separator
                raise InvalidInput(
                    f"line {lines[place - 1][0]} should be a header, with a name for each column"
                )
    raise InvalidInput("found no rows of 0s and 1s under a header")


def _column(name: str, header: list[str]) -> int:
    matches = [place for place, cell in enumerate(header) if cell and cell == name] or [
        place for place, cell in enumerate(header) if cell and cell.lower() == str(name).lower()
    ]
    if len(matches) != 1:
        raise InvalidInput(f"{name!r} must name one column, of {', '.join(map(repr, header))}")
    return matches[0]


def _values(line: Line, separator: str, header: list[str]) -> list[int]:
    cells = _cells(line, separator)
    if any(cells[len(header) :]) or any(header[len(cells) :]):
        raise InvalidInput(
            f"line {line[0]} has {len(cells)} cells, but the header has {len(header)}"
        )
    values = [0] * len(header)
    for place, (name, cell) in enumerate(zip(header, cells, strict=False)):
        if not name:
            if place and cell:
                raise InvalidInput(
                    f"line {line[0]} has a value in column {place + 1}, which has no name"
                )
        elif (value := _VALUES.get(cell.lower())) is not None:
            values[place] = value
        else:
            raise InvalidInput(
                f"line {line[0]} has {cell!r:.40} for {name!r}, which must be 0 or 1"
            )
    return values
