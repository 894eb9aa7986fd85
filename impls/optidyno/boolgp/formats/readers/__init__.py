"""Problems from users' files and arrays."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from optidyno.boolgp.circuits import words
from optidyno.boolgp.formats.readers import columns, csv, netlists, pla, rows, text, truth
from optidyno.boolgp.problems.problem import Problem, check_size, default_outputs, numbered
from optidyno.boolgp.problems.spec import Spec
from optidyno.core import checks, files, tables
from optidyno.core.errors import InvalidInput

_FORMATS = {".pla": "pla", ".espresso": "pla", ".truth": "truth", ".csv": "csv", ".tsv": "csv"}


def read(
    path: str | os.PathLike[str],
    *,
    inputs: str | Sequence[str] | None = None,
    outputs: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    noisy: bool = False,
) -> Problem:
    """Read an Espresso PLA, an IWLS `.truth` table, or a CSV of 0/1 samples with a header.

    Args:
        inputs: A CSV's input columns, in order. Columns that are not used may hold any text.
        outputs: A CSV's output columns. By default, they are those with names such as out or
            label, or else y0, y1, ... at the end or y at the start, or else the last.
        ignore: A CSV's columns to leave out, such as an id or a comment.
        noisy: Whether samples may contradict each other. If any do, every row counts.
    """
    choice = columns.Choice.of(inputs, outputs, ignore)
    file = checks.path("path", path)
    try:
        lines = tables.split_lines(files.read_text(file, text.MAX_BYTES), rows.MAX_ROWS)
        form = _FORMATS.get(file.suffix.lower()) or _guess_format(lines)
        if form == "csv":
            return csv.parse(_name_of(file), lines, choice, noisy)
        for argument, names in choice._asdict().items():
            if names is not None:
                what = "columns" if argument == "ignore" else argument
                raise InvalidInput(f"only a CSV file's {what} can be chosen")
        if form == "pla":
            return pla.parse(_name_of(file), text.numbered(lines), noisy)
        return truth.parse(_name_of(file), text.numbered(lines))
    except InvalidInput as error:
        raise InvalidInput(f"{file}: {netlists.refusal(file) or error}") from None
    except OSError as error:
        raise InvalidInput(f"cannot read {file}: {error.strerror}") from None


def from_table(
    cases: ArrayLike,
    answers: ArrayLike,
    *,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    name: str = "table",
    noisy: bool = False,
) -> Problem:
    """A problem from arrays of 0s and 1s, with a row for each case. Other cases do not matter.

    With `noisy`, rows may contradict each other. If any do, every row counts.
    """
    given, wanted = words.as_bits(cases, "cases"), words.as_bits(answers, "answers")
    wanted = wanted[:, None] if wanted.ndim == 1 else wanted
    if given.ndim != 2 or wanted.ndim != 2 or len(given) != len(wanted):
        raise InvalidInput(
            f"cases and answers need a row for each case, "
            f"but have shapes {given.shape} and {wanted.shape}"
        )
    check_size(given.shape[1], wanted.shape[1])
    inputs = numbered("x", given.shape[1]) if inputs is None else tuple(inputs)
    outputs = default_outputs(wanted.shape[1]) if outputs is None else tuple(outputs)
    if (len(inputs), len(outputs)) != (given.shape[1], wanted.shape[1]):
        raise InvalidInput("inputs and outputs must have a name for each column")
    table = rows.merge(given, wanted, ~wanted, outputs, "rows", np.arange(len(given)), noisy)
    return Problem(str(name), inputs, outputs, Spec(len(inputs), len(outputs), table))


def _name_of(file: Path) -> str:
    return "".join(each if each.isprintable() else "_" for each in file.stem)


def _guess_format(lines: list[str]) -> str:
    if any(line.lstrip().startswith(".") for line in lines[: tables.MOST_OTHER_LINES]):
        return "pla"
    return "csv" if any(line.strip().strip("01-") for line in lines) else "truth"
