"""Finds a project's suite, and places it where any build can run it.

An asv suite is a folder. A pytest suite leans on its repository, for configuration, fixtures and
data, so it is given as a copy of the whole repository.
"""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from optidyno.core.errors import InvalidInput
from optidyno.harness.builds import snapshots
from optidyno.harness.builds.builder import Build, Builder
from optidyno.harness.builds.project import Project
from optidyno.harness.commits import list_files
from optidyno.harness.gate.worker.origin import TEST_NAME

_CONFIGURATION = re.compile(r"\.?pytest\.(ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg")
_USES_BENCHMARK = re.compile(
    rb"def \w+\((?:[^()]|\([^()]*\))*?benchmark\b|mark\.((codspeed_)?benchmark|optidyno)\b"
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
    if project.pytest is None:
        return PlacedSuite(suite, build.site, modules, {})
    tree = Path(tempfile.mkdtemp(dir=build.folder), "tree")
    shutil.copytree(build.source, tree, symlinks=True, copy_function=os.link)
    # Packaging often sweeps up the tests too.
    modules = [name for name in modules if not TEST_NAME.fullmatch(name.partition(".")[0])]
    own = {name.partition(".")[0] for name in modules}
    for name in _files_of_suite(project, build.source, own):
        (tree / name).unlink()
    for name in _files_of_suite(project, suite, own):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).unlink(missing_ok=True)
        shutil.copy2(suite / name, tree / name, follow_symlinks=False)
    variables = {"_GATE_PYTEST": json.dumps(paths(project, suite))}
    return PlacedSuite(tree, build.site, modules, variables)


def paths(project: Project, source: Path) -> list[str]:
    """What pytest is to collect: the path that was named, or else all that use a benchmark."""
    if project.pytest != Path():
        return [str(project.pytest)] if (source / str(project.pytest)).exists() else []
    found = set()
    for name in _files(source):
        is_candidate = name.suffix == ".py" and _is_named_as_test(name)
        is_candidate &= (source / name).is_relative_to(source / project.config.repo_subdir)
        if is_candidate and _USES_BENCHMARK.search((source / name).read_bytes()):
            found.add(
                name.parent if name.name == "conftest.py" else name
            )  # it may wrap the fixture
    return sorted(map(str, found))


def contents(project: Project, suite: Path) -> dict[Path, bytes]:
    """Equal for two suites only if they hold the same benchmarks."""
    if project.pytest:
        files = [suite / name for name in _files_of_suite(project, suite, set())]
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


def _files_of_suite(project: Project, source: Path, packages: set[str]) -> Iterator[Path]:
    """Those named as tests are, pytest's configuration, and the named path unless it is code."""
    named = Path(str(project.pytest))
    is_top = Path(project.config.repo_subdir).is_relative_to(named)
    holds_code = is_top or not packages.isdisjoint(named.parts) or "src" in named.parts
    holds_code &= not (source / named).is_file()
    for name in _files(source):
        is_named = not holds_code and name.is_relative_to(named)
        if is_named or _is_named_as_test(name) or _CONFIGURATION.fullmatch(name.name):
            yield name


def _is_named_as_test(name: Path) -> bool:
    return any(TEST_NAME.fullmatch(part) for part in (*name.parts[:-1], name.stem))


def _files(source: Path) -> list[Path]:
    names = list_files(source, "--cached", "--others", "--exclude-standard")
    return [Path(name) for name in dict.fromkeys(names) if (source / name).is_file()]
