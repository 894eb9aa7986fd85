"""What the cells of a CSV of 0s and 1s mean."""

from contextlib import suppress
from functools import lru_cache

import numpy as np

from optidyno.boolgp.formats.readers import columns, rows
from optidyno.boolgp.problems.problem import Problem, check_names
from optidyno.boolgp.problems.spec import Spec
from optidyno.core import tables
from optidyno.core.errors import InvalidInput

_UNKNOWN, _INVALID = 2, 3
_WORDS = {"false": 0, "no": 0, "true": 1, "yes": 1, **dict.fromkeys(("", "-", "x", "?"), _UNKNOWN)}
_HOW_TO_CHOOSE = (
    "to leave a column out, use --ignore, or choose the others with --inputs and --outputs "
    "(ignore=, inputs= and outputs= in Python)"
)


def parse(name: str, lines: list[str], choice: columns.Choice, noisy: bool) -> Problem:
    """A problem from samples, with a row for each case."""
    sheet = _sheet(lines, choice)
    header, cells, numbers, _ = sheet
    if choice.inputs is None:
        _check_unnamed(sheet)
    inputs, outputs = columns.choose(header, choice, lambda place: _is_binary(cells[place]))
    input_names, output_names = (tuple(header[n] for n in side) for side in (inputs, outputs))
    check_names(input_names, output_names)

    values = np.zeros((len(numbers), len(header)), np.uint8)
    for place in inputs + outputs:
        values[:, place] = np.frombuffer(bytes(map(_value, cells[place])), np.uint8)
    for row, place in np.argwhere(values == _INVALID)[:1]:
        raise InvalidInput(
            f"line {numbers[row]} has {cells[place][row]!r:.40} for {header[place]!r}, "
            f"which must be 0 or 1; {_HOW_TO_CHOOSE}"
        )
    for row, place in np.argwhere(values[:, inputs] == _UNKNOWN)[:1]:
        raise InvalidInput(
            f"line {numbers[row]} has no 0 or 1 for the input {input_names[place]!r}; "
            f"{_HOW_TO_CHOOSE}"
        )
    on, off = values[:, outputs] == 1, values[:, outputs] == 0
    if not (is_given := (on | off).any(axis=0)).all():
        raise InvalidInput(
            f"the output {output_names[is_given.argmin()]!r} has no 0s or 1s; {_HOW_TO_CHOOSE}"
        )
    given = values[:, inputs] == 1
    table = rows.merge(given, on, off, output_names, "lines", np.array(numbers), noisy)
    return Problem(name, input_names, output_names, Spec(len(inputs), len(outputs), table))


def _sheet(lines: list[str], choice: columns.Choice) -> tables.Sheet:
    """Most of a row is 0s and 1s, unless there are columns to leave out."""

    def has_bits(cells: tables.Cells) -> bool:
        return any(_value(cell) <= 1 for cell in cells)

    def has_names(cells: tables.Cells) -> bool:
        return names <= set(map(str.lower, cells))

    names = choice.names
    if (choice.inputs or choice.ignore) and not names <= {"0", "1"}:  # as pandas numbers columns
        return tables.parse(
            lines,
            rows.MAX_ROWS,
            lambda cells: has_bits(cells) and not has_names(cells),
            lambda cells: has_names(cells) and _is_names(cells),
        )
    try:
        return tables.parse(lines, rows.MAX_ROWS, _is_data, _is_names)
    except InvalidInput:
        with suppress(InvalidInput):  # so that the error can name a column of text
            return tables.parse(lines, rows.MAX_ROWS, has_bits, _is_names)
        raise


def _check_unnamed(sheet: tables.Sheet) -> None:
    """Only pandas' index may have values and no name."""
    if not sheet.header[0] and len(sheet.lines) > 2 and set(sheet.columns[0]) == {"0", "1"}:
        raise InvalidInput("the first column has 0s and 1s, but no name")
    for place, column in enumerate(sheet.columns):
        if place and not sheet.header[place] and (stray := next(filter(None, column), None)):
            raise InvalidInput(
                f"line {sheet.lines[column.index(stray)]} has a value in column {place + 1}, "
                "which has no name; name it, or choose the others with --inputs (inputs= in Python)"
            )


@lru_cache(maxsize=256)
def _value(cell: str) -> int:
    try:
        return {0.0: 0, 1.0: 1}.get(float(cell.replace(",", ".")), _INVALID)
    except ValueError:
        return _WORDS.get(cell.lower(), _INVALID)


def _is_data(cells: tables.Cells) -> bool:
    return 2 * sum(_value(cell) <= 1 for cell in cells) > sum(map(bool, cells))


def _is_binary(column: tables.Cells) -> bool:
    """A few mistakes do not make it a column of text."""
    values = bytes(map(_value, column))
    return values.count(0) + values.count(1) > values.count(_INVALID)


def _is_names(cells: tables.Cells) -> bool:
    """A row of data with mistakes in it must not pass for the header."""
    return not any(_value(cell) <= 1 or cell == "-" for cell in cells)
