"""Runs a command to its end or its time limit, and leaves nothing of it running."""

import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

if sys.platform == "win32":
    from optidyno.nemo.objectives.command.on_windows import Running
else:
    from optidyno.nemo.objectives.command.on_posix import Running

_SIGNAL_CHECK_SECONDS = 0.1
_OUTPUT_BYTES, _ERROR_BYTES = 2**20, 600


class Site(NamedTuple):
    """Where a command runs."""

    folder: Path | None
    environment: Mapping[str, str] | None = None


class Finished(NamedTuple):
    """How a command ended, and what it used."""

    trouble: str | None
    is_overdue: bool
    metrics: dict[str, float]
    output: str
    """The start and the end of its standard output."""
    written_bytes: float = math.inf
    """To files and pipes alike, but not as its own output. It is infinite if that is not known."""


def _ends(stream: IO[bytes], most: int) -> tuple[str, str]:
    def read_from(start: int) -> str:
        stream.seek(start)
        return stream.read(most).decode(errors="replace")

    size = stream.seek(0, os.SEEK_END)
    head, tail = read_from(0), read_from(max(size - most, 0))
    if size <= most:
        return "", tail
    return head.rpartition("\n")[0], tail.partition("\n")[2] or tail


def _ends_within(running: Running, seconds: float, cancelled: threading.Event) -> bool:
    """A plain wait misses Ctrl-C if another thread takes it, or a library has calls restart."""
    waiter, deadline = threading.Thread(target=running.wait), time.monotonic() + seconds
    waiter.start()
    while (
        waiter.is_alive() and not cancelled.is_set() and (left := deadline - time.monotonic()) > 0
    ):
        waiter.join(min(left, _SIGNAL_CHECK_SECONDS))
    return not waiter.is_alive()


def run(
    command: Sequence[str], site: Site, timeout: float | None, cancelled: threading.Event
) -> Finished:
    """Runs it with no shell and no input."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
        running = Running(command, cwd=site.folder, env=site.environment, **streams)
        try:
            if not _ends_within(running, timeout or math.inf, cancelled):
                trouble = "it was stopped" if cancelled.is_set() else f"it took over {timeout:g} s"
                return Finished(trouble, True, {}, "")
        finally:
            how, metrics, written = running.end()
        if how:
            said = (_ends(errors, _ERROR_BYTES)[1] or _ends(output, _ERROR_BYTES)[1]).strip()
            return Finished(f"{how}: {said}" if said else how, False, {}, "")
        written -= sum(os.fstat(each.fileno()).st_size for each in (output, errors))
        return Finished(None, False, metrics, "\n".join(_ends(output, _OUTPUT_BYTES)), written)
