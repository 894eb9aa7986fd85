"""The backends. Listing one here enrols it in the contract tests, `doctor` and `bench`.

Each one's code, and the libraries behind it, load only when a run starts.
"""

import importlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from optidyno.backend import Parity, why_missing
from optidyno.cuda import nvrtc
from optidyno.cuda.selection import why_no_runtime
from optidyno.de.backends.cuda_source import HEADERS
from optidyno.de.job import DEBackend, Job, Run


@dataclass(repr=False, eq=False)
class _Listed(DEBackend):
    name: str
    entry: str
    """"module:function" within this package."""
    devices: tuple[str, ...]
    check: Callable[[], str | None] = lambda: None
    parity: Parity = "exact"

    def why_not(self) -> str | None:
        return self.check()

    def start(self, job: Job) -> AbstractContextManager[Run]:
        module, function = self.entry.split(":")
        loaded = importlib.import_module(f"{__name__}.{module}")
        run: AbstractContextManager[Run] = getattr(loaded, function)(job)
        return run


def _why_no_stepwise() -> str | None:
    if reason := why_no_runtime("pycuda"):
        return reason
    missing = [library for library in HEADERS if nvrtc.header_folder(library) is None]
    return (
        f"the headers of {missing[0]} were not found; install the CUDA toolkit" if missing else None
    )


BACKENDS: tuple[DEBackend, ...] = (
    _Listed("numpy", "numpy:start", ("cpu",)),
    _Listed("numba", "numba:start", ("cpu",)),
    _Listed("torch", "torch:start", ("cpu", "cuda"), partial(why_missing, "torch", "torch")),
    _Listed("pycuda-stepwise", "stepwise:start", ("cuda",), _why_no_stepwise, "statistical"),
    _Listed("cupy", "fused:on_cupy", ("cuda",), partial(why_no_runtime, "cupy")),
    _Listed("pycuda", "fused:on_pycuda", ("cuda",), partial(why_no_runtime, "pycuda")),
)
