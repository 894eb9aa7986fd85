"""Builds revisions in a scratch folder: over the present environment, or each in one of asv's."""

import importlib.metadata
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from asv import util

from optidyno.core.errors import OptidynoError
from optidyno.harness import commits
from optidyno.harness.builds import asv_environments, process_group, snapshots
from optidyno.harness.builds.environment import search_path
from optidyno.harness.builds.project import Project

WORKING_TREE = "working tree"

_OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")
_PIP_SETTINGS = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0"}
_OFFLINE_REMEDY = (
    "The build runs offline, so its tools must be installed here. If they are not, install them, "
    "or pass --asv-env to the gate to build as asv does."
)
_LOG_LINES = 20


class BuildFailed(OptidynoError):
    """A commit could not be installed, or some other copy of the project was loaded."""


@dataclass
class Build:
    """One revision, installed in `site`, with the interpreter and variables that run it."""

    name: str
    folder: Path
    site: Path
    variables: dict[str, str]
    python: str = sys.executable

    @property
    def source(self) -> Path:
        return self.folder / "source"


@dataclass
class Builder:
    """Makes a project's builds, leaving the user's checkout and environment as they are."""

    project: Project
    scratch: Path
    asv_environment: str | None = None
    """None builds over the present environment, and "" in the first of asv's."""
    modules: set[str] = field(default_factory=set)
    """Those of every build so far. A worker must load them from its own build or not at all."""

    def build(self, *revisions: str) -> list[Build]:
        """Each is a commit's hash or `WORKING_TREE`."""
        builds = [self._copy(revision) for revision in revisions]
        if self.asv_environment is None:
            self._install_offline(builds)
        else:
            for build in builds:
                self._install_with_asv(build, self.asv_environment)
        for build in builds:
            if not (modules := _installed_modules(build.site)):
                raise _failure(build, "it holds no modules; check its packaging")
            self.modules |= modules
        return builds

    def _copy(self, revision: str) -> Build:
        # These names are all of one length, since a path's length shifts what follows it in memory.
        project, folder = self.project, Path(tempfile.mkdtemp(dir=self.scratch))
        if revision == WORKING_TREE:
            name, commit = "the working tree", commits.resolve_one(project.repository, "HEAD")
            outputs = [project.folder(key) for key in ("env_dir", "results_dir", "html_dir")]
            snapshots.copy_working_tree(project.repository, folder / "source", outputs)
        else:
            name, commit = f"commit {revision[:8]}", revision
            snapshots.copy_commit(project.repository, commit, folder / "source")
        (folder / "tmp").mkdir()
        variables = {
            "ASV": "true",
            "ASV_PROJECT": project.config.project,
            "ASV_CONF_DIR": str(project.home),
            "ASV_COMMIT": commit,
            "ASV_BUILD_DIR": str(folder / "source" / project.config.repo_subdir),
            "TMPDIR": str(folder / "tmp"),
        }
        return Build(name, folder, folder / "site", commits.plain_environment() | variables)

    def _install_offline(self, builds: list[Build]) -> None:
        """With pip, all at once, and without their dependencies."""
        config = self.project.config
        pip = [sys.executable, "-m", "pip", "install", "--quiet", *_OFFLINE, "--target"]
        with ExitStack() as stack:
            running = []
            for build in builds:
                command = [*pip, str(build.site), str(build.source / config.repo_subdir)]
                log = stack.enter_context((build.folder / "build.log").open("wb"))
                variables = commits.plain_environment() | search_path() | _PIP_SETTINGS
                variables["TMPDIR"] = str(build.folder)
                started = process_group.running(command, log, cwd=build.folder, env=variables)
                running.append(stack.enter_context(started))
            for build, process in zip(builds, running, strict=True):
                try:
                    if process.wait(config.install_timeout):
                        printed = (build.folder / "build.log").read_text(errors="replace")
                        raise _failure(build, f"{printed}\n{_OFFLINE_REMEDY}")
                except subprocess.TimeoutExpired as late:
                    remedy = 'raise "install_timeout" in asv.conf.json'
                    raise _failure(build, f"it took over {late.timeout:g} s; {remedy}") from None
                build.variables |= _programs_from(build.site / "bin") | search_path(build.site)

    def _install_with_asv(self, build: Build, spec: str) -> None:
        try:
            build.python, build.site, variables = asv_environments.install(
                self.project, spec, build.variables["ASV_COMMIT"], build.folder
            )
        except (util.ProcessError, util.UserError) as error:
            printed = f"{getattr(error, 'stdout', '')}\n{getattr(error, 'stderr', '')}\n{error}"
            raise _failure(build, printed) from None
        build.variables |= _programs_from(Path(build.python).parent) | variables


def _programs_from(folder: Path) -> dict[str, str]:
    return {"PATH": f"{folder}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}


def _failure(build: Build, printed: str) -> BuildFailed:
    # Indented frames of the build tool's traceback would push the cause out of sight.
    lines = [line for line in printed.splitlines() if line.strip() and not line.startswith(" " * 8)]
    return BuildFailed("\n".join([f"{build.name} did not build:", *lines[-_LOG_LINES:]]))


def _installed_modules(site: Path) -> set[str]:
    """The outermost packages and modules that came from a local source, not from an index."""
    modules = set()
    for distribution in importlib.metadata.distributions(path=[str(site)]):
        if distribution.read_text("direct_url.json") is None:
            continue
        for file in distribution.files or ():
            is_importable = file.parts[0].partition(".")[0].isidentifier()
            if file.suffix not in (".py", ".so") or not is_importable:
                continue
            # A folder with no __init__.py is a namespace, which other projects may share.
            packages = [each for each in file.parents if (site / each / "__init__.py").exists()]
            parts = packages[-1].parts if packages else file.parts
            modules.add(".".join(part.partition(".")[0] for part in parts))
    return modules
