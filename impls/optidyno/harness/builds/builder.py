"""Builds revisions in a scratch folder: over the present environment, or each in one of asv's."""

import importlib.metadata
import os
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from optidyno.harness import commits
from optidyno.harness.builds import snapshots
from optidyno.harness.builds.environment import BuildFailed, Installation, search_path
from optidyno.harness.builds.project import Project

WORKING_TREE = "working tree"

_OFFLINE_REMEDY = (
    "The build runs offline, so its tools must be installed here. If they are not, install them, "
    "or pass --asv-env to build as asv does."
)


@dataclass(frozen=True)
class Build:
    name: str
    folder: Path
    python: str
    site: Path
    variables: dict[str, str]

    @property
    def source(self) -> Path:
        return self.folder / "source"


@dataclass
class Builder:
    project: Project
    scratch: Path
    asv_environment: str | None
    """None builds over the present environment, and "" in the first of asv's."""
    modules: set[str] = field(default_factory=set)
    """Those of every build so far. A worker must load them from its own build or not at all."""

    def build(self, *revisions: str) -> list[Build]:
        folders = [self._copy(revision) for revision in revisions]
        if self.asv_environment is None:
            builds = self._install_offline(revisions, folders)
        else:
            builds = [
                self._install_with_asv(*each) for each in zip(revisions, folders, strict=True)
            ]
        for build in builds:
            modules = _installed_modules(build.site)
            if not modules:
                raise BuildFailed(
                    f"the build of {build.name} holds no modules; check its packaging"
                )
            self.modules |= modules
        return builds

    def _copy(self, revision: str) -> Path:
        # These names are all of one length, since a path's length shifts what follows it in memory.
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        if revision == WORKING_TREE:
            outputs = [self.project.folder(key) for key in ("env_dir", "results_dir", "html_dir")]
            snapshots.copy_working_tree(self.project.repository, folder / "source", outputs)
        else:
            snapshots.copy_commit(self.project.repository, revision, folder / "source")
        return folder

    def _install_offline(self, revisions: tuple[str, ...], folders: list[Path]) -> list[Build]:
        config = self.project.config
        with ExitStack() as stack:
            running = [
                stack.enter_context(
                    Installation(describe(revision), folder / "source" / config.repo_subdir, folder)
                )
                for revision, folder in zip(revisions, folders, strict=True)
            ]
            try:
                sites = [each.wait(config.install_timeout) for each in running]
            except BuildFailed as error:
                raise BuildFailed(f"{error}\n{_OFFLINE_REMEDY}") from None
        return [
            self._finish(revision, folder, sys.executable, site, site / "bin", search_path(site))
            for revision, folder, site in zip(revisions, folders, sites, strict=True)
        ]

    def _install_with_asv(self, revision: str, folder: Path) -> Build:
        from optidyno.harness.builds.asv_environments import install

        spec, commit = self.asv_environment or "", self._commit(revision)
        python, site, variables = install(self.project, spec, describe(revision), commit, folder)
        return self._finish(revision, folder, python, site, Path(python).parent, variables)

    def _commit(self, revision: str) -> str:
        name = "HEAD" if revision == WORKING_TREE else revision
        return commits.resolve_one(self.project.repository, name)

    def _finish(
        self,
        revision: str,
        folder: Path,
        python: str,
        site: Path,
        scripts: Path,
        variables: dict[str, str],
    ) -> Build:
        (folder / "tmp").mkdir()
        usual = {
            "ASV": "true",
            "ASV_PROJECT": self.project.config.project,
            "ASV_CONF_DIR": str(self.project.home),
            "ASV_COMMIT": self._commit(revision),
            "ASV_BUILD_DIR": str(folder / "source" / self.project.config.repo_subdir),
            "PATH": f"{scripts}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "TMPDIR": str(folder / "tmp"),
        }
        everything = commits.plain_environment() | usual | variables
        return Build(describe(revision), folder, python, site, everything)


def describe(revision: str) -> str:
    return "the working tree" if revision == WORKING_TREE else f"commit {revision[:8]}"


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
