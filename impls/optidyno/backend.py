"""What all backends have in common, and how to list them."""

import importlib
import importlib.util
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, TypeVar

from optidyno.errors import BackendUnavailable, InvalidInput

SYSTEMS = ("de", "boolgp", "bayes", "nemo")
DEVICES = ("cpu", "cuda")

Parity = Literal["exact", "rounding", "statistical"]


class Backend(ABC):
    """One way to run a system. Creating one imports nothing heavy."""

    name: str
    parity: Parity
    """How closely it follows the reference. The contract tests hold it to this."""

    @abstractmethod
    def why_not(self) -> str | None:
        """Why this backend cannot run here, with the remedy; None if it can."""

    def __repr__(self) -> str:
        return f"<backend {self.name}>"


AnyBackend = TypeVar("AnyBackend", bound=Backend)


def backends(system: str) -> list[Backend]:
    """Every backend of a system, whether or not it can run here."""
    if system not in SYSTEMS:
        raise InvalidInput(f"unknown system {system!r}; choose from {', '.join(SYSTEMS)}")
    return list(importlib.import_module(f"optidyno.{system}.backends").BACKENDS)


def require(name: str, among: Sequence[AnyBackend]) -> AnyBackend:
    """The backend of that name. It never falls back on another."""
    for backend in among:
        if backend.name == name:
            if reason := backend.why_not():
                raise BackendUnavailable(f"backend {name!r} is unavailable: {reason}")
            return backend
    names = ", ".join(backend.name for backend in among)
    raise InvalidInput(f"unknown backend {name!r}; choose from auto, {names}")


def why_missing(module: str, extra: str) -> str | None:
    """None if the module is installed, or else the remedy. It does not import the module."""
    try:
        if importlib.util.find_spec(module) is not None:
            return None
    except ImportError:  # its parent package is missing
        pass
    return f'{module} is not installed; run pip install ".[{extra}]" in optidyno\'s source folder'
