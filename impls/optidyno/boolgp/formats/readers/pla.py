"""The syntax of Espresso's PLA files. `cubes.py` gives the rows their meaning."""

import re

import numpy as np

from optidyno.boolgp.formats.readers import cubes, rows
from optidyno.boolgp.formats.readers.text import Line
from optidyno.boolgp.problems.problem import (
    Problem,
    check_names,
    check_size,
    default_outputs,
    numbered,
)
from optidyno.core.errors import InvalidInput

_TYPES = ("f", "fd", "fr", "fdr", "r", "dr")
_SETTINGS = (".i", ".o", ".p", ".ilb", ".ob", ".type")
_HINTS = (".phase", ".pair", ".model", ".name")  # they guide Espresso, and leave the function alone
_PLAIN = str.maketrans("2xX", "---", " \t|")


def parse(name: str, lines: list[Line]) -> Problem:
    settings, body = _sections(lines)
    inputs, outputs = _count(settings, ".i"), _count(settings, ".o")
    if inputs is None or outputs is None:
        fields = re.split(r"[\s|]+", body[0][1]) if body else []
        if len(fields) != 2:
            raise InvalidInput("it needs .i and .o, to give the numbers of inputs and outputs")
        inputs, outputs = inputs or len(fields[0]), outputs or len(fields[1])
    check_size(inputs, outputs)
    input_names = _names(settings, ".ilb", numbered("x", inputs))
    output_names = _names(settings, ".ob", default_outputs(outputs))
    check_names(input_names, output_names)
    number, (kind, *rest) = settings.get(".type", (0, ["fd"]))
    if kind.lower() not in _TYPES or rest:
        raise InvalidInput(f"line {number}: .type must be one of {', '.join(_TYPES)}")

    joined = _join_rows(body, inputs, outputs)
    if (promised := _count(settings, ".p")) is not None and len(joined) < promised:
        raise InvalidInput(
            f"line {settings['.p'][0]} promises {promised:,} rows, but there are {len(joined):,}; "
            "the file may be cut short"
        )
    rows.check_count(max(len(joined), 1))
    symbols = np.frombuffer("".join(row for _, row in joined).encode(), np.uint8).reshape(
        -1, inputs + outputs
    )
    cover = cubes.Cover(
        symbols[:, :inputs],
        symbols[:, inputs:],
        np.array([number for number, _ in joined]),
        output_names,
    )
    return Problem(name, input_names, output_names, cubes.to_spec(cover, kind.lower()))


def _sections(lines: list[Line]) -> tuple[dict[str, tuple[int, list[str]]], list[Line]]:
    settings: dict[str, tuple[int, list[str]]] = {}
    body: list[Line] = []
    for place, (number, line) in enumerate(lines):
        if not line.startswith("."):
            if settings or not re.search(r"[^\W\dxX]", line):  # or else it is a title
                body.append((number, line.partition("#")[0]))
            continue
        keyword, *values = line.split()
        keyword = keyword.lower()
        if keyword in (".e", ".end"):
            for later, rest in lines[place + 1 : place + 2]:
                if rest.lower() not in (".e", ".end"):
                    raise InvalidInput(f"line {later} comes after the end, on line {number}")
            break
        if keyword in _HINTS:
            continue
        if keyword not in _SETTINGS:
            raise InvalidInput(f"line {number}: {keyword!r:.40} is not supported")
        if not values:
            raise InvalidInput(f"line {number}: {keyword} needs a value")
        if (earlier := settings.setdefault(keyword, (number, values)))[1] != values:
            raise InvalidInput(
                f"lines {earlier[0]} and {number} give different values of {keyword}"
            )
    return settings, body


def _count(settings: dict[str, tuple[int, list[str]]], keyword: str) -> int | None:
    if keyword not in settings:
        return None
    number, values = settings[keyword]
    if not re.fullmatch("[0-9]{1,12}", " ".join(values)):
        raise InvalidInput(f"line {number}: {keyword} needs one whole number")
    return int(values[0])


def _names(
    settings: dict[str, tuple[int, list[str]]], keyword: str, default: tuple[str, ...]
) -> tuple[str, ...]:
    if keyword not in settings:
        taken = {name for key in (".ilb", ".ob") for name in settings.get(key, (0, []))[1]}
        while taken.intersection(default):
            default = tuple(f"{name}_" for name in default)
        return default
    number, names = settings[keyword]
    if len(names) != len(default):
        raise InvalidInput(
            f"line {number}: {keyword} has {len(names)} names, for {len(default)} columns"
        )
    return tuple(names)


def _join_rows(body: list[Line], inputs: int, outputs: int) -> list[Line]:
    """A long row may go on over several lines, but each row starts its own."""
    joined: list[Line] = []
    width, shape = inputs + outputs, re.compile(f"[01-]{{{inputs}}}[01~-]{{{outputs}}}")
    start, row = 0, ""
    for number, line in body:
        fields = re.split(r"[\s|]+", line.strip(" \t|"))
        start, is_whole = start if row else number, not row and len(fields) == 2
        row += line.translate(_PLAIN)
        if stray := re.search("[^01~-]", row):
            raise InvalidInput(f"line {number} has {stray[0]!r}, where only 0, 1, - and ~ belong")
        if len(row) < width:
            continue
        if not shape.fullmatch(row) or (is_whole and len(fields[0]) != inputs):
            break
        joined.append((start, row))
        row = ""
    if row:
        raise InvalidInput(f"line {start} is not a row of {inputs} inputs and {outputs} outputs")
    return joined
