"""Runs Berkeley's ABC, which is the peer for circuits and an independent check of them."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from optidyno import boolgp

_PROGRAMS = ("berkeley-abc", "abc", "yosys-abc")
_READERS = {".truth": "read_truth -xf", ".pla": "read_pla"}


def _program() -> str | None:
    return next(filter(None, map(shutil.which, _PROGRAMS)), None)


def why_not() -> str | None:
    return None if _program() else "ABC is not installed; Debian's package is berkeley-abc"


def run(folder: Path, source: Path, commands: str) -> str:
    """What ABC prints for those commands on that file. Other files are named within the folder."""
    copy = Path(shutil.copy(source, folder / f"given{source.suffix}"))  # a name is never a command
    script = f"{_READERS.get(copy.suffix, 'read')} {copy.name}; {commands}"
    command = [str(_program()), "-s", "-c", script]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def is_equivalent(source: Path, circuit: boolgp.Circuit) -> bool:
    """By `cec`, with ports matched by order. A check that it gives up on counts as failed."""
    with tempfile.TemporaryDirectory() as folder:
        circuit.write(Path(folder) / "found.aig")
        printed = run(Path(folder), source, "strash; cec -n -T 0 -C 1000000 found.aig")
    return "Networks are equivalent" in printed
