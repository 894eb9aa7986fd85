"""A PLA's keywords: its sizes, its type and its names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from optidyno.boolgp.formats.readers.text import Line
from optidyno.boolgp.problems.problem import check_names, check_size, default_outputs, numbered
from optidyno.core.errors import InvalidInput

_TYPES = ("f", "fd", "fr", "fdr", "r", "dr")
_VALUES, _NAMES, _ENDS = (".i", ".o", ".mv", ".p", ".type"), (".ilb", ".ob"), (".e", ".end")
_HINTS = (".phase", ".pair", ".model", ".name")  # they guide Espresso, and leave the function alone
_REFUSED = {
    **dict.fromkeys((".kiss", ".start_kiss", ".s", ".r"), "a state machine"),
    **dict.fromkeys((".symbolic", ".symbolic-output"), "multiple-valued variables"),
    **dict.fromkeys((".names", ".latch", ".gate", ".subckt", ".exdc"), "a netlist"),
}
_NEXT_KEYWORD = re.compile(r"\s(?=\.(?:i|o|mv|p|type|ilb|ob|phase|e|end)(?:\s|$))")
_ROW = re.compile(r"[0-4xX~|\s-]+")


class Setting(NamedTuple):
    line: int
    values: list[str]
    below: list[Line]
    """The lines up to the next keyword."""


Settings = dict[str, Setting]


class Header(NamedTuple):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    paired: int
    """How many of the last inputs have a column for each of their two values, as `.mv` allows."""
    kind: str
    promised: tuple[int, int]
    """The line of `.p`, and its count of rows."""


def parse(lines: list[Line]) -> tuple[Header, list[Line]]:
    """What the keywords say, and the lines that hold the rows."""
    settings, body = _sections(lines)
    inputs, paired, outputs = _sizes(settings, body)
    check_size(inputs, outputs)
    label = f".label var={inputs}"  # the outputs are the last variable
    given, width = [], inputs + paired + outputs
    for keyword, count in ((".ilb", inputs), (".ob" if ".ob" in settings else label, outputs)):
        names, used = _names(settings, keyword, count, width)
        given.append(names)
        body = [line for line in body if line[0] not in used] if used else body
    taken = {*given[0], *given[1]}
    input_names = _filled(given[0], numbered("x", inputs), taken)
    output_names = _filled(given[1], default_outputs(outputs), taken)
    check_names(input_names, output_names)
    number, (kind, *rest), _ = settings.get(".type", Setting(0, ["fd"], []))
    if kind.lower() not in _TYPES or rest:
        raise InvalidInput(f"line {number}: .type must be one of {', '.join(_TYPES)}")
    promised = (settings[".p"].line, _count(settings, ".p") or 0) if ".p" in settings else (0, 0)
    return Header(input_names, output_names, paired, kind.lower(), promised), body


def _sections(lines: list[Line]) -> tuple[Settings, list[Line]]:
    settings: Settings = {}
    body, below = list[Line](), list[Line]()
    for place, (number, line) in enumerate(lines):
        if not line.startswith("."):
            if settings or not re.search(r"[^\W\dxX]", line):  # or else it is a title
                body.append((number, line.partition("#")[0]))
                below.append((number, line))
            continue
        for phrase in _phrases(line):
            keyword, *values = phrase.split()
            if keyword.lower() in _ENDS:
                _check_end(number, lines[place + 1 :])
                return settings, body
            below = []
            _note(settings, keyword.lower(), Setting(number, values, below))
    return settings, body


def _phrases(line: str) -> Iterator[str]:
    """Keywords may share a line, until one that takes names or prose."""
    while line.split(maxsplit=1)[0].lower() in (*_VALUES, ".phase", ".pair"):
        if not (gap := _NEXT_KEYWORD.search(line)):
            break
        yield line[: gap.start()]
        line = line[gap.end() :]
    yield line


def _note(settings: Settings, keyword: str, setting: Setting) -> None:
    number, values, _ = setting
    if keyword == ".label" and values:
        keyword, setting = f".label {values[0]}", setting._replace(values=values[1:])
    elif keyword not in (*_VALUES, *_NAMES):
        _check_harmless(keyword, values, number)
        return
    if keyword in _VALUES and not values:
        raise InvalidInput(f"line {number}: {keyword} needs a value")
    if (earlier := settings.setdefault(keyword, setting)).values != setting.values:
        raise InvalidInput(f"lines {earlier.line} and {number} give different values of {keyword}")


def _check_harmless(keyword: str, values: list[str], number: int) -> None:
    """Espresso passes over a keyword that it does not know, but some would change the function."""
    if keyword in _HINTS:
        return
    if keyword in _REFUSED:
        raise InvalidInput(
            f"line {number}: {keyword!r} is not supported, since it describes {_REFUSED[keyword]}"
        )
    words = [keyword[1:], *map(str.lower, values)]
    if keyword.startswith(".typ") or (len(words) <= 2 and words[-1] in (*_TYPES, "esop")):
        raise InvalidInput(
            f"line {number}: {keyword!r:.40} looks like a type; "
            f"write .type and one of {', '.join(_TYPES)}"
        )
    if not keyword[1:2].isalpha() or _ROW.fullmatch(keyword[1:]):
        raise InvalidInput(f"line {number}: {keyword!r:.40} is neither a keyword nor a row")


def _check_end(number: int, rest: list[Line]) -> None:
    """Prose may follow the end. Rows or a second PLA would be lost."""
    for later, line in rest:
        if _ROW.fullmatch(line) or (line.startswith(".") and line.lower() not in _ENDS):
            raise InvalidInput(f"line {later} comes after the end, on line {number}")


def _sizes(settings: Settings, body: list[Line]) -> tuple[int, int, int]:
    """The inputs, how many of them are paired, and the outputs."""
    inputs, outputs = _count(settings, ".i"), _count(settings, ".o")
    if ".mv" in settings:
        sizes = _mv_sizes(settings[".mv"])
        if inputs not in (None, sizes[0]) or outputs not in (None, sizes[2]):
            raise InvalidInput(f"line {settings['.mv'].line}: .mv disagrees with .i or .o")
        return sizes
    if inputs is None or outputs is None:
        fields = re.split(r"[\s|]+", body[0][1]) if body else []
        if len(fields) != 2:
            raise InvalidInput("it needs .i and .o, to give the numbers of inputs and outputs")
        inputs, outputs = inputs or len(fields[0]), outputs or len(fields[1])
    return inputs, 0, outputs


def _mv_sizes(setting: Setting) -> tuple[int, int, int]:
    is_whole = all(re.fullmatch("-?[0-9]{1,12}", each) for each in setting.values)
    numbers = list(map(int, setting.values)) if is_whole else []
    if len(numbers) < 3 or numbers[1] < 0 or len(numbers) - 2 != numbers[0] - numbers[1]:
        raise InvalidInput(
            f"line {setting.line}: .mv needs the number of variables, the number of binary ones, "
            "and the size of each other, with the outputs last"
        )
    variables, binary, *sizes, outputs = numbers
    for variable, size in enumerate(sizes, binary):
        if size != 2:
            raise InvalidInput(
                f"line {setting.line}: .mv gives {size if size >= 0 else 'symbolic'} values "
                f"to variable {variable}, and only binary inputs are supported"
            )
    return variables - 1, len(sizes), outputs


def _count(settings: Settings, keyword: str) -> int | None:
    if keyword not in settings:
        return None
    number, values, _ = settings[keyword]
    if not re.fullmatch("[0-9]{1,12}", " ".join(values)):
        raise InvalidInput(f"line {number}: {keyword} needs one whole number")
    return int(values[0])


def _names(settings: Settings, keyword: str, count: int, width: int) -> tuple[list[str], set[int]]:
    """Up to `count` names, and the later lines that they run on to. `width` is a row's."""
    number, names, below = settings.get(keyword, Setting(0, [], []))
    used = set()
    for later, line in below:
        words = line.split()
        is_row = _ROW.fullmatch(line) and len("".join(words)) == width and len(words) <= 2
        if len(names) >= count or is_row or any(word[0] in "01234-~|" for word in words):
            break
        names = names + words
        used.add(later)
    if len(names) > count:
        raise InvalidInput(f"line {number}: {keyword} has {len(names)} names, for {count} columns")
    return names, used


def _filled(names: list[str], default: tuple[str, ...], taken: set[str]) -> tuple[str, ...]:
    """The names, and then the default ones of the columns that have none."""
    rest = default[len(names) :]
    while taken.intersection(rest):
        rest = tuple(f"{name}_" for name in rest)
    return (*names, *rest)
