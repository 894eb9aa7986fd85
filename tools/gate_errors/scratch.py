"""A scratch project to plant slowdowns in, and the two gates to run on it."""

import json
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from optidyno.harness.commits import git

SUBJECTS = Path(__file__).with_name("subjects")
_PYPROJECT = """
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


@dataclass(frozen=True)
class Outcome:
    status: int
    seconds: float
    verdicts: dict[str, str]
    """By benchmark. asv's are "regression" or absent."""
    ratios: dict[str, float]


class ScratchProject:
    def __init__(self, folder: Path, subject: str) -> None:
        self.folder = folder
        package, suite = folder / "src" / "work", folder / "benchmarks"
        for each in (package, suite):
            each.mkdir(parents=True)
        shutil.copy(SUBJECTS / f"{subject}_work.py", package / "__init__.py")
        shutil.copy(SUBJECTS / "kernels.cu", package)
        shutil.copy(SUBJECTS / f"{subject}_suite.py", suite / "suite.py")
        (suite / "__init__.py").touch()
        (folder / "pyproject.toml").write_text(_PYPROJECT)
        (folder / "asv.conf.json").write_text(json.dumps(_ASV_CONFIG))
        git(folder, "init", "--quiet", "--initial-branch=main")
        self.base = self.plant({})

    def plant(self, factors: dict[str, float]) -> str:
        """Commits the project with that much more work. With none, the code is BASE's."""
        (self.folder / "src" / "planted.py").write_text(f"FACTORS = {factors!r}\n")
        git(self.folder, "add", "src", "benchmarks", "pyproject.toml", "asv.conf.json")
        git(self.folder, *_IDENTITY, "commit", "--quiet", "--allow-empty", "--message=plant")
        return git(self.folder, "rev-parse", "HEAD")

    def gate(self, head: str) -> Outcome:
        report = self.folder / "report.json"
        done, seconds = self._run("optidyno", "gate", self.base, head, "--json", str(report))
        if done.returncode == 2:
            raise RuntimeError(f"the gate is broken:\n{done.stdout}{done.stderr}")
        rows = json.loads(report.read_text())["rows"]
        verdicts, ratios = ({row["name"]: row[key] for row in rows} for key in ("verdict", "ratio"))
        return Outcome(done.returncode, seconds, verdicts, ratios)

    def prepare_asv(self) -> None:
        """Its environment is made, and BASE is built, before anything is timed."""
        if not (Path.home() / ".asv-machine.json").exists():
            self._run("asv", "machine", "--yes")[0].check_returncode()
        self._run("asv", "run", "--quick", f"{self.base}^!")[0].check_returncode()

    def asv_continuous(self, head: str) -> Outcome:
        """At the gate's 5% threshold; asv's default of 10% would miss half the 10% slowdowns."""
        options = ("--factor=1.05", "--launch-method=forkserver", "--interleave-rounds")
        done, seconds = self._run("asv", "continuous", *options, self.base, head)
        if "SIGNIFICANTLY" not in done.stdout:
            raise RuntimeError(f"asv failed:\n{done.stdout}{done.stderr}")
        worse = re.findall(r"^\| \+ .*\| +([\d.]+) +\| (\S+) +\|$", done.stdout, re.MULTILINE)
        ratios = {name: float(ratio) for ratio, name in worse}
        return Outcome(done.returncode, seconds, dict.fromkeys(ratios, "regression"), ratios)

    def _run(self, *command: str) -> tuple[subprocess.CompletedProcess[str], float]:
        began = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", *command], cwd=self.folder, capture_output=True, text=True
        )
        return done, time.perf_counter() - began
