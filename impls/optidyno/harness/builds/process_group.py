"""Runs a program in a process group, so that one signal reaches all that it starts.

A walk of the process tree would miss the children whose parent has died.
"""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from optidyno.core.errors import InvalidInput


def require(command: str) -> None:
    """Refuses that command on a system with no process groups."""
    if not hasattr(os, "killpg"):
        raise InvalidInput(
            f"{command} needs Linux or macOS, to pause and end the benchmarks' processes; "
            "on Windows, run it under WSL"
        )


@contextmanager
def running(
    command: list[str], log: IO[bytes], **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Starts it in the background, printing to `log`, and kills the group when the block ends."""
    process = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **options
    )
    try:
        yield process
    finally:
        send_signal(process.pid, signal.SIGKILL)
        process.wait()


def send_signal(leader: int, number: int) -> None:
    """To whatever is left of that process's group."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)
