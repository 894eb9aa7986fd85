"""Samples of 0s and 1s under a header, separated by commas, semicolons, tabs, bars or spaces."""

import csv
import itertools
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from optidyno.boolgp.formats.readers import rows
from optidyno.boolgp.formats.readers.text import Line
from optidyno.boolgp.problems.problem import Problem, check_names
from optidyno.boolgp.problems.spec import Spec
from optidyno.core.errors import InvalidInput

_SEPARATORS = ",;\t| "
_UNKNOWN = 2
_WORDS = {"false": 0, "no": 0, "true": 1, "yes": 1, **dict.fromkeys(("", "-", "x", "?"), _UNKNOWN)}
_OUTPUT_NAME = r"(out|output|label|target|class|result)[_ ]?[0-9]*"
_MOST_LINES_BEFORE_DATA = 50


def parse(name: str, lines: list[Line], outputs: Sequence[str] | None) -> Problem:
    lines = [(number, line) for number, line in lines if line.strip(_SEPARATORS + '"')]
    first, separator = _find_data(lines)
    header = _cells(lines[first - 1], separator)
    header[0] = header[0].removeprefix("#").strip()  # as NumPy writes it
    body = [line for line in lines[first:] if not _is_comment(line, separator)]
    rows.check_count(len(body))
    # Unnamed columns are pandas' index, or what a spreadsheet leaves at the end of a line.
    if not header[0] and len(body) > 2 and {_cells(n, separator)[0] for n in body} == {"0", "1"}:
        raise InvalidInput("the first column has 0s and 1s, but no name")
    named = [place for place, cell in enumerate(header) if cell]
    chosen = _likely_outputs(header) if outputs is None else [_column(n, header) for n in outputs]
    others = [place for place in named if place not in chosen]
    input_names, output_names = (tuple(header[n] for n in side) for side in (others, chosen))
    check_names(input_names, output_names)

    joined = b"".join(_values(line, separator, header) for line in body)
    values = np.frombuffer(joined, np.uint8).reshape(len(body), -1)
    numbers = np.array([number for number, _ in body])
    if (unknown := np.argwhere(values[:, others] == _UNKNOWN)).size:
        row, place = unknown[0]
        raise InvalidInput(
            f"line {numbers[row]} has no 0 or 1 for the input {input_names[place]!r}"
        )
    on, off = values[:, chosen] == 1, values[:, chosen] == 0
    if not (is_given := (on | off).any(axis=0)).all():
        raise InvalidInput(f"the output {output_names[is_given.argmin()]!r} has no 0s or 1s")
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


@lru_cache(maxsize=256)
def _value(cell: str) -> int | None:
    try:
        return {0.0: 0, 1.0: 1}.get(float(cell.replace(",", ".")))
    except ValueError:
        return _WORDS.get(cell.lower())


def _share_of_bits(line: Line, separator: str) -> float:
    values = [_value(cell) for cell in _cells(line, separator) if cell]
    return (values.count(0) + values.count(1)) / len(values) if len(values) > 1 else 0


def _is_comment(line: Line, separator: str) -> bool:
    """A spreadsheet's errors, such as #N/A, are not."""
    return line[1].startswith("#") and not re.match(
        rf"#[A-Z/0]+[!?]?{re.escape(separator)}", line[1]
    )


def _find_data(lines: list[Line]) -> tuple[int, str]:
    """The first row of data, and its separator. The header is the line before."""
    starts = itertools.product(range(min(len(lines), _MOST_LINES_BEFORE_DATA)), _SEPARATORS)
    for place, separator in starts:
        if _share_of_bits(lines[place], separator) > 0.5:
            break
    else:
        raise InvalidInput("found no rows of 0s and 1s under a header")

    def is_data(at: int) -> bool:
        """Even with mistakes in it, so that it cannot pass for the header."""
        above, cells = (_cells(lines[n], separator) for n in (at - 1, at))
        has_values = any(_value(cell) in (0, 1) or cell == "-" for cell in cells)
        return has_values and len(above) > 1

    while place > 1 and is_data(place - 1):
        place -= 1
    if place == 0:
        raise InvalidInput(f"line {lines[0][0]} is data; a header must name the columns first")
    if len(_cells(lines[place - 1], separator)) < 2:
        raise InvalidInput(f"line {lines[place - 1][0]} should be a header that names each column")
    return place, separator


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


def _values(line: Line, separator: str, header: list[str]) -> bytes:
    number, cells = line[0], _cells(line, separator)
    if any(cells[len(header) :]) or any(header[len(cells) :]):
        raise InvalidInput(
            f"line {number} has {len(cells)} cells, but the header has {len(header)}"
        )
    values = bytearray(len(header))
    for place, (name, cell) in enumerate(zip(header, cells, strict=False)):
        if not name:
            if place and cell:
                raise InvalidInput(
                    f"line {number} has a value in column {place + 1}, which has no name"
                )
        elif (value := _value(cell)) is not None:
            values[place] = value
        else:
            raise InvalidInput(f"line {number} has {cell!r:.40} for {name!r}, which must be 0 or 1")
    return bytes(values)
