"""Run an asv or pytest suite on commits, with no network, and store the results."""

import argparse
import sys
from pathlib import Path

from optidyno.core.backend import DEVICES, why_missing
from optidyno.core.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "commits", nargs="+", metavar="COMMITS", help="commits, or ranges such as v1..main"
    )
    parser.add_argument(
        "-b", "--bench", metavar="REGEX", help="run only the benchmarks that match, long ones too"
    )
    parser.add_argument("--long", action="store_true", help="also run the long tier")
    parser.add_argument("--device", choices=DEVICES, help="only that device's benchmarks")
    parser.add_argument(
        "--machine", metavar="NAME", help="default: the GPU's model, or else the CPU's"
    )
    for flag, metavar, meaning in (
        ("--config", "FILE", "default: this checkout's asv.conf.json"),
        (
            "--pytest",
            "PATH",
            "a folder or file of pytest benchmarks (default: all, if there is no asv.conf.json)",
        ),
        (
            "--python",
            "PATH",
            "the interpreter or environment to measure in (default: the active one)",
        ),
    ):
        parser.add_argument(flag, type=Path, metavar=metavar, help=meaning)


def run(arguments: argparse.Namespace) -> int:
    from optidyno.harness.builds import process_group

    process_group.require("record")
    if reason := why_missing("asv", "gate"):
        raise InvalidInput(reason)
    from optidyno.harness.history.record import Selection, project_to_record, record

    status = 0
    selection = Selection(arguments.bench, arguments.device, arguments.long)
    project = project_to_record(arguments.config, arguments.pytest)
    for recording in record(
        project, arguments.commits, selection, arguments.machine, arguments.python
    ):
        if recording.path:
            print(f"\n{recording.commit[:8]}: stored in {recording.path}")
        if recording.problem:
            print(f"optidyno: {recording.commit[:8]}: {recording.problem}", file=sys.stderr)
            status = 1
    return status
