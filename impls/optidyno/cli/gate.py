"""Compare two revisions on an asv or pytest suite, and fail if the second is worse."""

import argparse
import math
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path

from optidyno.core.backend import why_missing
from optidyno.core.errors import InvalidInput
from optidyno.core.files import check_writable, write_atomically

_FORMATS = {"markdown": "Markdown, for a pull request", "junit": "JUnit XML", "json": "JSON"}
_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 pass, 1 regression, 2 broken, 3 inconclusive."
    add = parser.add_argument
    add("base", metavar="BASE", help="the commit to compare with, or both as A..B or A...B")
    add("head", metavar="HEAD", nargs="?", help="default: the working tree, as it stands")
    add("-k", dest="keywords", default="", metavar="EXPRESSION", help="select as in pytest")
    add(
        "--threshold",
        type=_fraction,
        default=0.05,
        metavar="SHARE",
        help="for benchmarks that set none, such as 10%% or 0.1 (default: 5%%)",
    )
    add(
        "--max-seconds",
        type=_seconds,
        metavar="SECONDS",
        help="the time allowed for measuring (default: it grows with the suite)",
    )
    add("--count", action="store_true", help="also count instructions, which shows smaller changes")
    add("--bisect", action="store_true", help="name the commit that brought each regression")
    for name, kind in _FORMATS.items():
        add(f"--{name}", type=Path, metavar="FILE", help=f"also write the report as {kind}")
    add(
        "--pytest",
        type=Path,
        metavar="PATH",
        help="a folder or file of pytest benchmarks (default: all, if there is no asv.conf.json)",
    )
    add(
        "--python",
        type=Path,
        metavar="PATH",
        help="the interpreter or environment to measure in (default: the active one)",
    )
    add("--config", type=Path, metavar="FILE", help="default: this checkout's asv.conf.json")
    add("--suite", type=Path, metavar="FOLDER", help="run these benchmarks instead of HEAD's")
    add(
        "--asv-env",
        dest="asv_environment",
        action="store_const",
        const="",
        help="build each side, with its dependencies, in the first of asv's environments",
    )
    add(
        "-E",
        dest="asv_environment",
        metavar="SPEC",
        help="the same, in the one that asv's -E names",
    )
    add("--seed", type=int, help="repeat a run's order and seeds")


def run(arguments: argparse.Namespace) -> int:
    from optidyno.harness.builds import process_group

    process_group.require("gate")
    for module in ("asv", "scipy", "pip"):
        if reason := why_missing(module, "gate"):
            raise InvalidInput(reason)
    from optidyno.harness.gate import formats
    from optidyno.harness.gate.api import Options, gate
    from optidyno.harness.gate.report import EXIT_STATUS

    outputs = {name: path for name in _FORMATS if (path := getattr(arguments, name))}
    for path in outputs.values():
        check_writable(path)
    if len({path.resolve() for path in outputs.values()}) < len(outputs):
        raise InvalidInput("each format needs a file of its own")
    options = Options(**{each.name: getattr(arguments, each.name) for each in fields(Options)})
    with _interrupted_once(), _progress() as show:
        report = gate(options, show)
    for name, path in outputs.items():
        write_atomically(path, getattr(formats, f"to_{name}")(report))
    if report.problem:
        print(f"optidyno: {report.problem}", file=sys.stderr)
    print(formats.to_text(report, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR")))
    return EXIT_STATUS[report.verdict]


@contextmanager
def _interrupted_once() -> Iterator[None]:
    """A cancelled CI job cleans up as Ctrl-C does, and a second signal cannot cut that short."""
    known = [getattr(signal, name) for name in _ENDING_SIGNALS if hasattr(signal, name)]
    numbers = [number for number in known if signal.getsignal(number) is not signal.SIG_IGN]

    def interrupt(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """No spinner, whose thread would take a core from the benchmarks."""
    erase = "\r\x1b[K" if sys.stderr.isatty() else ""
    try:
        yield lambda doing: print(
            erase + doing, end="" if erase else "\n", file=sys.stderr, flush=True
        )
    finally:
        print(erase, end="", file=sys.stderr, flush=True)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _fraction(text: str) -> float:
    is_percent = text.endswith("%")
    share = _number(text.removesuffix("%")) / (100 if is_percent else 1)
    # A bare 5 probably means 5%, and read as 500% it would pass nearly everything.
    if not 0 <= share < (math.inf if is_percent else 1):
        raise argparse.ArgumentTypeError(f"write it as 10% or 0.1, not {text!r}")
    return share


def _seconds(text: str) -> float:
    if not 0 < _number(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return float(text)
