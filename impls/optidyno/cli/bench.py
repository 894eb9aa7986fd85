"""Compare optidyno, its peers and your own optimiser on speed, energy and error."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from optidyno.core.backend import DEVICES, SYSTEMS
from optidyno.core.files import check_writable, write_atomically

if TYPE_CHECKING:
    from rich.console import Console

    from optidyno.harness.compare.store import Comparison, Document


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("system", nargs="?", choices=(*SYSTEMS, "gate"), help="default: all but gate")
    add(
        "--with",
        dest="specs",
        action="append",
        default=[],
        metavar="MODULE:FUNCTION",
        help="also run your optimiser, such as solve(func, bounds, max_evals, seed); repeatable",
    )
    add(
        "-k",
        dest="keywords",
        default="",
        metavar="EXPRESSION",
        help="only rows whose workload or contender matches, as in 'bbob and not scipy'",
    )
    size = parser.add_mutually_exclusive_group().add_argument
    size("--quick", action="store_true", help="small workloads, in about a minute")
    size("--long", action="store_true", help="add the larger BBOB and sampler workloads")
    add("--device", choices=DEVICES, help="only that device's workloads")
    add("--json", type=Path, metavar="FILE", help="also save each row here, as it comes")
    add("--data", type=Path, metavar="FOLDER", help="NIST's files for de, and the tables for nemo")
    add("--jobs", type=int, metavar="N", help="runs at once; default: the cores, if untimed")
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="for one run of a contender; default: 600, or 30 for yours with --quick",
    )


def _command(arguments: argparse.Namespace) -> str:
    """What decides the rows, without this machine's paths."""
    words = ["optidyno", "bench", arguments.system]
    words += [f"--{flag}" for flag in ("quick", "long") if getattr(arguments, flag)]
    options = [("--device", arguments.device), ("--data", arguments.data and "FOLDER")]
    options += [("--jobs", arguments.jobs and str(arguments.jobs))]
    options += [("-k", arguments.keywords), *(("--with", each) for each in arguments.specs)]
    words += [word for option in options if option[1] for word in option]
    return shlex.join(filter(None, words))


def run(arguments: argparse.Namespace) -> int:
    from optidyno.core import checks
    from optidyno.core.progress import bar
    from optidyno.harness.compare import runner, store
    from optidyno.harness.compare.workload import Request

    path, jobs, timeout = arguments.json, arguments.jobs, arguments.timeout
    if path:
        check_writable(path)
    request = Request(
        is_quick=arguments.quick,
        is_long=arguments.long,
        device=arguments.device,
        data=arguments.data,
        keywords=arguments.keywords,
        jobs=None if jobs is None else checks.count("--jobs", jobs, 1024),
        timeout=None if timeout is None else checks.real("--timeout", timeout, 0.001, 1e6),
    )
    systems = [arguments.system] if arguments.system else SYSTEMS
    pairing = runner.pair(systems, arguments.specs, request)
    document = store.Document.begin(_command(arguments))
    try:
        with bar(None, quiet_seconds=0) as show:

            def on_start(done: int, total: int, doing: str) -> None:
                if show:
                    show(done / total, doing)
                else:
                    print(f"[{done + 1}/{total}] {doing}", file=sys.stderr)

            for system, record in runner.run(pairing, request, on_start):
                document.put(system, record)
                if path and (path.is_file() or not path.exists()):  # a pipe gets it only once
                    write_atomically(path, document.encode())
        document.is_complete = True
        if path:
            write_atomically(path, document.encode())
    finally:  # after Ctrl-C too
        found = _show(document)
    return int(any("failed" in n.reasons and not n.is_peer for each in found for n in each.scores))


def _show(document: "Document") -> Sequence["Comparison"]:
    from rich.console import Console

    from optidyno.harness import units
    from optidyno.harness.compare import store

    console, found = (
        Console(markup=False, highlight=False, emoji=False),
        store.comparisons(document),
    )
    devices = " and ".join(document.machine[n] for n in ("cpu", "gpu") if n in document.machine)
    if document.is_complete and not found:
        console.print("There is no work for that device.")
    for system in document.systems:
        console.print(f"\n{system}, on {devices}", style="bold", soft_wrap=True)
        comparisons = [each for each in found if each.system == system]
        for each in (each for each in comparisons if each.measures):
            _show_table(console, each)
            for target in each.targets:
                verdict, measured = "met" if target.is_met else "MISSED", target.measured or 0
                console.print(f"Target {verdict}: {target.goal} ({units.plain(measured)})")
        console.print()
        for label, names, reason in store.remarks(comparisons):
            console.print(f"{label} {names}: {reason}", soft_wrap=True)
    return found


def _show_table(console: "Console", comparison: "Comparison") -> None:
    from rich import box
    from rich.table import Table

    console.print(f"\n{comparison.name}", style="bold", soft_wrap=True)
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    grid.add_column("", overflow="fold")
    for measure in comparison.measures:
        grid.add_column(measure.heading, justify="right", no_wrap=True)
    for score in (each for each in comparison.scores if "skipped" not in each.reasons):
        figures = map(score.written, comparison.measures)
        grid.add_row(score.name + " (FAILED)" * ("failed" in score.reasons), *figures)
    console.print(grid)
