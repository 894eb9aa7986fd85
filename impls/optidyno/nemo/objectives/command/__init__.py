"""A program, with the steps that build it and check it."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from os import PathLike
from typing import Any

from optidyno.core import checks
from optidyno.core.errors import InvalidInput
from optidyno.nemo.objectives import Objective
from optidyno.nemo.objectives.command import templates
from optidyno.nemo.objectives.command.isolated import Isolated
from optidyno.nemo.objectives.command.runner import Runner
from optidyno.nemo.objectives.command.runner import printed_metrics as printed_metrics
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.workers import Serial, Workers
from optidyno.nemo.workers.builds import Builds


class Command(Objective):
    """Each of `run`, `build` and `check` is a list of arguments, or a string to be split.

    `{name}` in an argument is replaced by that parameter's value. As a whole argument, it gives one
    for each item of a list or tuple, and `{*name}` for each word of a text. No shell is involved.
    `build` runs when its arguments have changed, and is not measured. If `check` fails after a
    run, the configuration is wrong. `size` is a file that the build or the run writes, whose bytes
    are the metric "size"; with it, `run` may be left out.
    """

    executor_remedy = (
        "an executor cannot keep its builds apart or its runs alone, so for other machines, tune a "
        "function that runs it"
    )

    def __init__(
        self,
        run: str | Sequence[str] | None = None,
        *,
        build: str | Sequence[str] | None = None,
        check: str | Sequence[str] | None = None,
        size: str | PathLike[str] | None = None,
        cwd: str | PathLike[str] | None = None,
    ) -> None:
        given = {"build": build, "run": run, "check": check}
        self._steps = {name: templates.steps_of(name, each) for name, each in given.items()}
        if len(self._steps["run"]) > 1:
            raise InvalidInput("run must be one command; put earlier steps in build")
        if run is None and (build is None or size is None):
            raise InvalidInput("give a command to run, or a build and the file whose size counts")
        if size is not None:
            if not isinstance(size, str | PathLike) or not os.fspath(size) or "\0" in str(size):
                raise InvalidInput(f"size must be the path of a file, not {size!r:.80}")
            self._steps["size"] = [[os.fspath(size)]]
        self._folder = None if cwd is None else checks.path("cwd", cwd)
        if self._folder and not self._folder.is_dir():
            raise InvalidInput(f"there is no folder {self._folder}")
        self.identity = json.dumps(self._steps)

    def is_noisy_in(self, wanted: Sequence[str]) -> bool:
        return "size" not in self._steps or set(wanted) != {"size"}

    @contextmanager
    def open(self, space: Space, wanted: Sequence[str], timeout: float | None) -> Iterator[Runner]:
        templates.check([step for steps in self._steps.values() for step in steps], space)
        if not self._steps["run"] and (others := [each for each in wanted if each != "size"]):
            raise InvalidInput(f"with nothing to run, the only metric is 'size', not {others[0]!r}")
        yield Runner(self._steps, self._folder, wanted, timeout)

    @contextmanager
    def open_workers(
        self, space: Space, wanted: Sequence[str], timeout: float | None, workers: Any
    ) -> Iterator[Workers]:
        with self.open(space, wanted, timeout) as runner:
            if workers is None:
                yield Serial(runner)
                return
            with (
                closing(Isolated(runner, space, workers, self.is_noisy_in(wanted))) as isolated,
                closing(Builds(isolated, workers)) as builds,
            ):
                yield builds
