"""The objective and the space that the flags of `optidyno tune` describe."""

import argparse
from pathlib import Path
from typing import Any

from optidyno import nemo
from optidyno.cli.tune.values import pairs, values
from optidyno.core.errors import InvalidInput


def command(arguments: argparse.Namespace) -> tuple[nemo.Command, dict[str, Any]]:
    """A --param adds to the parameters of --space, or replaces one's values."""
    if arguments.where:
        raise InvalidInput("--where goes with --replay")
    if not (space := _space(arguments, pairs("--param", arguments.param))):
        raise InvalidInput("give at least one parameter, as in --param tile=8,16,32")
    options = {name: getattr(arguments, name) for name in ("build", "check", "size")}
    return nemo.Command(arguments.command or None, **options), space


def table(arguments: argparse.Namespace, metrics: list[str]) -> tuple[nemo.Table, dict[str, Any]]:
    """A bare --param names a parameter column, and one with values narrows it."""
    if arguments.build or arguments.check:
        raise InvalidInput("--build and --check go with a command, not with --replay")
    if arguments.replay == "matmul" and not Path(arguments.replay).is_file():
        arguments.replay = nemo.problems.MATMUL
    names = [each.strip() for each in arguments.param if "=" not in each]
    narrowed = pairs("--param", [each for each in arguments.param if "=" in each])
    found = nemo.read(
        arguments.replay,
        parameters=[*names, *narrowed] if names else None,
        metrics=metrics,
        where=pairs("--where", arguments.where),
    )
    if not isinstance(found, nemo.Table):
        raise InvalidInput(
            f"{arguments.replay} is a T1 search space, with no measurements; give it as --space"
        )
    return found, _space(arguments, narrowed)


def _space(arguments: argparse.Namespace, given: dict[str, str]) -> dict[str, Any]:
    listed = {name: values(text) for name, text in given.items()}
    if arguments.space is None:
        return listed
    if not isinstance(found := nemo.read(arguments.space), nemo.ConfigurationSpace):
        raise InvalidInput(f"{arguments.space} is a table, not a T1 space; give it as --replay")
    found.update(listed)
    return found
