"""The backends. Listing one here enrols it in the contract tests, `doctor` and `bench`.

Each one's code, and the libraries behind it, load only when a run starts.
"""

import importlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

from optidyno.backend import Parity, why_missing
from optidyno.cuda import nvrtc
from optidyno.cuda.selection import why_no_runtime
from optidyno.de.backends.cuda_source import HEADERS
from optidyno.de.job import DEBackend, Job, Task
from optidyno.errors import BackendUnavailable


@dataclass(repr=False, eq=False)
class _Listed(DEBackend):
    name: str
    entry: str
    """"module:function" within this package."""
    adaptive_entry: str | None
    devices: tuple[str, ...]
    check: Callable[[], str | None] = lambda: None
    parity: Parity = "exact"

    def why_not(self) -> str | None:
        return self.check()

    def __post_init__(self) -> None:
        self.adapts = self.adaptive_entry is not None

    def start(self, job: Task) -> AbstractContextManager[Any]:
        entry = self.entry if isinstance(job, Job) else self.adaptive_entry
        if entry is None:
            raise BackendUnavailable(f"backend {self.name!r} runs only the classic methods")
        module, function = entry.split(":")
        loaded = importlib.import_module(f"{__name__}.{module}")
        run: AbstractContextManager[Any] = getattr(loaded, function)(job)
        return run


def _why_no_stepwise() -> str | None:
    if reason := why_no_runtime("pycuda"):
        return reason
    missing = [library for library in HEADERS if nvrtc.header_folder(library) is None]
    return (
        f"the headers of {missing[0]} were not found; install the CUDA toolkit" if missing else None
    )


BACKENDS: tuple[DEBackend, ...] = (
    _Listed("numpy", "numpy:start", "numpy_adaptive:start", ("cpu",)),
    _Listed("numba", "numba:start", "numba_adaptive:start", ("cpu",)),
    _Listed(
        "torch",
        "torch:start",
        "torch:start_adaptive",
        ("cpu", "cuda"),
        partial(why_missing, "torch", "torch"),
    ),
    _Listed("pycuda-stepwise", "stepwise:start", None, ("cuda",), _why_no_stepwise, "statistical"),
    *(
        _Listed(
            name,
            f"fused:on_{name}",
            f"gpu_adaptive:on_{name}",
            ("cuda",),
            partial(why_no_runtime, name),
        )
        for name in ("cupy", "pycuda")
    ),
)
