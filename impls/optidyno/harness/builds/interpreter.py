"""Finds the Python that the benchmarks run in, which need not be the one that runs optidyno."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from optidyno.core.errors import InvalidInput

_OLDEST = (3, 10)
_TOOL_MARKERS = ("pipx_metadata.json", "uv-receipt.toml")
_LENT = ("asv_runner", "pympler")
_DESCRIBE = """
import importlib.util, sys
print(*sys.version_info[:2], importlib.util.find_spec("pytest") is not None, sys.executable)
"""


def find_python(given: Path | None, checkout: Path = Path(), *, needs_pytest: bool = False) -> str:
    """`given` is an interpreter, a command or an environment, or else the active one."""
    path = given or _active(checkout)
    python = shutil.which(path / "bin" / "python" if path.is_dir() else path)
    if python is None:
        raise InvalidInput(f"there is no Python at {path}; name the project's with --python")
    try:
        command = [os.path.abspath(python), "-c", _DESCRIBE]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        major, minor, has_pytest, python = done.stdout.splitlines()[-1].split(" ", 3)
        version = int(major), int(minor)
    except (OSError, IndexError, ValueError):
        version = (0, 0)
    if version < _OLDEST:
        raise InvalidInput(f"{python} is not Python 3.10 or later; name one with --python")
    if needs_pytest and has_pytest != "True":
        raise InvalidInput(f"{python} has no pytest; install it there, or name another --python")
    return python  # as it names itself, since a shim may choose by the current folder


def lend_libraries(folder: Path) -> Path:
    """A folder that offers the workers those pure Python packages of ours, and no others."""
    if not folder.exists():
        folder.mkdir()
        for spec in filter(None, map(importlib.util.find_spec, _LENT)):
            (folder / spec.name).symlink_to(Path(str(spec.origin)).parent)
    return folder


def _active(checkout: Path) -> Path:
    is_tool = any(Path(sys.prefix, name).exists() for name in _TOOL_MARKERS)
    if active := os.environ.get("VIRTUAL_ENV"):
        return Path(active)
    # Conda's base is active in every shell, whatever environment is being used.
    conda = os.environ.get("CONDA_PREFIX")
    if conda and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        return Path(conda)
    if not is_tool:
        return Path(sys.executable)
    return checkout / ".venv" if (checkout / ".venv").is_dir() else Path("python3")
