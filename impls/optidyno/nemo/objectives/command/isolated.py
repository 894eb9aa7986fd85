"""Runs a command's builds at once, each in its own copy of the folder, or else one at a time."""

import sys
from collections import OrderedDict
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from optidyno.nemo.history import OK, Measurement
from optidyno.nemo.objectives.command import templates
from optidyno.nemo.objectives.command.copies import Copies
from optidyno.nemo.objectives.command.processes import Site
from optidyno.nemo.objectives.command.runner import Built, Recipe, Runner
from optidyno.nemo.objectives.command.sharing import Sharing, Values
from optidyno.nemo.objectives.command.writes import Listing, mark_unread, was_read
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config
from optidyno.nemo.workers.builds import Staged, no_build

_KEPT_BYTES, _KEPT_FILES, _MOST_KEPT = 2**30, 50_000, 1024
_MOST_PIPED_BYTES = 64
"""For each build. What it logs may have come through a pipe, as from `$(date)`."""
_MOST_NAMED_VALUES = 256


class _NotIsolated(Exception):
    """Says why the builds must take turns."""


@dataclass
class _Build:
    number: int
    values: Values
    outcome: Future[tuple[Site, Built, Listing]]
    """With the files that it wrote in its copy."""


class Isolated(Staged):
    """A measurement counts only once its build has been seen to share nothing with another."""

    builds_while_measuring = False

    def __init__(self, runner: Runner, space: Space, width: int, is_timed: bool) -> None:
        self._runner, self._width, self._is_timed = runner, width, is_timed
        self._folder = Path(runner.home.folder or "").resolve()
        self.notes: list[str] = []
        free = [space.names[each] for each in space.free]
        self._names = sorted(templates.names_in(runner.steps["build"], free))
        self._builds, self._numbers = OrderedDict[Recipe, _Build](), count()
        self._worked: set[Values] = set()
        self._largest = 0
        """The most bytes that one build has written in its copy."""
        self._bytes_elsewhere = 0.0
        """That builds have written, and that are not in their copies."""
        self._has_new_builds = self._has_run = self._has_worked = False
        self._is_linked = False
        """Whether a run has been seen to use what its own build wrote."""
        self._copies: Copies | None = None
        if not self._names:
            self.notes.append("The workers had nothing to do, since no parameter changes a build.")
            return
        if sys.platform == "win32":  # the copies need links, and `Sharing` needs access times
            self._take_turns("on Windows they cannot be kept apart")
            return
        self._sharing, example = Sharing(self._folder), space.config(tuple(space.lows.tolist()))
        steps = [step for name in runner.steps for step in runner.filled(name, example)]
        values = (each for kind in space.parameters for each in kind.listed[:_MOST_NAMED_VALUES])
        texts = [str(each) for each in values if not isinstance(each, int | float)]
        self._sharing.expect((), [*steps, texts], None)
        try:
            self._copies = Copies(self._folder, self._sharing.names)
            self._sharing.follow(self._copies)
            self._has_run = bool(self._copies.linked)  # the log may yet be made there
        except OSError as error:
            self._take_turns(f"{self._folder} cannot be copied for each: {error}")

    def build(self, config: Config, threads: Executor) -> Future[Any]:
        if self._copies is None:
            return no_build()
        runner, self._threads = self._runner, threads
        recipe = runner.recipe(config)
        if self._has_run and not self.builds_while_measuring and recipe not in self._builds:
            self._sharing.pass_over_runs()
            self._has_run = False
        others = [*runner.filled("run", config), *runner.filled("check", config)]
        is_new = recipe not in self._builds
        self._sharing.expect(recipe.steps if is_new else (), others, recipe.size)
        if is_new:
            self._make_room(self._copies)
            number, values = next(self._numbers), tuple(str(config[n]) for n in self._names)
            outcome = threads.submit(self._build, self._copies, number, recipe)
            self._builds[recipe], self._has_new_builds = _Build(number, values, outcome), True
        self._builds.move_to_end(recipe)
        return self._builds[recipe].outcome

    def _build(self, copies: Copies, number: int, recipe: Recipe) -> tuple[Site, Built, Listing]:
        site = copies.make(number)
        built = self._runner.build(recipe, site)
        if built.failure:
            copies.remove(number)
        return site, built, copies.products(number)

    def _make_room(self, copies: Copies) -> None:
        """The latest builds are kept for repeats, as far as the disk allows."""
        fitting = (
            _KEPT_BYTES // (copies.bytes + self._largest + 1),
            _KEPT_FILES // (copies.files + 1),
        )
        surplus = len(self._builds) - max(min(*fitting, _MOST_KEPT), 2 * self._width)
        for recipe in list(self._builds)[: max(surplus, 0)]:
            self._drop(recipe)

    def _drop(self, recipe: Recipe) -> None:
        if self._copies and recipe in self._builds and self._builds[recipe].outcome.done():
            self._copies.remove(self._builds.pop(recipe).number)

    def forget(self, config: Config) -> None:
        self._drop(self._runner.recipe(config))

    def __call__(self, config: Config) -> Measurement:
        if self._copies:
            try:
                return self._measure(self._copies, config)
            except _NotIsolated as reason:
                self._take_turns(str(reason))
        return self._runner(config)

    def _measure(self, copies: Copies, config: Config) -> Measurement:
        try:
            site, built, products = self.build(config, self._threads).result()
        except OSError as error:
            raise _NotIsolated(f"{self._folder} cannot be copied for each: {error}") from None
        self._take_in_builds()
        self._used_outside()
        if built.failure:
            return built.failure if self._worked else self._tried_in_place(config)
        originals = copies.originals(self._builds[self._runner.recipe(config)].number, products)
        self._sharing.mark(originals)
        # A product whose reading would not show is taken to be read.
        self._is_linked = self._is_linked or bool(built.made) or not all(map(mark_unread, products))
        measurement, self._has_run = self._runner.run(config, built, site), True
        is_outside = bool(self._used_outside())
        self._is_linked = self._is_linked or is_outside or any(map(was_read, products))
        if path := self._sharing.stale(originals):
            raise _NotIsolated(f"{path} is used, and not its copy; name it by a relative path")
        seen = self._sharing.written_bytes
        piped = min(seen, _MOST_PIPED_BYTES * len(self._worked))
        if not self._is_linked and self._bytes_elsewhere > seen + piped:
            raise _NotIsolated("the run reads nothing that the build is seen to write")
        if measurement.status == OK:
            self.builds_while_measuring, self._has_worked = not self._is_timed, True
        elif originals and not (self._has_worked or self._is_linked):
            return self._tried_in_place(config)
        return measurement

    def _tried_in_place(self, config: Config) -> Measurement:
        """A command may work only in its own folder, as one that CMake has configured does."""
        measurement, self._has_run = self._runner(config), True
        if measurement.status == OK:
            self._take_turns("the command works only in the folder itself")
        return measurement

    def _take_in_builds(self) -> None:
        if self._has_new_builds:
            done = [each for each in self._builds.values() if each.outcome.done()]
            self._has_new_builds = len(done) < len(self._builds)
            self._sharing.after_builds()
            for each in done:
                if each.values not in self._worked and not each.outcome.exception():
                    _, built, products = each.outcome.result()
                    if not built.failure:
                        self._worked.add(each.values)
                        size = sum(found.st_size for found in products.values())
                        self._largest = max(self._largest, size)
                        self._bytes_elsewhere += max(built.written_bytes - size, 0)

    def _used_outside(self) -> set[Path]:
        """The builds' own files outside their copies. Raises if they have one in common."""
        used = self._sharing.used()
        if used and self._has_new_builds:  # whose files they are shows only when all are there
            wait([each.outcome for each in self._builds.values()])
            self._take_in_builds()
        if path := self._sharing.shared(used, self._worked):
            raise _NotIsolated(f"they share {path}; write it by a path within the command's folder")
        return used

    def _take_turns(self, reason: str) -> None:
        self.notes.append(f"Builds ran one at a time, since {reason}.")
        self.close()
        self._runner.cancelled.clear()
        self.builds_while_measuring = False

    def close(self) -> None:
        """Kills the builds that are running, and removes the copies."""
        self._runner.cancelled.set()
        wait([each.outcome for each in self._builds.values() if not each.outcome.cancel()])
        if self._copies:
            self._sharing.unmark()
            self._copies.close()
        self._copies = None
        self._builds.clear()
