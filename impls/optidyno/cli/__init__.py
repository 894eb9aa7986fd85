"""The `optidyno` command. Each subcommand parses and prints; the harness does the work."""

import argparse
import os
import sys

import optidyno
from optidyno.cli import bench, doctor, evolve, gate, record, report, shrink, tune
from optidyno.core.errors import OptidynoError

_BAD_INPUT, _INTERRUPTED, _CLOSED_PIPE = 2, 130, 141


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="optidyno", description="Fast optimisers, measured for speed, energy and accuracy."
    )
    parser.add_argument(
        "--version",
        action="version",
        version=f"optidyno {optidyno.__version__}",
        help="print the version",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (doctor, evolve, shrink, tune, bench, gate, record, report):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: list[str] | None = None) -> int:
    """Runs a command, and returns its exit status."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ×
    arguments = _parser().parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _CLOSED_PIPE
    except (OptidynoError, OSError) as error:
        print(f"optidyno: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("optidyno: interrupted", file=sys.stderr)
        return _INTERRUPTED
