"""A running command on Linux or macOS: a process group, led by the launcher that measures it."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

_LAUNCHER = Path(__file__).with_name("launcher.py")


class Running:
    """`options` are those of `subprocess.Popen`. Call `end` once, whatever happens."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        # Not a file, or on a full disk every command would seem to fail.
        self._received, report = os.pipe()
        try:
            self._launcher = subprocess.Popen(
                [sys.executable, "-I", "-S", _LAUNCHER, str(report), *command],
                pass_fds=[report],
                start_new_session=True,
                **options,
            )
        except BaseException:
            os.close(self._received)
            raise
        finally:
            os.close(report)

    def wait(self) -> None:
        self._launcher.wait()

    def end(self) -> tuple[str | None, dict[str, float], float]:
        """Kills what is left. Gives how it failed, its metrics, and all the bytes that it wrote."""
        with open(self._received, "rb") as received:
            has_ended = self._launcher.returncode is not None
            self._kill()
            report = received.read().split() if has_ended else []
        code, *used = report or [b"%d" % (self._launcher.returncode or 1)]
        if status := int(code):
            return f"exit status {status}" if status > 0 else signal.strsignal(-status), {}, 0
        *measured, written = map(float, used)
        return None, dict(zip(("time", "cpu_time", "memory"), measured, strict=True)), written

    def _kill(self) -> None:
        """Its tree has those that left its group, as under `timeout`; its group has the orphans."""
        if self._launcher.returncode is None:
            import psutil

            with suppress(psutil.Error):
                for each in psutil.Process(self._launcher.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        each.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._launcher.pid, signal.SIGKILL)
        self._launcher.wait()
