"""Finds a project and its repository, from its asv configuration or from its pytest suite."""

import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec
from asv import environment, util
from asv.config import Config

from optidyno.core.errors import InvalidInput
from optidyno.harness.commits import git, list_files

_NAMES = ("asv.conf.json", "asv.conf.jsonc")
BUILD_FILES = ("pyproject.toml", "setup.py")
_PYTEST_TIMEOUT_SECONDS = 600.0  # pytest has none, so its suites take their time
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
class Variables:
    """One combination of the environment variables in asv's `matrix`."""

    building: dict[str, str] = field(default_factory=dict)
    running: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Project:
    """asv's `Config`, and the top of the git repository. A pytest project has asv's defaults."""

    config: Any
    home: Path
    """The folder that the configuration's paths start from."""
    repository: Path
    pytest: Path | None = None
    """A pytest project's suite, from the top of the repository. It is "." if none was named."""

    def folder(self, key: str) -> Path:
        return Path(self.home, getattr(self.config, key)).resolve()

    def suite_within(self, source: Path) -> Path | None:
        """The suite in a copy of the repository, if it has one."""
        suite = self.folder("benchmark_dir")
        if not suite.is_relative_to(self.repository):
            return None
        copy = source / suite.relative_to(self.repository)
        return copy if copy.is_dir() else None

    def variables(self) -> list[Variables]:
        """Each combination of `env` and `env_nobuild` that the configuration allows."""
        config, found = self.config, []
        try:
            kind = config.environment_type or "virtualenv"
            for row in environment.iter_matrix(kind, config.pythons, config):
                building, others = (
                    {name: str(value) for (key, name), value in row.items() if key == wanted}
                    for wanted in ("env", "env_nobuild")
                )
                if (each := Variables(building, building | others)) not in found:
                    found.append(each)
        except (util.UserError, AttributeError, TypeError, ValueError, re.error) as error:
            raise InvalidInput(f'cannot read "matrix", "include" or "exclude": {error}') from None
        return found or [Variables()]

    def thresholds(self) -> dict[re.Pattern[str], float]:
        """The configuration's `regressions_thresholds`."""
        try:
            return {re.compile(k): float(v) for k, v in self.config.regressions_thresholds.items()}
        except (AttributeError, TypeError, ValueError, re.error) as error:
            raise InvalidInput(
                f'"regressions_thresholds" must map regular expressions to numbers: {error}'
            ) from None


def find_project(given: Path | None, pytest: Path | None = None) -> Project:
    """From that pytest suite or asv configuration, or else from whichever the checkout has."""
    if given and pytest:
        raise InvalidInput("--config is for an asv suite; give either that or --pytest")
    if pytest is None and (path := given or _find_config()):
        return load_project(path, path.resolve().parent)
    return _pytest_project(pytest)


def _pytest_project(suite: Path | None) -> Project:
    """The project is in the nearest folder above the suite that has a build file."""
    place = (suite or Path()).resolve()
    repository = _top_of(next(each for each in (place, *place.parents) if each.is_dir()))
    if repository is None:
        lack = "is not in a git checkout" + (", and has no asv.conf.json" if suite is None else "")
        raise InvalidInput(f"{place} {lack}; run this in the project's checkout")
    inside = (each for each in (place, *place.parents) if each.is_relative_to(repository))
    homes = (each for each in inside if any((each / name).exists() for name in BUILD_FILES))
    home = next(homes, repository)
    folders = {f"{name}_dir": f".asv/{name}" for name in ("env", "results", "html")}
    config = Config.from_json({"project": home.name, "repo": str(repository)} | folders)
    config.repo_subdir = os.path.relpath(home, repository)
    config.default_benchmark_timeout = _PYTEST_TIMEOUT_SECONDS
    return Project(config, home, repository, place.relative_to(repository) if suite else Path())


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
        is_local or any((repository / config.repo_subdir / name).exists() for name in BUILD_FILES)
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


def _find_config() -> Path | None:
    here = Path.cwd()
    found = [Path(name) for name in _NAMES if Path(name).is_file()]
    if not found and (top := _top_of(here)):
        patterns = (f":(glob)**/{name}" for name in _NAMES)
        names = list_files(top, "--cached", "--others", "--exclude-standard", *patterns)
        found = [top / name for name in names]
        above = [path for path in found if path.parent in here.resolve().parents]
        found = sorted(above, key=lambda path: len(path.parts))[-1:] or found
    if len(found) > 1:
        raise InvalidInput(f"choose one with --config: {', '.join(map(str, found))}")
    return found[0] if found else None
