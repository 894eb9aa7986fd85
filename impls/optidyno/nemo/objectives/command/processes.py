"""Runs a command to its end or its time limit, and leaves nothing of it running."""

import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

_SIGNAL_CHECK_SECONDS = 0.1
_LAUNCHER = Path(__file__).with_name("launcher.py")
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
    size = stream.seek(0, os.SEEK_END)
    parts = (os.pread(stream.fileno(), most, start) for start in (0, max(size - most, 0)))
    head, tail = (each.decode(errors="replace") for each in parts)
    if size <= most:
        return "", tail
    return head.rpartition("\n")[0], tail.partition("\n")[2] or tail


def _ends_within(
    process: subprocess.Popen[bytes], seconds: float, cancelled: threading.Event
) -> bool:
    """A plain wait misses Ctrl-C if another thread takes it, or a library has calls restart."""
    waiter, deadline = threading.Thread(target=process.wait), time.monotonic() + seconds
    waiter.start()
    while (
        waiter.is_alive() and not cancelled.is_set() and (left := deadline - time.monotonic()) > 0
    ):
        waiter.join(min(left, _SIGNAL_CHECK_SECONDS))
    return process.returncode is not None


def _kill(launcher: subprocess.Popen[bytes]) -> None:
    """Its tree has those that left its group, as under `timeout`; its group has the orphans."""
    if launcher.returncode is None:
        import psutil

        with suppress(psutil.Error):
            for each in psutil.Process(launcher.pid).children(recursive=True):
                with suppress(psutil.Error):
                    each.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(launcher.pid, signal.SIGKILL)
    launcher.wait()


def run(
    command: Sequence[str], site: Site, timeout: float | None, cancelled: threading.Event
) -> Finished:
    """Runs it through the launcher, with no shell and no input."""
    pipe = os.pipe()  # not a file, or on a full disk every command would seem to fail
    with (
        open(pipe[0]) as received,
        open(pipe[1], "w") as report,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
    ):
        launcher = subprocess.Popen(
            [sys.executable, "-I", "-S", _LAUNCHER, str(report.fileno()), *command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            cwd=site.folder,
            env=site.environment,
            pass_fds=[report.fileno()],
            start_new_session=True,
        )
        try:
            if not _ends_within(launcher, timeout or math.inf, cancelled):
                trouble = "it was stopped" if cancelled.is_set() else f"it took over {timeout:g} s"
                return Finished(trouble, True, {}, "")
        finally:
            _kill(launcher)
        said = (_ends(errors, _ERROR_BYTES)[1] or _ends(output, _ERROR_BYTES)[1]).strip()
        report.close()
        code, *used = received.read().split() or [str(launcher.returncode or 1)]
        if status := int(code):
            how = f"exit status {status}" if status > 0 else signal.strsignal(-status)
            return Finished(f"{how}: {said}" if said else how, False, {}, "")
        *measured, written = map(float, used)
        written -= sum(os.fstat(each.fileno()).st_size for each in (output, errors))
        metrics = dict(zip(("time", "cpu_time", "memory"), measured, strict=True))
        return Finished(None, False, metrics, "\n".join(_ends(output, _OUTPUT_BYTES)), written)
