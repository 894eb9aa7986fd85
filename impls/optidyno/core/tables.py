"""The one CSV reader. It finds a header and rows, and leaves the cells' meaning to each system."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from optidyno.core.errors import InvalidInput

Cells = Sequence[str]
Test = Callable[[Cells], bool]

MOST_OTHER_LINES = 2**12  # for a header, titles and comments
_SEPARATORS = ",;\t|"
_ROWS_SAMPLED, _MOST_LINES_IN_A_ROW = 128, 1000
_UNIT = re.compile(r"[-–:=]*|%|[\[(].*[\])]|[nuµμmkg]?i?(s|w|j|b|hz)(/s)?", re.I)
_RULE = re.compile(r"[-=]{3}[-=+|,;\s]*")  # as psql draws, or a person above a total
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_DECIMAL_COMMA = re.compile(r"[-+−]?[0-9]+,[0-9]+([eE][-+]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2}[,.][0-9]{3}")
_DECIMAL_POINT = re.compile(r"[-+−]?(\d+\.\d*|\.\d+)([eE][-+]?\d+)?")


class Sheet(NamedTuple):
    """A table's cells as text, without the spaces around them."""

    header: list[str]
    """A name is empty where a column has none, as pandas' index does."""
    columns: list[Cells]
    lines: list[int]
    """Each row's line number in the file."""
    separator: str


def split_lines(text: str, most_rows: int) -> list[str]:
    """The lines of a file that is neither empty nor too long."""
    text = text.rstrip("\n\x1a")  # DOS ends a file with Ctrl-Z
    if (count := text.count("\n") + 1) > most_rows + MOST_OTHER_LINES:
        raise InvalidInput(
            f"it has {count:,} lines, and the limit is {most_rows:,} rows "
            f"with {MOST_OTHER_LINES:,} other lines"
        )
    if not text.strip():
        raise InvalidInput("the file is empty")
    return text.split("\n")


def parse(lines: list[str], most_rows: int, is_data: Test, is_names: Test | None = None) -> Sheet:
    """Read a header and its rows, passing over titles, units, comments and empty rows.

    Args:
        is_data: Whether some cells are surely data.
        is_names: Whether they surely are not, for a system that can tell.
    """
    separator, sample, place = _layout(lines, is_data, is_names)
    first = sample[place][1]
    header = [first[0].removeprefix("#").strip(), *first[1 : _extent(first)]]  # NumPy writes a #
    usual = next((row for _, row in sample[place:] if row[0][:1] != "#" and is_data(row)), None)

    def is_comment(row: Cells) -> bool:
        """Not if the # begins a value, as in #ff0000 or #N/A."""
        if not is_data(row[1:]):
            return True
        if usual is None or _SPREADSHEET_ERROR.fullmatch(row[0]):
            return False
        return row[0][1:2] in ("", " ") or not header[0] or is_data(usual[:1])

    width, numbers, body = len(header), [], list[Cells]()
    for number, row in islice(_rows(lines, separator), place + 1, None):
        if row == first or (row[0].startswith("#") and is_comment(row)):
            continue  # a header repeats where files were joined
        if not body and all(map(_UNIT.fullmatch, row)):
            continue
        if len(row) < width or any(row[width:]):
            raise InvalidInput(f"line {number} has {len(row)} cells, but the header has {width}")
        numbers.append(number)
        body.append(row)
    if not 1 <= len(body) <= most_rows:
        raise InvalidInput(f"it has {len(body) or 'no'} rows, and the limit is {most_rows:,}")
    return Sheet(header, [[row[at] for row in body] for at in range(width)], numbers, separator)


def with_decimal_points(
    table: Mapping[str, Cells], lines: Sequence[int], separator: str
) -> dict[str, Cells]:
    """The columns with their decimal commas as points. A mark that is ambiguous is an error."""

    def refuse_if_ambiguous(name: str, marked: list[str]) -> None:
        if marked and all(map(_MAYBE_THOUSANDS.fullmatch, marked)):
            raise InvalidInput(
                f"line {lines[table[name].index(marked[0])]} has {marked[0]} for {name}, where "
                "the mark could be for decimals or thousands; write plain numbers, such as 1234.5"
            )

    changed: dict[str, Cells] = {}
    for name, column in table.items():
        commas = [cell for cell in column if "," in cell and _DECIMAL_COMMA.fullmatch(cell)]
        if commas and not any(map(_DECIMAL_POINT.fullmatch, column)):
            refuse_if_ambiguous(name, commas)
            points = {cell: cell.replace(",", ".") for cell in commas}
            changed[name] = [points.get(cell, cell) for cell in column]
    for name, column in table.items() if changed and separator != "," else ():
        refuse_if_ambiguous(name, list(filter(_DECIMAL_POINT.fullmatch, column)))
    return {**table, **changed}


def _rows(lines: list[str], separator: str) -> Iterator[tuple[int, Cells]]:
    """Each row that is not empty, with its line number."""
    padding, number = f'{_SEPARATORS} "\xa0', 0
    while number < len(lines):
        line, number = lines[number], number + 1
        if not line.strip(padding) or (line[0] in "-=" and _RULE.fullmatch(line)):
            continue
        if '"' in line:
            cells, more = _quoted(lines, number - 1, separator)
        else:
            cells, more = line.split(None if separator == " " else separator), 0
        if any(row := tuple(map(str.strip, cells))):
            yield number, row
        number += more


def _quoted(lines: list[str], start: int, separator: str) -> tuple[list[str], int]:
    """A row's cells, and how many more lines it takes. A quote left open ends with its line."""
    try:
        first = [lines[start].strip(" ") + "\n"]
        cells = next(csv.reader(first, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InvalidInput(f"line {start + 1}: {error}") from None
    if cells[-1].endswith("\n"):
        rest = (f"{line}\n" for line in lines[start : start + _MOST_LINES_IN_A_ROW])
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            return next(reader), reader.line_num - 1
    return cells, 0


def _extent(row: Cells) -> int:
    return max(place for place, cell in enumerate(row, 1) if cell)


def _layout(
    lines: list[str], is_data: Test, is_names: Test | None
) -> tuple[str, list[tuple[int, Cells]], int]:
    """The separator that gives the widest header, the first rows, and the header's place there."""
    found: list[tuple[str, list[tuple[int, Cells]], int]] = []
    causes = []
    for separator in f"{_SEPARATORS} ":
        if found and separator == " ":  # names and cells may hold spaces, so it is the last resort
            break
        sample = list(islice(_rows(lines, separator), _ROWS_SAMPLED))
        data = {at: row for at, (_, row) in enumerate(sample) if _extent(row) > 1 and is_data(row)}
        if not (rows := {at: row for at, row in data.items() if row[0][:1] != "#"} or data):
            continue
        widths = Counter(map(_extent, rows.values()))
        width = max(widths, key=lambda each: (widths[each], each))
        start = next(at for at, row in rows.items() if _extent(row) >= width)
        wide = [at for at in range(start) if at not in data and _extent(sample[at][1]) >= width]
        if not wide:
            causes.append(f"line {sample[start][0]} is data, in {width} columns")
            continue
        # A title can be as wide as the header. So can a row of words, such as a failed run's.
        names = [at for at in wide if not all(map(_UNIT.fullmatch, sample[at][1]))] or wide
        names = [at for at in names if not is_names or is_names(sample[at][1])] or names[:1]
        like = lines[sample[start][0] - 1], max(map(len, rows.values()))
        plain = [
            at for at in names if not _is_prose(lines[sample[at][0] - 1], sample[at][1], *like)
        ]
        place = (plain or names)[-1 if is_names else 0]
        found.append((separator, sample, place))
    if not found:
        raise InvalidInput(
            f"{[*causes, 'it has no rows of data'][0]}; it needs a header that names each column, "
            "and then rows, separated by commas, semicolons or tabs"
        )
    return max(found, key=lambda each: _extent(each[1][each[2]][1]))


def _is_prose(line: str, row: Cells, data_line: str, most_cells: int) -> bool:
    """Whether a line is written unlike the data, as a title or a comment is."""
    is_spaced = ", " in line and ", " not in data_line and '"' not in line
    return is_spaced or row[0].startswith("# ") or _extent(row) > most_cells
