"""`optidyno record`: builds each commit, and has asv run the checkout's suite on it."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asv import util
from asv.benchmarks import Benchmarks
from asv.console import log
from asv.runner import run_benchmarks

from optidyno.core.errors import InvalidInput
from optidyno.harness import commits, machine
from optidyno.harness.builds.builder import Builder, BuildFailed
from optidyno.harness.builds.environment import environment_with, search_path
from optidyno.harness.builds.project import Project, load_project
from optidyno.harness.history.shared_process import SharingEnvironment
from optidyno.harness.history.store import StoredResults, locked, store_listing

CONFIG = Path("asv.conf.json")
_WHERE_IS = (
    "import importlib, json, sys; print(json.dumps(importlib.import_module(sys.argv[1]).__file__))"
)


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


def record(specs: list[str], selection: Selection, name: str | None) -> Iterator[Recording]:
    """Records those commits or ranges, under that machine name. One failure stops no other."""
    if not CONFIG.is_file():
        raise InvalidInput(f"there is no {CONFIG} here; run this at the top of a checkout")
    project = load_project(CONFIG, Path.cwd())
    description = machine.describe() | ({"machine": name} if name is not None else {})
    if not re.fullmatch(r"\w[\w.+-]*", description["machine"]):
        raise InvalidInput("a machine name may hold only letters, digits and . _ + -")
    try:
        re.compile(selection.pattern or "")
    except re.error as error:
        raise InvalidInput(f"{selection.pattern!r} is not a regular expression: {error}") from None
    hashes = commits.resolve(project.repository, specs)
    log.enable()
    with locked(Path(project.config.results_dir)), environment_with(selection.variables):
        for commit in hashes:
            try:
                with tempfile.TemporaryDirectory() as scratch:
                    recording = _record_one(project, commit, description, selection, Path(scratch))
            except (BuildFailed, util.UserError) as error:
                if isinstance(error.__context__, KeyboardInterrupt):  # asv disguises it
                    raise error.__context__ from None
                recording = Recording(commit, None, str(error))
            log.flush()
            yield recording


def _record_one(
    project: Project, commit: str, description: dict[str, str], selection: Selection, scratch: Path
) -> Recording:
    config, repository = project.config, project.repository
    folder = Path(config.results_dir)
    date = 1000 * int(commits.git(repository, "show", "-s", "--format=%ct", commit))
    head = commits.git(repository, "rev-parse", "--revs-only", "HEAD")
    python = "{}.{}".format(*sys.version_info)
    results = StoredResults(folder, scratch / "results", description, commit, date, python)
    (build,) = Builder(project, scratch).build(commit)
    with (
        environment_with(search_path(build.site)),
        closing(SharingEnvironment(config, build)) as environment,
    ):
        _check_loaded(config.project, build.site, project.folder("benchmark_dir").parent)
        everything = Benchmarks.discover(config, _NoRepository(), [environment], [commit])
        suite = selection.of(config, everything)
        store_listing(folder, everything, commit == head)
        environment.sharers = {name for name, each in suite.items() if each.get("shares_process")}
        log.set_nitems(sum(each.get("rounds", 1) for each in suite.values()))
        for others in (suite.keys() - environment.sharers, environment.sharers):
            options = {"show_stderr": True, "record_samples": True, "launch_method": "spawn"}
            if chosen := suite.filter_out(others):
                run_benchmarks(chosen, environment, results, **options)
    failed = sorted(name for name, status in results.errcode.items() if status)
    problem = f"these benchmarks failed: {', '.join(failed)}" if failed else None
    return Recording(commit, results.path, problem)


def _check_loaded(package: str, site: Path, suite_parent: Path) -> None:
    """Imports the package as a benchmark will: asv puts the suite's parent folder first."""
    done = subprocess.run(
        [sys.executable, "-c", _WHERE_IS, package], cwd=suite_parent, capture_output=True, text=True
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise BuildFailed(f"{package} does not import: {cause}")
    loaded = json.loads(done.stdout.splitlines()[-1])
    if not loaded or not Path(loaded).resolve().is_relative_to(site.resolve()):
        raise BuildFailed(f"the benchmarks would load {loaded} instead of the commit's own code")


class _NoRepository:
    """Discovery falls back on other commits to install, and here there is only the one."""

    def get_hash_from_name(self, branch: str | None) -> None:
        return None
