"""The files that `optidyno tune` writes once its run is over."""

from __future__ import annotations

import argparse
import gzip
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from optidyno.cli.tune.values import pairs
from optidyno.core import files
from optidyno.core.errors import InvalidInput

if TYPE_CHECKING:
    from optidyno.nemo import Result

_STDOUT = "-"
_FORMATS = {
    "header": "write the choice as a C header",
    "flags": "write the choice as -D flags",
    "choice": "write the choice alone as JSON",
    "t4": "write every trial as T4 results",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags."""
    group = parser.add_argument_group("files to write", "- is standard output, and .gz is gzipped.")
    for name, text in _FORMATS.items():
        group.add_argument(f"--{name}", metavar="FILE", help=text)
    group.add_argument("--prefix", default="", metavar="TEXT", help="goes before each macro's name")
    repeated = {
        "quote": ("NAME", "define this parameter as a C string"),
        "unit": ("METRIC=UNIT", "for --t4, the unit of a ranked metric, such as time=ms"),
    }
    for name, (metavar, text) in repeated.items():
        group.add_argument(f"--{name}", action="append", default=[], metavar=metavar, help=text)


def _wanted(arguments: argparse.Namespace) -> dict[str, str]:
    return {name: file for name in _FORMATS if (file := getattr(arguments, name)) is not None}


def take_stdout(arguments: argparse.Namespace) -> bool:
    """Whether one of them goes to standard output, where nothing else may then be printed."""
    return _STDOUT in _wanted(arguments).values()


def check(
    arguments: argparse.Namespace,
    parameters: Iterable[str],
    metrics: list[str],
    units: Mapping[str, str],
) -> None:
    """Refuses now what would otherwise fail after the run, or overwrite another of its files."""
    from optidyno.core import plots
    from optidyno.nemo import macros
    from optidyno.nemo.formats import t4

    wanted = _wanted(arguments)
    if [*wanted.values()].count(_STDOUT) + arguments.json > 1:
        raise InvalidInput("only one of --json and the files named - can go to standard output")
    plots.check(arguments.plot)
    paths = {name: Path(file) for name, file in wanted.items() if file != _STDOUT}
    for path in paths.values():
        files.check_writable(path)
    read = [("replay", arguments.replay), ("space", arguments.space)]
    taken = {Path(file).resolve(): name for name, file in read if file}
    for name, path in {"checkpoint": arguments.log, "plot": arguments.plot, **paths}.items():
        if path and (other := taken.setdefault(path.resolve(), name)) != name:
            what = "the table" if other == "replay" else f"the file of --{other}"
            raise InvalidInput(f"writing {path} would change {what}")
        if name == "checkpoint":  # which may be a prior too, since it is only added to
            taken |= {each.resolve(): "prior" for each in arguments.prior}
    if wanted.keys() & {"header", "flags"}:
        macros.definitions(dict.fromkeys(parameters), arguments.prefix, arguments.quote)
    elif arguments.prefix or arguments.quote:
        raise InvalidInput("--prefix and --quote go with --header or --flags")
    given = pairs("--unit", arguments.unit)
    if given and ("t4" not in wanted or given.keys() - metrics):
        raise InvalidInput(f"--unit goes with --t4, and is for one of {', '.join(metrics)}")
    t4.joined_units(units, given)


def write(arguments: argparse.Namespace, result: Result) -> None:
    """Each file atomically."""
    for name, file in _wanted(arguments).items():
        text = _text(name, arguments, result)
        if file == _STDOUT:
            print(text, end="")
        else:
            is_gzipped = file.lower().endswith(".gz")
            files.write_atomically(Path(file), gzip.compress(text.encode()) if is_gzipped else text)
    if arguments.plot:
        result.plot(arguments.plot)


def _text(name: str, arguments: argparse.Namespace, result: Result) -> str:
    options = {"prefix": arguments.prefix, "quote": arguments.quote}
    if name == "header":
        return result.to_header(**options)
    if name == "flags":  # a shell, xargs and a compiler's @FILE read backslashes alike, not quotes
        flags = (re.sub(r"[^\w=+.,:/%-]", r"\\\g<0>", each) for each in result.to_flags(**options))
        return " ".join(flags) + "\n"
    if name == "choice":
        return result.to_json(solution_only=True) + "\n"
    return result.to_t4(pairs("--unit", arguments.unit))
