"""Runs the parts of a calibration, and keeps their rows."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from optidyno.core import files
from optidyno.harness import machine

Rows = Iterator[dict[str, Any]]


def report(path: Path, parts: dict[str, Callable[[], Rows]]) -> None:
    """The file is written after each row, so that a killed run keeps what it had."""
    files.check_writable(path)
    found: dict[str, Any] = {"machine": machine.describe()}
    for part, rows in parts.items():
        for row in rows():
            found.setdefault(part, []).append(row)
            print(part, {name: each for name, each in row.items() if name != "runs"}, flush=True)
            files.write_atomically(path, json.dumps(found) + "\n")
