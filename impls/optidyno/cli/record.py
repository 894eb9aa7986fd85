"""Run the asv suite on commits, with no network, and store the results."""

import argparse
import sys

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


def run(arguments: argparse.Namespace) -> int:
    if reason := why_missing("asv", "gate"):
        raise InvalidInput(reason)
    from optidyno.harness.history.record import Selection, record

    status = 0
    selection = Selection(arguments.bench, arguments.device, arguments.long)
    for recording in record(arguments.commits, selection, arguments.machine):
        if recording.path:
            print(f"\n{recording.commit[:8]}: stored in {recording.path}")
        if recording.problem:
            print(f"optidyno: {recording.commit[:8]}: {recording.problem}", file=sys.stderr)
            status = 1
    return status
