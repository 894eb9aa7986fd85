"""Finds a project's suite, and places it where any build can run it.

An asv suite is a folder. A pytest suite leans on its repository, for configuration, fixtures and
data, so it is given as a copy of the whole repository.
"""

import json
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from optidyno.core.errors import InvalidInput
from optidyno.harness.builds import snapshots
from optidyno.harness.builds.builder import Build, Builder
from optidyno.harness.builds.project import Project
from optidyno.harness.commits import list_files

_CONFIGURATION = re.compile(r"\.?pytest\.(ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg")
_TEST_FOLDER = re.compile(r"(\w+[_-]|unit)?tests?|testing|bench(es|marks?|marking)?|perf")
_TEST_FILE = re.compile(r"(conftest|(test|bench)\w*|\w+_(test|bench)\w*)\.py")
_USES_BENCHMARK = re.compile(
    rb"(def \w+|getfixturevalue)\((?:[^()]|\([^()]*\))*?benchmark\b"
    rb"|mark\.((codspeed_)?benchmark|optidyno)\b"
)


@dataclass(frozen=True)
class PlacedSuite:
    """What a server needs to run one suite on one build."""

    folder: Path
    site: Path
    modules: list[str]
    variables: dict[str, str]

    def arguments(self, preload: str) -> list[str]:
        return [str(self.folder), preload, str(self.site), *self.modules]


def within(project: Project, source: Path) -> Path | None:
    """The suite in a copy of the repository, if it has one."""
    if project.pytest is None:
        return project.suite_within(source)
    return source if paths(project, source) else None


def from_checkout(project: Project, given: Path | None, scratch: Path) -> Path:
    """A copy, since importing it where it stands would write bytecode into the user's checkout."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    if project.pytest:
        snapshots.copy_working_tree(project.repository, folder)
        if not (folder / project.pytest).exists():
            raise InvalidInput(f"there is no {project.pytest} in the checkout, or git ignores it")
        return folder
    suite = given.resolve() if given else project.folder("benchmark_dir")
    if not suite.is_dir():
        raise InvalidInput(f"there is no folder {suite}; check benchmark_dir in asv.conf.json")
    leftovers = shutil.ignore_patterns("__pycache__", ".*")
    return Path(shutil.copytree(suite, folder / suite.name, ignore=leftovers))


def place(suite: Path, build: Build, builder: Builder) -> PlacedSuite:
    """A pytest suite is laid over the build's own source, so no path leads to another revision."""
    project, modules = builder.project, sorted(builder.modules)
    variables = {"_GATE_CHECKOUT": json.dumps([str(project.repository), str(build.source)])}
    if project.pytest is None:
        return PlacedSuite(suite, build.site, modules, variables)
    tree = Path(tempfile.mkdtemp(dir=build.folder), "tree")
    shutil.copytree(build.source, tree, symlinks=True, copy_function=os.link)
    parts = _parts(project, suite)
    for name in _files_in(parts, build.source):
        (tree / name).unlink()
    for name in _files_in(parts, suite):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).unlink(missing_ok=True)
        shutil.copy2(suite / name, tree / name, follow_symlinks=False)
    # Packaging often sweeps up the tests too.
    home = Path(project.config.repo_subdir)
    own = {each.stem for each in parts if each.parent == home}
    modules = [name for name in modules if name.partition(".")[0] not in own]
    variables["_GATE_PYTEST"] = json.dumps([paths(project, suite), sorted(map(str, parts))])
    return PlacedSuite(tree, build.site, modules, variables)


def paths(project: Project, source: Path) -> list[str]:
    """What pytest is to collect: the path that was named, or else all that use a benchmark."""
    if project.pytest != Path():
        return [str(project.pytest)] if (source / str(project.pytest)).exists() else []
    files = _tests_under(Path(project.config.repo_subdir), source)
    users = (each for each in files if _USES_BENCHMARK.search((source / each).read_bytes()))
    # A conftest may wrap the fixture in one of another name.
    return sorted(str(each.parent if each.name == "conftest.py" else each) for each in users)


def contents(project: Project, suite: Path) -> dict[Path, bytes]:
    """Equal for two suites only if they hold the same benchmarks."""
    if project.pytest:
        files = [suite / name for name in _files_in(_parts(project, suite), suite)]
    else:
        files = list(suite.rglob("*.py"))
    return {path.relative_to(suite): path.read_bytes() for path in files if path.is_file()}


def may_hold_benchmarks(project: Project, suite: Path, place: str) -> bool:
    """Whether what did not load matters. Ordinary tests may lie among a pytest suite's files."""
    if project.pytest is None or not (suite / place).is_file():
        return True
    return "bench" in place or b"bench" in (suite / place).read_bytes()


def why_empty(project: Project, suite: Path) -> str:
    if project.pytest is None:
        return f"{suite.name} holds no benchmarks; check benchmark_dir in asv.conf.json"
    lack = "has the benchmark fixture or marker"
    if project.pytest != Path():
        return f"no test in {project.pytest} {lack}"
    return f"there is no asv.conf.json here, and no test {lack}; name a suite with --pytest"


def _parts(project: Project, source: Path) -> set[Path]:
    """The folders and files that make up a pytest suite.

    Code that was taken for a part would be HEAD's on both sides. So a whole folder counts only if
    its name says that it holds tests, and benchmarks are in it or it is the project's `tests`.
    """
    parts = {Path(project.config.repo_subdir, "tests")}
    parts.update(name for name in _files(source) if name.name == "conftest.py")
    for path in map(Path, paths(project, source)):
        for file in [path] if (source / path).is_file() else _tests_under(path, source):
            if file != path and not _has_tests(source / file):
                continue
            folders = [each for each in file.parents if _TEST_FOLDER.fullmatch(each.name)]
            inside = [each for each in folders if not _holds_project(project, each)]
            surest = [each for each in inside if each.name == "tests"] or inside[:1]
            parts.add(surest[-1] if surest else file)
    return parts


def _has_tests(file: Path) -> bool:
    text = file.read_bytes()
    return b"def test" in text or bool(_USES_BENCHMARK.search(text))


def _holds_project(project: Project, folder: Path) -> bool:
    return Path(project.config.repo_subdir).is_relative_to(folder)


def _tests_under(folder: Path, source: Path) -> list[Path]:
    return [
        name
        for name in _files(source)
        if name.suffix == ".py" and name.is_relative_to(folder)
        if _TEST_FILE.fullmatch(name.name) or any(map(_TEST_FOLDER.fullmatch, name.parts))
    ]


def _files_in(parts: set[Path], source: Path) -> list[Path]:
    """With pytest's configuration."""
    return [
        name
        for name in _files(source)
        if _CONFIGURATION.fullmatch(name.name) or not parts.isdisjoint((name, *name.parents))
    ]


def _files(source: Path) -> list[Path]:
    names = list_files(source, "--cached", "--others", "--exclude-standard")
    return [Path(name) for name in dict.fromkeys(names) if (source / name).is_file()]
