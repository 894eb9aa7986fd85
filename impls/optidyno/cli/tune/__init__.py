"""Tune a command, or search a recorded table, for ranked metrics with leeway."""

from __future__ import annotations

import argparse
import hashlib
import json
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from optidyno.cli.tune import outputs
from optidyno.cli.tune.values import pairs, value
from optidyno.core import files
from optidyno.core.errors import InvalidInput, ObjectiveError

if TYPE_CHECKING:
    from optidyno.nemo import Result, Trial

_UNFINISHED = {"interrupted": 130, "broken": 1}
"""Exit statuses. Such a run's log is kept, so that running again resumes it."""
_PASSED_ON = {
    "max_evals": (int, "N", "distinct configurations to measure"),
    "max_seconds": (float, "S", "begin no measurement after this long"),
    "target": (float, "X", "stop once the first-ranked metric is at least this good"),
    "timeout": (float, "S", "for one build, run or check"),
    "repeats": (int, "N", "measurements of each contender; default 5"),
    "workers": (int, "N", "builds to run at once; -1 for one on each core"),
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
    parser.add_argument("--space", type=Path, metavar="FILE", help="T1 parameters and conditions")
    parser.add_argument("--build", metavar="COMMAND", help="not measured; join steps with &&")
    parser.add_argument("--check", metavar="COMMAND", help="fails if a run's output is wrong")
    parser.add_argument(
        "--size", metavar="FILE", help="its bytes are the metric size; --build alone may make it"
    )
    parser.add_argument(
        "--replay",
        metavar="FILE",
        help="a CSV, T4 results, a Kernel Tuner cache, a log or result, or the built-in matmul",
    )
    parser.add_argument(
        "--prior",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="earlier results to learn from, in any format of --replay",
    )
    for name, (kind, metavar, text) in _PASSED_ON.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=text)
    parser.add_argument(
        "--checkpoint", "--log", dest="log", type=Path, metavar="FILE", help="resumed if it exists"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help=".png, .svg or .pdf")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    outputs.add_arguments(parser)
    parser.epilog = (
        "{NAME} in a command stands for that parameter. A command's metrics are time, cpu_time, "
        "memory, cpu_energy, cpu_power, gpu_energy, gpu_power, and any NAME=NUMBER that it prints. "
        "{*NAME} stands for each word of a value, as an argument of its own."
    )


def run(arguments: argparse.Namespace) -> int:
    """Tunes, prints the result, and returns the exit status."""
    from optidyno import nemo
    from optidyno.cli.tune import subjects
    from optidyno.nemo.preferences import Ranking

    if not arguments.prefer:
        raise InvalidInput("say what to tune for, as in --prefer time:10% --prefer memory")
    is_live = arguments.replay is None
    if is_live != bool(arguments.command or arguments.size):
        raise InvalidInput(
            "give either a command after --, or --build with --size, or --replay FILE"
        )
    metrics = Ranking(arguments.prefer).metrics
    objective, space = (
        subjects.command(arguments) if is_live else subjects.table(arguments, metrics)
    )
    listed = getattr(objective, "space", space)
    outputs.check(arguments, listed, metrics, objective.units)
    log = arguments.log or (_usual_log(arguments) if is_live else None)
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
            prior=arguments.prior or None,
            checkpoint=log,
            callback=show if is_live else None,
            **{name: given for name, given in options.items() if given is not None},
        )
    except ObjectiveError:  # the user will mend the program, and these results will not hold
        _retire(log, arguments)
        raise
    is_finished = result.stop not in _UNFINISHED
    if log := _retire(log, arguments) if is_finished else log:
        print(f"the log is {log}", file=sys.stderr)
    report = result.to_json() if arguments.json else _report(result, metrics)
    try:
        print(report, file=sys.stderr if outputs.take_stdout(arguments) else sys.stdout)
    finally:  # even if the pipe has closed
        outputs.write(arguments, result)
    return _UNFINISHED.get(result.stop, 0)


def _report(result: Result, metrics: list[str]) -> str:
    summary = (
        f"{result.evaluations:,} configurations in {result.seconds:.3g} s, on {result.backend}, "
        f"seed {result.seed}; stop: {result.stop}{', short of the target' * result.fell_short}"
    )
    units = [f"{name} is in {result.units[name]}." for name in metrics if name in result.units]
    return "\n".join([result.explain(), *units, summary, *result.notes])


def _progress(trial: Trial, metrics: list[str]) -> str:
    from optidyno.nemo.result import described, figure

    if trial.status != "ok":
        return f"{described(trial.config)}: {trial.status}, {' '.join(trial.detail.split()):.200}"
    shown = ", ".join(f"{name} {figure(trial.metrics[name])}" for name in metrics)
    again = f" (the median of {trial.measurements})" if trial.measurements > 1 else ""
    return f"{described(trial.config)}: {shown}{again}"


def _usual_log(arguments: argparse.Namespace) -> Path | None:
    """The same command line in the same folder finds an unfinished run's log again."""
    parts = [
        str(Path.cwd()),
        *(getattr(arguments, n) for n in ("command", "build", "check", "param")),
        *(str(each) for each in (arguments.space, arguments.size) if each),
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
