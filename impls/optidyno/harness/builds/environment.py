"""Installs a project's source with no network, leaving the user's environment as it is."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from optidyno.core.errors import OptidynoError
from optidyno.harness.commits import plain_environment

_OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")
_PIP_SETTINGS = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0"}
_PATH_VARIABLES = ("ASV_PYTHONPATH", "PYTHONPATH")
_LOG_LINES = 12


class BuildFailed(OptidynoError):
    """A commit could not be installed, or some other copy of the project was loaded."""


class Installation:
    """pip, running in the background until `wait` returns or the `with` block ends."""

    def __init__(self, label: str, source: Path, folder: Path) -> None:
        self.site = folder / "site"
        self._label, self._log = label, folder / "build.log"
        command = [sys.executable, "-m", "pip", "install", "--quiet", *_OFFLINE, "--target"]
        with self._log.open("wb") as log:
            self._pip = subprocess.Popen(
                [*command, self.site, source],
                cwd=folder,
                env=plain_environment() | search_path() | _PIP_SETTINGS | {"TMPDIR": str(folder)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait(self, seconds: float) -> Path:
        """Returns the folder to import from."""
        try:
            status = self._pip.wait(seconds)
        except subprocess.TimeoutExpired:
            raise BuildFailed(
                f'{self._label} did not build in {seconds:g} s; raise "install_timeout" in '
                "asv.conf.json"
            ) from None
        if status:
            log = self._log.read_text(errors="replace").splitlines()
            # Indented frames of the build tool's traceback would push the cause out of sight.
            lines = [line for line in log if line.strip() and not line.startswith(" " * 8)]
            raise BuildFailed("\n".join([f"{self._label} did not build:", *lines[-_LOG_LINES:]]))
        return self.site

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        signal_group(self._pip.pid, signal.SIGKILL)
        self._pip.wait()


def signal_group(leader: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def search_path(*first: Path) -> dict[str, str]:
    """Variables that put these folders first. asv drops PYTHONPATH, and reads its own instead."""
    inherited = os.pathsep.join(os.environ.get(name, "") for name in _PATH_VARIABLES)
    folders = [*map(str, first), *filter(None, inherited.split(os.pathsep))]
    path = os.pathsep.join(dict.fromkeys(map(os.path.abspath, folders)))
    return dict.fromkeys(_PATH_VARIABLES, path)


@contextmanager
def environment_with(variables: dict[str, str]) -> Iterator[None]:
    saved = os.environ.copy()
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)
