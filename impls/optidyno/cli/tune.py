"""Tune a command, or search a recorded table, for ranked metrics with leeway."""

from __future__ import annotations

import argparse
import hashlib
import json
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from optidyno.cli.tune_values import pairs, value, values
from optidyno.core import files
from optidyno.core.errors import InvalidInput, ObjectiveError

if TYPE_CHECKING:
    from optidyno.nemo import Command, Table, Trial

_INTERRUPTED = 130
_PASSED_ON = {
    "max_evals": (int, "N", "distinct configurations to measure"),
    "max_seconds": (float, "S", "begin no measurement after this long"),
    "target": (float, "X", "stop once the first-ranked metric is at least this good"),
    "timeout": (float, "S", "for one build, run or check"),
    "repeats": (int, "N", "measurements of each contender; default 5"),
    "backend": (str, "NAME", "auto, model, simplex, parego, random or exhaustive"),
    "seed": (int, "N", "repeats a search"),
}
_REPEATED = {
    "param": ("NAME=VALUES", "a list a,b,c, or a range 1..64, 0.5..2.0 or 1e-4..1:log"),
    "prefer": ("METRIC[:LEEWAY]", "in rank order: time:10%%, time:+0.5, time:10%%range, max:score"),
    "restrict": ("EXPRESSION", "such as 'x * y <= 1024'"),
    "start": ("NAME=VALUE", "for each parameter: a configuration to try first, and compare with"),
    "where": ("COLUMN=VALUE", "replay only these rows"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags."""
    parser.add_argument("command", nargs="*", metavar="ARGUMENT", help="after --, what to measure")
    for name, (metavar, text) in _REPEATED.items():
        parser.add_argument(f"--{name}", action="append", default=[], metavar=metavar, help=text)
    parser.add_argument("--build", metavar="COMMAND", help="not measured; join steps with &&")
    parser.add_argument("--check", metavar="COMMAND", help="fails if a run's output is wrong")
    parser.add_argument(
        "--replay",
        metavar="FILE",
        help="a CSV, a Kernel Tuner cache, a log, or the built-in matmul",
    )
    for name, (kind, metavar, text) in _PASSED_ON.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=text)
    parser.add_argument(
        "--checkpoint", "--log", dest="log", type=Path, metavar="FILE", help="resumed if it exists"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help=".png, .svg or .pdf")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.epilog = (
        "{NAME} in a command stands for that parameter. A command's metrics are time, cpu_time, "
        "memory, cpu_energy, cpu_power, gpu_energy, gpu_power, and any NAME=NUMBER that it prints."
    )


def run(arguments: argparse.Namespace) -> int:
    """Tunes, prints the result, and returns the exit status."""
    from optidyno import nemo
    from optidyno.core import plots
    from optidyno.nemo.preferences import Ranking

    if not arguments.prefer:
        raise InvalidInput("say what to tune for, as in --prefer time:10% --prefer memory")
    if bool(arguments.command) == (arguments.replay is not None):
        raise InvalidInput("give either a command after --, or --replay FILE")
    metrics = Ranking(arguments.prefer).metrics
    objective, space = _command(arguments) if arguments.command else _table(arguments, metrics)
    if arguments.plot:
        plots.check(arguments.plot)
    log = arguments.log or (_usual_log(arguments) if arguments.command else None)
    listed = getattr(objective, "space", space)
    start = {  # a version such as 9.10 is text
        name: text if text in listed.get(name, ()) else value(text)
        for name, text in pairs("--start", arguments.start).items()
    }
    options = {name: getattr(arguments, name) for name in _PASSED_ON}
    numbers = count(1)

    def show(trial: Trial) -> None:
        print(f"[{next(numbers)}] {_progress(trial, metrics)}", file=sys.stderr)

    if log and log.is_file() and log.stat().st_size:
        print(f"resuming from {log}; delete it to start afresh", file=sys.stderr)
    try:
        result = nemo.tune(
            objective,
            space,
            prefer=arguments.prefer,
            restrictions=arguments.restrict,
            x0=start or None,
            checkpoint=log,
            callback=show if arguments.command else None,
            **{name: given for name, given in options.items() if given is not None},
        )
    except ObjectiveError:  # the user will mend the program, and these results will not hold
        _retire(log, arguments)
        raise
    is_finished = result.stop != "interrupted"
    if log := _retire(log, arguments) if is_finished else log:
        print(f"the log is {log}", file=sys.stderr)
    summary = (
        f"{result.evaluations:,} configurations in {result.seconds:.3g} s, on {result.backend}, "
        f"seed {result.seed}; stop: {result.stop}{', short of the target' * result.fell_short}"
    )
    lines = [result.to_json()] if arguments.json else [result.explain(), summary, *result.notes]
    print(*lines, sep="\n")
    if arguments.plot:
        result.plot(arguments.plot)
    return 0 if is_finished else _INTERRUPTED


def _progress(trial: Trial, metrics: list[str]) -> str:
    from optidyno.nemo.result import described

    if trial.status != "ok":
        return f"{described(trial.config)}: {trial.status}, {' '.join(trial.detail.split()):.200}"
    shown = ", ".join(f"{name} {trial.metrics[name]:.4g}" for name in metrics)
    again = f" (the median of {trial.measurements})" if trial.measurements > 1 else ""
    return f"{described(trial.config)}: {shown}{again}"


def _command(arguments: argparse.Namespace) -> tuple[Command, dict[str, Any]]:
    from optidyno.nemo import Command

    if arguments.where:
        raise InvalidInput("--where goes with --replay")
    if not (given := pairs("--param", arguments.param)):
        raise InvalidInput("give at least one parameter, as in --param tile=8,16,32")
    command = Command(arguments.command, build=arguments.build, check=arguments.check)
    return command, {name: values(text) for name, text in given.items()}


def _table(arguments: argparse.Namespace, metrics: list[str]) -> tuple[Table, dict[str, Any]]:
    """A bare --param names a parameter column, and one with values narrows it."""
    from optidyno.nemo import problems, read

    if arguments.build or arguments.check:
        raise InvalidInput("--build and --check go with a command, not with --replay")
    path = Path(arguments.replay)
    if arguments.replay == "matmul" and not path.is_file():
        path = problems.MATMUL
    for output in filter(None, (arguments.log, arguments.plot)):
        if output.resolve() == path.resolve():
            raise InvalidInput(f"writing {output} would change the table")
    names = [each.strip() for each in arguments.param if "=" not in each]
    narrowed = pairs("--param", [each for each in arguments.param if "=" in each])
    table = read(
        path,
        parameters=[*names, *narrowed] if names else None,
        metrics=metrics,
        where=pairs("--where", arguments.where),
    )
    return table, {name: values(text) for name, text in narrowed.items()}


def _usual_log(arguments: argparse.Namespace) -> Path | None:
    """The same command line in the same folder finds an unfinished run's log again."""
    parts = [
        str(Path.cwd()),
        *(getattr(arguments, n) for n in ("command", "build", "check", "param")),
    ]
    folder = files.cache_folder() / "tuning"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        print(f"cannot keep a log in {folder} ({error.strerror}); going on", file=sys.stderr)
        return None
    return folder / f"{hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]}.jsonl"


def _retire(log: Path | None, arguments: argparse.Namespace) -> Path | None:
    """A finished run's usual log is set aside, so that running again measures again."""
    if log is None or not log.exists():
        return None
    if arguments.log:
        return log
    names = (log.with_suffix(f".{number}.jsonl") for number in count(1))
    with suppress(OSError):  # a full disk may have no room for the new name
        return log.rename(next(name for name in names if not name.exists()))
    return log
