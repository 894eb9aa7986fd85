"""Small Python commands for the tuner to run, and checks on their processes."""

import sys
from contextlib import suppress

import psutil
import pytest

from optidyno import nemo


def python(script, *arguments):
    return [sys.executable, "-S", "-c", f"import os, subprocess, sys, time; {script}", *arguments]


def outcomes(command, values, prefer="time", **options):
    found = nemo.tune(command, {"x": values}, prefer=prefer, noisy=False, **options)
    return {each.config["x"]: each for each in found.trials}


def assert_ends(pid, seconds=20):
    """An orphan stays a zombie where nothing reaps it."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        for _ in range(round(seconds / 0.2)):
            if psutil.wait_procs([process], 0.2)[0] or process.status() == psutil.STATUS_ZOMBIE:
                return
        process.kill()
        pytest.fail("it was left running")
