"""Builds, runs and checks one configuration of a command."""

import json
import os
import re
import stat
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from optidyno import meter
from optidyno.core.errors import BackendUnavailable
from optidyno.nemo.history import FAILED, TIMEOUT, WRONG, Measurement
from optidyno.nemo.objectives.command import processes, templates
from optidyno.nemo.objectives.command.processes import Site
from optidyno.nemo.objectives.command.writes import Version, version_of
from optidyno.nemo.objectives.function import measurement_of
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


class Recipe(NamedTuple):
    """A configuration's build. Those with equal recipes share one."""

    steps: tuple[tuple[str, ...], ...]
    size: str | None
    """The file whose size is measured."""


class Built(NamedTuple):
    """How a build ended."""

    failure: Measurement | None
    made: Version | None
    """Of the file whose size is measured, if this recipe wrote it."""
    written_bytes: float


class Runner:
    """Calling it measures a configuration in the command's own folder."""

    def __init__(
        self,
        steps: Mapping[str, list[templates.Template]],
        folder: Path | None,
        wanted: Sequence[str],
        timeout: float | None,
    ) -> None:
        self.steps, self.home = steps, Site(folder)
        self.cancelled = threading.Event()
        """Setting it kills what is running, on any thread."""
        self._wanted, self._timeout = wanted, timeout
        self._last: tuple[Recipe, Built] | None = None
        self._made: dict[Recipe, Version | None] = {}
        self._devices: set[Any] = {n[1] for n in map(_METERED.fullmatch, wanted) if n}
        for device in self._devices:
            if reason := meter.why_no_energy(device):
                raise BackendUnavailable(f"cannot measure {device} energy: {reason}")

    def __call__(self, config: Config) -> Measurement:
        recipe = self.recipe(config)
        if self._last is None or self._last[0] != recipe:
            self._last = None
            if (built := self.build(recipe, self.home)).failure:
                return built.failure
            self._last = recipe, built
        return self.run(config, self._last[1], self.home)

    def filled(self, name: str, config: Config) -> list[list[str]]:
        """The steps of "build", "run" or "check"."""
        return [templates.filled(each, config) for each in self.steps[name]]

    def recipe(self, config: Config) -> Recipe:
        size = [templates.as_text(word, config) for (word,) in self.steps.get("size", ())]
        return Recipe(tuple(map(tuple, self.filled("build", config))), size[0] if size else None)

    def build(self, recipe: Recipe, site: Site) -> Built:
        before = _version(recipe, site)
        failure, written_bytes = self._take("build", recipe.steps, FAILED, site)
        after = _version(recipe, site)
        if recipe.size is not None and after != before and not failure:
            self._made[recipe] = after  # so that `make` may leave it as it is the next time
        return Built(failure, after if after == self._made.get(recipe) else None, written_bytes)

    def run(self, config: Config, built: Built, site: Site) -> Measurement:
        """Everything after the build."""
        recipe, metrics, why_not = self.recipe(config), dict[str, Any](), None
        before = _version(recipe, site)
        for command in self.filled("run", config):
            done, metered, why_not = self._metered(command, site)
            if done.trouble:
                return Measurement.of_failure(TIMEOUT if done.is_overdue else FAILED, done.trouble)
            metrics = done.metrics | metered | printed_metrics(done.output)
        if recipe.size is not None:
            if (after := _version(recipe, site)) is None:
                return Measurement.of_failure(FAILED, f"it made no file {recipe.size}")
            if after == before != built.made:
                stale = f"it did not write {recipe.size}, which is left from an earlier build"
                return Measurement.of_failure(FAILED, stale)
            metrics["size"] = after.size
        if failure := self._take("check", self.filled("check", config), WRONG, site)[0]:
            return failure
        found = measurement_of(metrics, self._wanted)
        is_whole = found.detail or all(name in found.metrics for name in self._wanted)
        return found if is_whole else replace(found, detail=why_not or _HINT)

    def _execute(self, command: Sequence[str], site: Site) -> processes.Finished:
        try:
            return processes.run(command, site, self._timeout, self.cancelled)
        except OSError as error:  # its folder may be gone
            return processes.Finished(f"it could not be started: {error}", False, {}, "")

    def _take(
        self, name: str, steps: Sequence[Sequence[str]], status: str, site: Site
    ) -> tuple[Measurement | None, float]:
        """The first failure, and how many bytes the steps wrote."""
        written_bytes = 0.0
        for step in filter(None, steps):
            done = self._execute(step, site)
            if done.trouble:
                status = TIMEOUT if done.is_overdue else status
                return Measurement.of_failure(status, f"the {name} step: {done.trouble}"), 0
            written_bytes += done.written_bytes
        return None, written_bytes

    def _metered(
        self, command: list[str], site: Site
    ) -> tuple[processes.Finished, dict[str, float], str | None]:
        """With any energy and power that are wanted, or why they are missing."""
        if not self._devices:
            return self._execute(command, site), {}, None
        with meter.Meter(gpu=0 if "gpu" in self._devices else None) as block:
            done = self._execute(command, site)
        metered, why_not = {}, None
        for device in self._devices:
            energy = getattr(block, device)
            if energy.joules is None:
                why_not = energy.why_not
            else:
                metered[f"{device}_energy"] = energy.joules
                metered[f"{device}_power"] = energy.joules / block.seconds
        return done, metered, why_not


def _version(recipe: Recipe, site: Site) -> Version | None:
    """Of the file whose size is measured, if it is there."""
    if recipe.size is not None:
        with suppress(OSError):
            if stat.S_ISREG((found := os.stat(Path(site.folder or "", recipe.size))).st_mode):
                return version_of(found)
    return None
