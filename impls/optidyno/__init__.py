"""Fast optimisers, measured for speed, energy and accuracy."""

import importlib
from types import ModuleType

from optidyno.core import aliases
from optidyno.core.backend import Backend, backends
from optidyno.core.errors import BackendUnavailable, InvalidInput, ObjectiveError, OptidynoError
from optidyno.core.result import History, Result, Stop

__version__ = "0.1.0"

__all__ = [
    "Backend",
    "BackendUnavailable",
    "History",
    "InvalidInput",
    "ObjectiveError",
    "OptidynoError",
    "Result",
    "Stop",
    "backends",
]

aliases.register(__name__, {name: f"core.{name}" for name in ("backend", "errors", "result")})


def __getattr__(name: str) -> ModuleType:
    # Loaded on first use, so that `import optidyno` stays quick.
    if name in ("bayes", "boolgp", "de", "meter", "nemo"):
        return importlib.import_module(f"optidyno.{name}")
    raise AttributeError(f"module 'optidyno' has no attribute {name!r}")
