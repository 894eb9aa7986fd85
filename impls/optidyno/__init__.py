"""Fast optimisers, measured for speed, energy and accuracy."""

import importlib
from types import ModuleType

from optidyno.backend import Backend, backends
from optidyno.errors import BackendUnavailable, InvalidInput, ObjectiveError, OptidynoError
from optidyno.result import Result, Stop

__all__ = [
    "Backend",
    "BackendUnavailable",
    "InvalidInput",
    "ObjectiveError",
    "OptidynoError",
    "Result",
    "Stop",
    "backends",
]


def __getattr__(name: str) -> ModuleType:
    # Loaded on first use, so that `import optidyno` stays quick.
    if name in ("bayes", "boolgp", "de", "meter", "nemo"):
        return importlib.import_module(f"optidyno.{name}")
    raise AttributeError(f"module 'optidyno' has no attribute {name!r}")
