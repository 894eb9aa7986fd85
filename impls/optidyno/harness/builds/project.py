"""Finds and reads a project's asv configuration, and the repository that it points to."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
from asv import util
from asv.config import Config

from optidyno.core.errors import InvalidInput
from optidyno.harness.commits import git, list_files

_NAMES = ("asv.conf.json", "asv.conf.jsonc")
_BUILD_FILES = ("pyproject.toml", "setup.py")
_LARGEST_BYTES = 64 * 1024  # asv's JSON5 parser reads about 50 kB a second


class _UsedKeys(msgspec.Struct):
    """asv checks the type of none of these."""

    project: str
    repo: str
    repo_subdir: str
    benchmark_dir: str
    results_dir: str
    env_dir: str
    html_dir: str
    install_timeout: Annotated[float, msgspec.Meta(gt=0)]
    default_benchmark_timeout: Annotated[float, msgspec.Meta(gt=0)]


@dataclass(frozen=True)
class Project:
    """An asv project: asv's `Config`, and the top of its git repository."""

    config: Any
    home: Path
    """The folder that the configuration's paths start from."""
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

    def thresholds(self) -> dict[re.Pattern[str], float]:
        """The configuration's `regressions_thresholds`."""
        try:
            return {re.compile(k): float(v) for k, v in self.config.regressions_thresholds.items()}
        except (AttributeError, TypeError, ValueError, re.error) as error:
            raise InvalidInput(
                f'"regressions_thresholds" must map regular expressions to numbers: {error}'
            ) from None


def find_project(given: Path | None) -> Project:
    """From that configuration, or else the one here, the nearest above, or the checkout's."""
    path = given or _find_config()
    return load_project(path, path.resolve().parent)


def load_project(path: Path, home: Path) -> Project:
    """From that configuration, whose paths start from `home`."""
    config = _load_config(path)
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


def _load_config(path: Path) -> Any:
    if not path.is_file():
        raise InvalidInput(f"there is no file {path}")
    if path.stat().st_size > _LARGEST_BYTES:
        raise InvalidInput(f"{path} is larger than the limit of {_LARGEST_BYTES // 1024} KiB")
    try:
        config = Config.load(str(path))
        config.repo_subdir = config.repo_subdir or ""
        config.install_timeout = config.install_timeout or math.inf
        msgspec.convert(config, _UsedKeys, from_attributes=True)
    except TypeError:
        raise InvalidInput(f'{path} must hold an object whose "version" is the number 1') from None
    except (util.UserError, ValueError, RecursionError) as error:
        raise InvalidInput(f"cannot read {path}: {error}") from None
    return config


def _top_of(folder: Path) -> Path | None:
    try:
        # Unlike --show-toplevel, this works in a bare repository too.
        return (folder / git(folder, "rev-parse", "--show-cdup")).resolve()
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
