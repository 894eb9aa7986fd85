"""A program, with the steps that build it and check it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

from optidyno import meter
from optidyno.core import checks
from optidyno.core.errors import BackendUnavailable, InvalidInput
from optidyno.nemo.history import FAILED, TIMEOUT, WRONG, Measurement
from optidyno.nemo.objectives import Measure, Objective
from optidyno.nemo.objectives.command import processes, templates
from optidyno.nemo.objectives.function import measurement_of
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config

_METERED = re.compile(r"(cpu|gpu)_(energy|power)")
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)"
_PAIR = re.compile(rf"\s*([a-z_][\w./%-]*)\s*[=:]\s*({_NUMBER})(?:\s*[,;](?!\d)|\s+|$)", re.I)
_HINT = "A command gives its own by printing NAME=NUMBER on a line, or a JSON object."


def printed_metrics(output: str) -> dict[str, Any]:
    """A line counts if it is a JSON object, or nothing but pairs. The last value stands."""
    found: dict[str, Any] = {}
    for line in map(str.strip, [*output.splitlines(), output]):
        if line.startswith("{"):
            with suppress(ValueError, RecursionError):
                found |= json.loads(line)
        elif "\n" not in line:
            pairs, place = {}, 0
            while pair := _PAIR.match(line, place):
                pairs[pair[1]], place = float(pair[2]), pair.end()
            found |= pairs if place == len(line) else {}
    return found


class Command(Objective):
    """Each of `run`, `build` and `check` is a list of arguments, or a string to be split.

    `{name}` in an argument is replaced by that parameter's value. No shell is involved.
    `build` runs when its arguments have changed, and is not measured. If `check` fails after a
    run, the configuration is wrong.
    """

    def __init__(
        self,
        run: str | Sequence[str],
        *,
        build: str | Sequence[str] | None = None,
        check: str | Sequence[str] | None = None,
        cwd: str | PathLike[str] | None = None,
    ) -> None:
        given = {"build": build, "run": run, "check": check}
        self._steps = {name: templates.steps_of(name, each) for name, each in given.items()}
        if len(self._steps["run"]) != 1:
            raise InvalidInput("run must be one command; put earlier steps in build")
        self._folder = None if cwd is None else checks.path("cwd", cwd)
        if self._folder and not self._folder.is_dir():
            raise InvalidInput(f"there is no folder {self._folder}")
        self.identity = json.dumps(self._steps)

    @contextmanager
    def open(self, space: Space, wanted: Sequence[str], timeout: float | None) -> Iterator[Measure]:
        templates.check([step for steps in self._steps.values() for step in steps], space)
        yield _Runner(self, wanted, timeout).measure


class _Runner:
    def __init__(self, command: Command, wanted: Sequence[str], timeout: float | None) -> None:
        self._steps, self._wanted = command._steps, wanted
        self._execute = partial(processes.run, folder=command._folder, timeout=timeout)
        self._built: list[list[str]] | None = None
        self._devices: set[Any] = {n[1] for n in map(_METERED.fullmatch, wanted) if n}
        for device in self._devices:
            if reason := meter.why_no_energy(device):
                raise BackendUnavailable(f"cannot measure {device} energy: {reason}")

    def measure(self, config: Config) -> Measurement:
        steps = {
            name: [templates.filled(each, config) for each in listed]
            for name, listed in self._steps.items()
        }
        if steps["build"] != self._built:
            self._built = None
            if failure := self._first_failure("build", steps["build"], FAILED):
                return failure
            self._built = steps["build"]
        done, metered, why_not = self._run(steps["run"][0])
        if done.trouble:
            return Measurement.of_failure(TIMEOUT if done.is_overdue else FAILED, done.trouble)
        if failure := self._first_failure("check", steps["check"], WRONG):
            return failure
        found = measurement_of(done.metrics | metered | printed_metrics(done.output), self._wanted)
        is_whole = found.detail or all(name in found.metrics for name in self._wanted)
        return found if is_whole else replace(found, detail=why_not or _HINT)

    def _first_failure(self, name: str, steps: list[list[str]], status: str) -> Measurement | None:
        for step in filter(None, steps):
            done = self._execute(step)
            if done.trouble:
                status = TIMEOUT if done.is_overdue else status
                return Measurement.of_failure(status, f"the {name} step: {done.trouble}")
        return None

    def _run(self, command: list[str]) -> tuple[processes.Finished, dict[str, float], str | None]:
        """With any energy and power that are wanted, or why they are missing."""
        if not self._devices:
            return self._execute(command), {}, None
        with meter.Meter(gpu=0 if "gpu" in self._devices else None) as block:
            done = self._execute(command)
        metered, why_not = {}, None
        for device in self._devices:
            energy = getattr(block, device)
            if energy.joules is None:
                why_not = energy.why_not
            else:
                metered[f"{device}_energy"] = energy.joules
                metered[f"{device}_power"] = energy.joules / block.seconds
        return done, metered, why_not
