"""`optidyno record`: runs the checkout's suite on a build of each commit."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asv import util
from asv.benchmarks import Benchmarks
from asv.console import log

from optidyno.core.errors import InvalidInput
from optidyno.harness import commits, machine
from optidyno.harness.builds.builder import Builder, BuildFailed
from optidyno.harness.builds.environment import environment_with
from optidyno.harness.builds.interpreter import find_python
from optidyno.harness.builds.project import Project, find_project, load_project
from optidyno.harness.gate import suites
from optidyno.harness.history.asv_suite import AsvSuite
from optidyno.harness.history.pytest_suite import PytestSuite
from optidyno.harness.history.store import (
    StoredResults,
    locked,
    store_listing,
    with_stored_versions,
)

CONFIG = Path("asv.conf.json")
_PRINT_VERSION = "import sys; print(*sys.version_info[:2], sep='.')"


@dataclass(frozen=True)
class Selection:
    """Which benchmarks to run."""

    pattern: str | None = None
    device: str | None = None
    is_long: bool = False

    @property
    def variables(self) -> dict[str, str]:
        """The long benchmarks skip without this."""
        return {"OPTIDYNO_LONG": "1"} if self.is_long or self.pattern else {}

    def of(self, config: Any, everything: Any) -> Any:
        wanted = (
            each
            for each in everything.values()
            if self.device is None or each.get("device") in (None, self.device)
        )
        if suite := Benchmarks(config, wanted, regex=self.pattern):
            return suite
        place = f" on {self.device}" if self.device else ""
        raise InvalidInput(f"no benchmark matches {self.pattern or '.'!r}{place}")


@dataclass(frozen=True)
class Recording:
    """Where one commit's results were stored, and what went wrong, if anything."""

    commit: str
    path: Path | None
    problem: str | None


def project_to_record(config: Path | None, pytest: Path | None) -> Project:
    """As the gate finds it, except that a linked asv.conf.json here has its paths start here."""
    if CONFIG.is_file() and not (config or pytest):
        return load_project(CONFIG, Path.cwd())
    project = find_project(config, pytest)
    if project.pytest and not suites.paths(project, project.repository):
        raise InvalidInput(suites.why_empty(project, project.repository))
    return project


def record(
    project: Project,
    specs: list[str],
    selection: Selection,
    name: str | None = None,
    python: Path | None = None,
) -> Iterator[Recording]:
    """Records those commits or ranges, under that machine name. One failure stops no other."""
    description = machine.describe() | ({"machine": name} if name is not None else {})
    if not re.fullmatch(r"\w[\w.+-]*", description["machine"]):
        raise InvalidInput("a machine name may hold only letters, digits and . _ + -")
    try:
        re.compile(selection.pattern or "")
    except re.error as error:
        raise InvalidInput(f"{selection.pattern!r} is not a regular expression: {error}") from None
    hashes = commits.resolve(project.repository, specs)
    interpreter = find_python(python, project.home, needs_pytest=project.pytest is not None)
    runs = [(commit, variables) for commit in hashes for variables in project.variables()]
    log.enable()
    with locked(project.folder("results_dir")), environment_with(selection.variables):
        for commit, variables in runs:
            try:
                with tempfile.TemporaryDirectory() as scratch:
                    builder = Builder(
                        project, Path(scratch).resolve(), None, interpreter, variables
                    )
                    recording = _record_one(builder, commit, description, selection)
            except (BuildFailed, util.UserError) as error:
                if isinstance(error.__context__, KeyboardInterrupt):  # asv disguises it
                    raise error.__context__ from None
                recording = Recording(commit, None, str(error))
            log.flush()
            yield recording


def _record_one(
    builder: Builder, commit: str, description: dict[str, str], selection: Selection
) -> Recording:
    project, repository = builder.project, builder.project.repository
    folder, draft = project.folder("results_dir"), builder.scratch / "results"
    date = 1000 * int(
        commits.git(repository, "rev-list", "-1", "--timestamp", commit, "--").split()[0]
    )
    head = commits.git(repository, "rev-parse", "--revs-only", "HEAD")
    python = subprocess.check_output([builder.python, "-c", _PRINT_VERSION], text=True).split()[-1]
    variables = builder.variables.running
    results = StoredResults(folder, draft, description, commit, date, python, variables)
    (build,) = builder.build(commit)
    suite = PytestSuite(build, builder) if project.pytest else AsvSuite(build, builder)
    everything = with_stored_versions(folder, suite.discover())
    try:
        chosen = selection.of(suite.config, everything)
    except InvalidInput:
        if suite.problems:  # what was asked for may be in there
            raise BuildFailed("; ".join(suite.problems)) from None
        raise
    store_listing(folder, everything, commit == head)
    suite.run(chosen, results)
    failed = sorted(name for name, status in results.errcode.items() if status)
    problems = suite.problems + [f"these benchmarks failed: {', '.join(failed)}"] * bool(failed)
    return Recording(commit, Path(os.path.relpath(results.path)), "; ".join(problems) or None)
