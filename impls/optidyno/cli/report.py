"""Write stored results as one HTML page that works offline, and name the change points."""

import argparse
import sys
from pathlib import Path

from optidyno.core.errors import InvalidInput
from optidyno.core.files import check_writable, write_atomically

_MOST_PRINTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="*",
        type=Path,
        metavar="SOURCE",
        help="a file from bench --json or pytest-benchmark, a folder of them, or asv's results "
        "folder; default: this project's results, or else the bench files in this folder",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("report.html"),
        metavar="FILE",
        help="default: %(default)s",
    )


def run(arguments: argparse.Namespace) -> int:
    from optidyno.harness.report import page, sources

    output = arguments.output
    check_writable(output)
    if output.suffix.lower() in sources.SUFFIXES:
        raise InvalidInput(f"{output} would be overwritten with HTML; name sources without -o")
    evidence = sources.gather(arguments.sources)
    if output.exists() and any(output.samefile(each) for each in evidence.paths):
        raise InvalidInput(f"{output} is one of the sources; write the report to another file")
    write_atomically(output, page.render(evidence))
    for change in evidence.changes[:_MOST_PRINTED]:
        commit, way = change.reading.commit, "worse" if change.is_worse else "better"
        machine = f" on {change.reading.machine}" * (len(evidence.history.hardware) > 1)
        print(f"{way}: {change.case}{machine}, {change.values} ({change.size})")
        print("; ".join([f"    at {commit.name} {commit.subject}".rstrip(), *change.doubts]))
    if evidence.changes[_MOST_PRINTED:]:
        print(f"The page has all {len(evidence.changes):,} change points.")
    print(f"Wrote {output}", file=sys.stderr)
    return 0
