"""Compiles the exported C and runs it: a check that shares no code with the interpreters."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from optidyno.boolgp.backends.job import Sweep
from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.circuits.words import Words
from optidyno.boolgp.formats.writers import Named, c
from optidyno.boolgp.problems.spec import Cases, Formula
from optidyno.core import shell
from optidyno.core.errors import BackendUnavailable

_HARNESS = Path(__file__).with_name("harness.c")
_SWEEP_COLUMNS = 2**22
# Not every compiler knows -march=native, and GCC for Windows misaligns wide vectors on the stack.
_TUNINGS: list[list[str]] = [[]] if sys.platform == "win32" else [["-march=native"], []]


def _compiler() -> list[str]:
    return shell.split(os.environ.get("CC") or "cc")


def why_no_compiler() -> str | None:
    if shutil.which(_compiler()[0]):
        return None
    return f"the C compiler {_compiler()[0]} was not found; install one, or name it in CC"


def _source(name: str, netlist: Netlist) -> bytes:
    inputs, outputs = (tuple(map(str, range(n))) for n in (netlist.inputs, len(netlist.outputs)))
    return c.write(Named(name, inputs, outputs, netlist, ""))


@contextmanager
def _library(netlist: Netlist, formula: Formula | None) -> Iterator[ctypes.CDLL]:
    if reason := why_no_compiler():
        raise BackendUnavailable(reason)
    macros = {
        "INPUTS": netlist.inputs,
        "OUTPUTS": len(netlist.outputs),
        "SWEEP": int(bool(formula)),
    }
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "candidate.c").write_bytes(_source("candidate", netlist))
        if formula:
            Path(folder, "formula.c").write_bytes(_source("formula", formula.netlist))
        built = Path(folder, "check.so")
        command = [*_compiler(), "-O3", "-shared", "-fPIC", "-fvisibility=hidden", f"-I{folder}"]
        command += [*(f"-D{key}={n}" for key, n in macros.items()), str(_HARNESS), "-o", str(built)]
        for tuning in _TUNINGS:
            done = subprocess.run(
                command + tuning, capture_output=True, text=True, errors="replace"
            )
            if done.returncode == 0:
                break
        else:
            raise BackendUnavailable(f"the C compiler failed: {done.stderr.strip()[:500]}")
        library = ctypes.CDLL(str(built))
        yield library
        # Windows cannot delete it while it is loaded. After an error, a thread may still be in it.
        if sys.platform == "win32":
            ctypes.windll.kernel32.FreeLibrary(ctypes.c_void_p(library._handle))


def mistakes(netlist: Netlist, cases: Cases) -> Words:
    """As `Cases.mistakes`."""
    columns = cases.inputs.shape[1]
    inputs = words.in_pairs(cases.inputs).T.copy()
    outputs = np.empty((len(inputs), len(netlist.outputs)), np.uint64)
    with _library(netlist, None) as library:
        library.run_table(inputs.ctypes, outputs.ctypes, ctypes.c_uint64(len(inputs)))
    values = np.ascontiguousarray(outputs.T).view(np.uint32)[:, :columns]
    return (values ^ cases.answers) & cases.cares


@contextmanager
def sweep(netlist: Netlist, formula: Formula, threads: int | None) -> Iterator[Sweep]:
    with _library(netlist, formula) as library:

        def run(first: int, columns: int) -> tuple[int, int | None]:
            tally = np.zeros(2, np.uint64)
            library.sweep(*map(ctypes.c_uint64, (first // 2, columns // 2)), tally.ctypes)
            return int(tally[0]), int(tally[1]) if tally[0] else None

        yield Sweep(_SWEEP_COLUMNS, run, threads or os.cpu_count() or 1)
