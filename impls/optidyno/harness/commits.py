"""Finds commits and installs them, leaving the user's checkout and environment as they are."""

import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from optidyno.errors import InvalidInput, OptidynoError

_WHERE_IS = (
    "import importlib, json, sys; print(json.dumps(importlib.import_module(sys.argv[1]).__file__))"
)


class BuildFailed(OptidynoError):
    """A commit could not be installed, or some other copy of the project was loaded."""


def git(repository: Path, *args: str) -> bytes:
    try:
        done = subprocess.run(["git", "-C", repository, *args], capture_output=True)
    except FileNotFoundError:
        raise InvalidInput("git is not installed") from None
    if done.returncode:
        raise InvalidInput(done.stderr.decode(errors="replace").strip().partition("\n")[0])
    return done.stdout


def resolve(repository: Path, specs: list[str]) -> list[str]:
    """Each spec names one commit, or a range such as `v1..main`, which is taken oldest first."""
    hashes: list[str] = []
    for spec in specs:
        walk = ["--first-parent", "--reverse"] if ".." in spec or "^!" in spec else ["--no-walk"]
        try:
            found = (
                git(repository, "rev-list", *walk, "--end-of-options", spec, "--").decode().split()
            )
        except InvalidInput as error:
            raise InvalidInput(
                f"cannot find {spec!r} ({error}); in a shallow clone, fetch it first"
            ) from None
        if not found:
            raise InvalidInput(f"{spec!r} holds no commits")
        hashes += found
    return list(dict.fromkeys(hashes))


def install(repository: Path, commit: str, folder: Path) -> Path:
    """Builds the commit with no network and no dependencies. Returns the folder to import from."""
    source, site = folder / "source", folder / "site"
    zipfile.ZipFile(io.BytesIO(git(repository, "archive", "--format=zip", commit))).extractall(
        source
    )
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    command = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        *offline,
        "--target",
        str(site),
        str(source),
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        log = "\n".join(done.stderr.strip().splitlines()[-12:])
        raise BuildFailed(f"commit {commit[:8]} did not build:\n{log}")
    return site


def search_path(site: Path) -> dict[str, str]:
    """Variables that put `site` first. asv drops PYTHONPATH, and reads its own instead."""
    inherited = os.environ.get("ASV_PYTHONPATH") or os.environ.get("PYTHONPATH", "")
    folders = [str(site), *(os.path.abspath(each) for each in inherited.split(os.pathsep) if each)]
    return dict.fromkeys(("PYTHONPATH", "ASV_PYTHONPATH"), os.pathsep.join(folders))


def check_loaded(package: str, site: Path, suite_parent: Path) -> None:
    """Imports the package as a benchmark will: asv puts the suite's parent folder first."""
    done = subprocess.run(
        [sys.executable, "-c", _WHERE_IS, package], cwd=suite_parent, capture_output=True, text=True
    )
    if done.returncode:
        raise BuildFailed(
            f"{package} does not import: {done.stderr.strip().rpartition(chr(10))[2]}"
        )
    loaded = json.loads(done.stdout.splitlines()[-1])
    if not loaded or not Path(loaded).resolve().is_relative_to(site.resolve()):
        raise BuildFailed(f"the benchmarks would load {loaded} instead of the commit's own code")
