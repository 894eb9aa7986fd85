"""Finds a project's asv configuration, and the repository and suite that it points to."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.harness.builds import asv_config
from optidyno.harness.commits import git, list_files

_NAMES = ("asv.conf.json", "asv.conf.jsonc")
_BUILD_FILES = ("pyproject.toml", "setup.py")


@dataclass(frozen=True)
class Project:
    config: Any
    home: Path
    """The configuration's folder, which its paths start from."""
    repository: Path

    def folder(self, key: str) -> Path:
        return Path(self.home, getattr(self.config, key)).resolve()

    def suite_within(self, source: Path) -> Path | None:
        """The suite in a copy of the repository, if it has one."""
        suite = self.folder("benchmark_dir")
        if not suite.is_relative_to(self.repository):
            return None
        copy = source / suite.relative_to(self.repository)
        return copy if copy.is_dir() else None


def find_project(given: Path | None) -> Project:
    path = given or _find_config()
    if not path.is_file():
        raise InvalidInput(f"there is no file {path}")
    config = asv_config.load(path)
    home = path.resolve().parent
    is_local = (home / config.repo).is_dir()
    repository = _top_of(home / config.repo if is_local else home)
    if is_local and repository:  # "repo" may name one project's folder in a larger repository
        project_folder = (home / config.repo).resolve() / config.repo_subdir
        config.repo_subdir = os.path.relpath(project_folder, repository)
    # A suite kept in the project often names the project's public address as its "repo".
    if repository and (
        is_local or any((repository / config.repo_subdir / name).exists() for name in _BUILD_FILES)
    ):
        return Project(config, home, repository)
    raise InvalidInput(
        f'"repo" in {path} is {config.repo!r}, which is not a git checkout on this machine; '
        "clone the project, and put the clone's path there"
    )


def _top_of(folder: Path) -> Path | None:
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel")).resolve()
    except InvalidInput as error:
        if "not a git repository" in str(error):
            return None
        raise


def _find_config() -> Path:
    here = Path.cwd()
    found = [Path(name) for name in _NAMES if Path(name).is_file()]
    if not found and (top := _top_of(here)):
        patterns = (f":(glob)**/{name}" for name in _NAMES)
        names = list_files(top, "--cached", "--others", "--exclude-standard", *patterns)
        found = [top / name for name in names]
        above = [path for path in found if path.parent in here.resolve().parents]
        found = sorted(above, key=lambda path: len(path.parts))[-1:] or found
    if not found:
        raise InvalidInput("there is no asv.conf.json here; run this in a checkout that has one")
    if len(found) > 1:
        raise InvalidInput(f"choose one with --config: {', '.join(map(str, found))}")
    return found[0]
