"""A scratch git project with an asv suite and a pytest one, to plant changes in."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from optidyno.harness.commits import git

_ASV_SUITE = """\
import work

def time_work(name):
    work.run(name)

time_work.params = list(work.WORK)
"""
_PYTEST_SUITE = """\
import pytest
import work

@pytest.mark.parametrize("name", work.WORK)
def test_work(benchmark, name):
    benchmark(work.run, name)
"""
_PYPROJECT = """\
[build-system]
requires = ["setuptools>=77"]
build-backend = "setuptools.build_meta"

[project]
name = "work"
version = "1"

[tool.setuptools.package-data]
"*" = ["*.cu"]
"""
# asv's quickest settings: its default build makes an isolated environment for every commit.
_ASV_CONFIG = {
    "version": 1,
    "project": "work",
    "repo": ".",
    "branches": ["main"],
    "environment_type": "virtualenv",
    "build_command": [
        "python -m pip wheel --no-deps --no-index --no-build-isolation -w {build_cache_dir} ."
    ],
    "install_command": [
        "python -m pip install --no-deps --no-index --force-reinstall {wheel_file}"
    ],
    "uninstall_command": [],
}
_IDENTITY = ("-c", "user.name=calibration", "-c", "user.email=calibration@example.invalid")
_PLANTED = "FACTORS: dict[str, float] = {}\n"


class Outcome(NamedTuple):
    """What a gate said of one change."""

    regressions: set[str]
    """The kinds of work that it blamed."""
    is_inconclusive: bool
    seconds: float


class Project:
    """`subject` becomes the package `work`, with `data` beside it."""

    def __init__(self, folder: Path, subject: Path, *data: Path, suite: str = _ASV_SUITE) -> None:
        self.folder, self._source = folder, subject.read_text()
        files = {
            "src/work/__init__.py": "",
            "benchmarks/__init__.py": "",
            "benchmarks/suite.py": suite,
            "tests/test_work.py": _PYTEST_SUITE,
            "pyproject.toml": _PYPROJECT,
            "asv.conf.json": json.dumps(_ASV_CONFIG),
        }
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        for each in data:
            shutil.copy(each, folder / "src" / "work")
        git(folder, "init", "--quiet", "--initial-branch=main")
        git(folder, "add", ".")
        self.base = self.plant({})

    def plant(self, factors: dict[str, float], unrelated: str = "") -> str:
        """Commits BASE's code with that much more work, and that other code amid it."""
        planted = f"{unrelated}{_PLANTED.replace('{}', repr(factors))}"
        (self.folder / "src/work/__init__.py").write_text(self._source.replace(_PLANTED, planted))
        git(self.folder, *_IDENTITY, "commit", "--quiet", "--all", "--allow-empty", "-mplant")
        return git(self.folder, "rev-parse", "HEAD")

    def run(self, *module_and_arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", *module_and_arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
