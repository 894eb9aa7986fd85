"""Builds revisions in a scratch folder: over an existing environment, or each in one of asv's."""

import importlib.metadata
import os
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from asv import util

from optidyno.core.errors import OptidynoError
from optidyno.harness import commits
from optidyno.harness.builds import asv_environments, pip_install, snapshots
from optidyno.harness.builds.environment import search_path
from optidyno.harness.builds.interpreter import lend_libraries
from optidyno.harness.builds.project import BUILD_FILES, Project, Variables

WORKING_TREE = "working tree"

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
    """None builds over the environment of `python`, and "" in the first of asv's."""
    python: str = sys.executable
    variables: Variables = field(default_factory=Variables)
    modules: set[str] = field(default_factory=set)
    """Those of every build so far. A worker must load them from its own build or not at all."""
    built: dict[tuple[Any, ...], Build] = field(default_factory=dict)
    """Shared by a builder's copies, whose variables may differ only when running."""

    def build(self, *revisions: str) -> list[Build]:
        """Each is a commit's hash or `WORKING_TREE`."""
        keys = [(*each, *self.variables.building.items()) for each in enumerate(revisions)]
        missing = {k: each for k, each in zip(keys, revisions, strict=True) if k not in self.built}
        self.built.update(zip(missing, self._build(*missing.values()), strict=True))
        builds = (self.built[key] for key in keys)
        return [replace(each, variables=each.variables | self.variables.running) for each in builds]

    def _build(self, *revisions: str) -> list[Build]:
        builds = [self._copy(revision) for revision in revisions]
        if self.asv_environment is None:
            self._install_with_pip(builds)
        else:
            for build in builds:
                self._install_with_asv(build, self.asv_environment)
        for build in builds:
            is_built = not build.site.is_relative_to(build.source)
            modules = _installed_modules(build.site) if is_built else _source_modules(build.site)
            if not modules and is_built:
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
        variables = commits.plain_environment() | variables
        return Build(name, folder, folder / "site", variables, self.python)

    def _install_with_pip(self, builds: list[Build]) -> None:
        """Without their dependencies. A pytest project that is not a package runs as it stands."""
        config, installations = self.project.config, {}
        programs = Path(self.python).parent  # build backends look for theirs on the PATH
        variables = commits.plain_environment() | search_path() | _programs_from(programs)
        variables |= self.variables.building
        for index, build in enumerate(builds):
            source = build.source / config.repo_subdir
            if self.project.pytest is None or _is_package(source):
                installations[index] = pip_install.Installation(source, build.site, variables)
            else:
                build.site = _source_root(source)
        pip_install.install(list(installations.values()), self.python, config.install_timeout)
        lent = [] if self.project.pytest else [lend_libraries(self.scratch / "lent")]
        for index, build in enumerate(builds):
            if index in installations and (problem := installations[index].problem):
                raise _failure(build, problem)
            members = [] if index in installations else _members(build.source / config.repo_subdir)
            build.variables |= _programs_from(build.site / "bin", programs)
            build.variables |= search_path(build.site, *members, *lent)

    def _install_with_asv(self, build: Build, spec: str) -> None:
        try:
            build.python, build.site, variables = asv_environments.install(
                self.project, spec, self.variables, build.variables["ASV_COMMIT"], build.folder
            )
        except (util.ProcessError, util.UserError) as error:
            printed = f"{getattr(error, 'stdout', '')}\n{getattr(error, 'stderr', '')}\n{error}"
            raise _failure(build, printed) from None
        build.variables |= _programs_from(Path(build.python).parent) | variables
        folders = [build.variables["PYTHONPATH"], str(lend_libraries(self.scratch / "lent"))]
        build.variables["PYTHONPATH"] = os.pathsep.join(filter(None, folders))


def _programs_from(*folders: Path) -> dict[str, str]:
    return {"PATH": os.pathsep.join([*map(str, folders), os.environ.get("PATH", os.defpath)])}


def _is_package(source: Path) -> bool:
    """As uv sees it: a `[project]` table alone may only list an application's dependencies."""
    tables = pip_install.read_pyproject(source)
    has_backend = "build-system" in tables or "setuptools" in tables.get("tool", ())
    return has_backend or (source / "setup.py").exists()


def _source_root(project: Path) -> Path:
    folder = project / "src"
    return folder if folder.is_dir() and not (folder / "__init__.py").exists() else project


def _members(workspace: Path) -> list[Path]:
    """Where the projects of a workspace keep their code. Installed copies must not come first."""
    patterns = (f":(glob)*/{depth}{name}" for depth in ("", "*/") for name in BUILD_FILES)
    files = commits.list_files(workspace, "--cached", "--others", "--exclude-standard", *patterns)
    projects = {(workspace / name).parent for name in files if not name.startswith("test")}
    return [root for root in map(_source_root, sorted(projects)) if any(root.glob("*/__init__.py"))]


def _source_modules(folder: Path) -> set[str]:
    files = [*folder.glob("*.py"), *(each.parent for each in folder.glob("*/__init__.py"))]
    return {each.stem for each in files} - sys.stdlib_module_names


def _failure(build: Build, printed: str) -> BuildFailed:
    # Indented frames of the build tool's traceback would push the cause out of sight.
    lines = [line for line in printed.splitlines() if line.strip() and not line.startswith(" " * 8)]
    separator = "\n" if len(lines) > 1 else " "
    return BuildFailed(separator.join([f"{build.name} did not build:", *lines[-_LOG_LINES:]]))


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
