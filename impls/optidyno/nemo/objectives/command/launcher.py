"""Runs one command and reports what it used: `launcher.py REPORT_FD PROGRAM [ARGUMENT...]`.

A process's peak memory starts from its parent's, so the parent has to be this small one, and not
the tuner. It is run as a script, and imports as little as it can.
"""

import _signal  # type: ignore[import-not-found]
import os
import sys
import time


def _written() -> str:
    """Linux counts the bytes that a process's ended children wrote with its own."""
    try:
        with open("/proc/self/io") as counts:
            _, read, _, written, *_ = counts.read().split()
    except (OSError, ValueError):
        return "inf"
    return written if int(read) else "inf"


def main() -> None:
    """Reports the exit status, the seconds, the CPU seconds, the peak bytes and those written."""
    report, command = int(sys.argv[1]), sys.argv[2:]
    os.set_inheritable(report, False)
    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    os.get_exec_path()  # its first call imports a module, which must not be timed
    started = time.perf_counter()
    if not (child := os.fork()):
        try:
            os.execvp(command[0], command)
        except OSError as error:
            os.write(2, os.fsencode(f"cannot run {command[0]}: {error.strerror}\n"))
        os._exit(127)
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - started
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    code, cpu_seconds = os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime
    os.write(report, f"{code} {seconds} {cpu_seconds} {peak_bytes} {_written()}".encode())


if __name__ == "__main__":
    main()
