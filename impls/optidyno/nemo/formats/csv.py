"""What a tuning CSV means: each row as a configuration and its measurement."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from optidyno.core import tables
from optidyno.core.errors import InvalidInput
from optidyno.nemo.formats import cells, columns, statuses, summaries
from optidyno.nemo.formats.cells import NUMBERS
from optidyno.nemo.history import FAILED, STATUSES, Measurement
from optidyno.nemo.objectives.table import Row, matching

Columns = dict[str, Sequence[Any]]

_LIKE_A_NUMBER = re.compile(r"[-+−(<>~$€£']?\s*\.?[0-9]|.*\s[0-9]+\.[0-9]+$")
_DURATION = re.compile(r"elapsed|duration|(cpu|wall|run)[ _]?time", re.I)


def parse(
    text: str, parameters: Sequence[str] | None, metrics: Sequence[str], where: Mapping[str, Any]
) -> list[Row]:
    """The rows that `where` keeps. The parameters are inferred, unless they are given."""
    texts, lines = _read(text)
    names = list(texts)
    measured = [matching(name, names, "column") for name in metrics]
    given = [matching(name, names, "column") for name in parameters or ()]
    where = {matching(name, names, "column"): value for name, value in where.items()}
    table: Columns = {name: cells.values_of(column) for name, column in texts.items()}
    for name in names:
        if name not in given and (name in measured or _DURATION.fullmatch(name)):
            table[name] = list(map(cells.seconds_of, table[name]))

    def as_parameter(name: str) -> Sequence[Any]:
        return texts[name] if cells.are_labels(name, texts[name], table[name]) else table[name]

    # Labels and running numbers are told from all the rows, so that `where` does not change them.
    settings = {name: as_parameter(name) for name in names}
    running = [name for name in names if columns.is_running_number(name, settings)]
    for name, value in where.items():
        kept = cells.rows_with(name, value, settings[name])
        table, settings, lines = _take(table, kept), _take(settings, kept), [lines[n] for n in kept]

    failures, flags = _failures(table, lines, measured, given, list(where))
    if parameters is None:
        inferred = {name: column for name, column in settings.items() if name not in flags}
        given = columns.likely_parameters(inferred, measured, running)
    if not given:
        raise InvalidInput("no column looks like a parameter; name them")
    skipped = {
        *given,
        *filter(statuses.VERDICT.fullmatch, flags),
        *filter(columns.is_counter, names),
    }
    others = [name for name in names if name in measured or name not in skipped]
    others = [name for name in others if _has_numbers(name, table[name], lines, name in measured)]
    configs = zip(*(settings[name] for name in given), strict=True)
    numbers = zip(lines, *(table[name] for name in others), strict=True)
    return [
        (
            dict(zip(given, config, strict=True)),
            failures.get(line)
            or Measurement(
                {k: float(v) for k, v in zip(others, row, strict=True) if type(v) in NUMBERS}
            ),
        )
        for config, (line, *row) in zip(configs, numbers, strict=True)
    ]


def _is_data(row: tables.Cells) -> bool:
    values = (cells.seconds_of(cells.value_of(cell.replace(",", "."))) for cell in row)
    return any(type(value) in NUMBERS for value in values)


def _take(table: Mapping[str, Sequence[Any]], rows: Sequence[int]) -> Columns:
    return {name: [column[row] for row in rows] for name, column in table.items()}


def _read(text: str) -> tuple[dict[str, tables.Cells], list[int]]:
    """The named columns of the rows that are runs, and those rows' line numbers."""
    sheet = tables.parse(tables.split_lines(text, cells.MOST_ROWS), cells.MOST_ROWS, _is_data)
    if twice := [name for name, count in Counter(sheet.header).items() if name and count > 1]:
        raise InvalidInput(f"two columns are named {twice[0]!r}")
    table = {name: each for name, each in zip(sheet.header, sheet.columns, strict=True) if name}
    lines, steps = sheet.lines, _job_steps(table.get("JobID", ()))
    if left_out := {*summaries.find(sheet.header, sheet.columns, lines), *steps}:
        kept = [row for row in range(len(lines)) if row not in left_out]
        if not kept:
            raise InvalidInput("it has no rows but summaries and job steps")
        table, lines = dict(_take(table, kept)), [lines[row] for row in kept]
    return tables.with_decimal_points(table, lines, sheet.separator), lines


def _job_steps(jobs: Sequence[str]) -> Iterable[int]:
    """The rows, such as 12.batch, that sacct lists under a job's own."""
    known = set(jobs) - {""}
    return (row for row, job in enumerate(jobs) if job.rpartition(".")[0] in known)


def _failures(
    table: Columns, lines: list[int], measured: list[str], given: list[str], picked: list[str]
) -> tuple[dict[int, Measurement], list[str]]:
    """The failure on each line that has one, and the columns that are statuses."""
    failures: dict[int, Measurement] = {}
    flags = []
    for name, column in table.items():
        if name in given:
            continue
        try:
            bad = statuses.failures(name, table, lines, is_ranked=name in measured)
        except InvalidInput:
            if name not in picked:  # or else the user has said which value is good
                raise
            bad = set()
        if bad is None:
            continue
        flags.append(name)
        for line, value in zip(lines, column, strict=True):
            if value in bad and line not in failures:
                kind = said if (said := str(value).lower()) in STATUSES else FAILED
                failures[line] = Measurement.of_failure(kind, f"its {name} is {value}")
    return failures, flags


def _has_numbers(name: str, column: Sequence[Any], lines: list[int], is_ranked: bool) -> bool:
    """A word or a blank marks a failure, but a number that was not understood must not."""
    words = [cell for cell in column if type(cell) not in NUMBERS]
    if len(words) == len(column) and not is_ranked:
        return False
    for word in words:
        if isinstance(word, str) and _LIKE_A_NUMBER.match(word):
            raise InvalidInput(
                f"line {lines[column.index(word)]} has {word!r:.40} for {name}; "
                "write a plain number, such as 1234.5"
            )
    return True
