"""The backends. Listing one here enrols it in the contract tests and `doctor`.

Each one's code, and the libraries behind it, load only when a run starts.
"""

import importlib
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from optidyno.boolgp.job import BoolBackend, Engine, Job, Run, Sweep
from optidyno.boolgp.netlist import Netlist
from optidyno.cuda.selection import why_no_runtime


@dataclass(repr=False, eq=False)
class _Listed(BoolBackend):
    name: str
    module: str
    """Within this package. Its `start` and `sweep` take the backend's name first."""
    on_gpu: bool = False
    parity = "exact"

    def why_not(self) -> str | None:
        return why_no_runtime(self.name) if self.on_gpu else None

    def _open(self, function: str, *args: object) -> AbstractContextManager[Any]:
        loaded = importlib.import_module(f"{__name__}.{self.module}")
        opened: AbstractContextManager[Any] = getattr(loaded, function)(self.name, *args)
        return opened

    def start(self, job: Job) -> AbstractContextManager[Run]:
        return self._open("start", job)

    def sweep(self, netlist: Netlist, engine: Engine) -> AbstractContextManager[Sweep]:
        return self._open("sweep", netlist, engine)


BACKENDS: tuple[BoolBackend, ...] = (
    _Listed("scalar", "reference"),
    _Listed("numpy", "reference"),
    _Listed("numba", "numba"),
    _Listed("cupy", "gpu", on_gpu=True),
    _Listed("pycuda", "gpu", on_gpu=True),
)
BY_NAME = {backend.name: backend for backend in BACKENDS}
