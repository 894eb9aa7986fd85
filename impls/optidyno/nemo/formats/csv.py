"""A header and rows, separated by commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.formats import cells, columns
from optidyno.nemo.history import FAILED, STATUSES, Measurement
from optidyno.nemo.objectives.table import Row, matching
from optidyno.nemo.spaces.parameters import is_number

Line = tuple[int, list[str]]

_SEPARATORS = ",;\t|"
_LINES_SAMPLED = 60
_SUCCESS = {"", "ok", "true", "1", "yes", "success", "pass", "passed", "correct", "valid", "done"}
_DECIMAL_COMMA = re.compile(r"[-+−]?[0-9]+,[0-9]+([eE][-+]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2},[0-9]{3}")
_LIKE_A_NUMBER = re.compile(r"[-+−(<>~$€£']?\s*\.?[0-9]|.*\s[0-9]+\.[0-9]+$")
_UNIT = re.compile(r"[-–]?|%|[\[(].*[\])]|[nuµμmkg]?i?(s|w|j|b|hz)(/s)?", re.I)


def parse(
    text: str, parameters: Sequence[str] | None, metrics: Sequence[str], where: Mapping[str, Any]
) -> list[Row]:
    cells.check_count(text.count("\n") - _LINES_SAMPLED)
    header, body = _header_and_body(text)
    numbers = [number for number, _ in body]
    table = {
        name: _column(name, [row[place] for _, row in body], numbers)
        for place, name in enumerate(header)
        if name  # one without is pandas' index, or what a spreadsheet leaves at the end
    }
    names = list(table)
    measured = [matching(name, names, "column") for name in metrics]
    for name, value in where.items():
        name = matching(name, names, "column")
        kept = cells.rows_with(name, value, table[name])
        table = {each: [column[row] for row in kept] for each, column in table.items()}
        numbers = [numbers[row] for row in kept]
    if parameters is None:
        chosen = columns.likely_parameters(table, measured)
    else:
        chosen = [matching(name, names, "column") for name in parameters]
    if not chosen:
        raise InvalidInput("no column looks like a parameter; name them")
    status = next((n for n in names if columns.STATUS.fullmatch(n) and n not in chosen), None)
    others = [n for n in names if n in measured or (n not in chosen and n != status)]
    others = [n for n in others if n in measured or not columns.COUNTER.fullmatch(n)]
    for name in others:
        if name in measured or any(map(is_number, table[name])):
            _check_numbers(name, table[name], numbers)
    rows = [dict(zip(table, each, strict=True)) for each in zip(*table.values(), strict=True)]
    return [({n: row[n] for n in chosen}, _measurement(row, others, status)) for row in rows]


def _measurement(row: dict[str, Any], metrics: list[str], status: str | None) -> Measurement:
    if status and (said := str(row[status]).lower()) not in _SUCCESS:
        kind = said if said in STATUSES else FAILED
        return Measurement.of_failure(kind, f"its {status} is {row[status]}")
    return Measurement({name: float(row[name]) for name in metrics if is_number(row[name])})


def _check_numbers(name: str, column: list[Any], numbers: list[int]) -> None:
    """A word or a blank marks a failure, but a number that was not understood must not."""
    for number, cell in zip(numbers, column, strict=True):
        if isinstance(cell, str) and _LIKE_A_NUMBER.match(cell):
            raise InvalidInput(
                f"line {number} has {cell!r:.40} for {name}; write a plain number, such as 1234.5"
            )


def _column(name: str, texts: list[str], numbers: list[int]) -> list[Any]:
    values = [cells.value_of(each) for each in texts]
    commas = [row for row, each in enumerate(texts) if _DECIMAL_COMMA.fullmatch(each)]
    if not commas or any(isinstance(each, float) for each in values):
        return values
    if all(_MAYBE_THOUSANDS.fullmatch(texts[row]) for row in commas):
        raise InvalidInput(
            f"line {numbers[commas[0]]} has {texts[commas[0]]} for {name}, where the comma could "
            "mark decimals or thousands; write a decimal point, and no thousands mark"
        )
    for row in commas:
        values[row] = cells.value_of(texts[row].replace(",", "."))
    return values


def _lines(text: str, separator: str) -> list[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InvalidInput(f"line {reader.line_num}: {error}") from None
    return [(number, row) for number, row in rows if any(row)]


def _extent(row: list[str]) -> int:
    return max(place for place, cell in enumerate(row, 1) if cell)


def _has_numbers(row: list[str]) -> bool:
    return any(is_number(cells.value_of(cell.replace(",", "."))) for cell in row)


def _header_place(lines: list[Line]) -> int | None:
    """The first line of names alone that is as wide as the rows below it. Above it are titles."""
    widths = Counter(_extent(row) for _, row in lines[:_LINES_SAMPLED] if _has_numbers(row))
    if not widths or (width := max(widths, key=lambda each: (widths[each], each))) < 2:
        return None
    place = None
    for here, (_, row) in enumerate(lines[:_LINES_SAMPLED]):
        if _extent(row) >= width and _has_numbers(row):
            break
        if place is None and _extent(row) >= width:
            place = here
    return place


def _header_and_body(text: str) -> tuple[list[str], list[Line]]:
    if not text.strip():
        raise InvalidInput("the file is empty")
    sample = "\n".join([line for line in text.split("\n", 2**12) if line.strip()][:_LINES_SAMPLED])

    def columns_under(separator: str) -> int:
        lines = _lines(sample, separator)
        return 0 if (place := _header_place(lines)) is None else _extent(lines[place][1])

    lines = _lines(text, max(_SEPARATORS, key=columns_under))
    if (place := _header_place(lines)) is None:
        raise InvalidInput(
            "it needs a header of two or more names, and then rows with numbers, separated by "
            "commas, semicolons or tabs"
        )
    first = lines[place][1]
    header = [first[0].removeprefix("#").strip(), *first[1 : _extent(first)]]
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InvalidInput(f"two columns are named {twice[0]!r}")
    body: list[Line] = []
    for number, row in lines[place + 1 :]:
        is_comment = row[0].startswith("#") and not _has_numbers(row[1:])
        if not body and all(map(_UNIT.fullmatch, row)):
            continue
        if is_comment or row == first:  # a header repeats where files were joined
            continue
        if len(row) < len(header) or _extent(row) > len(header):
            raise InvalidInput(
                f"line {number} has {len(row)} cells, and the header has {len(header)}"
            )
        body.append((number, row))
    return header, body
