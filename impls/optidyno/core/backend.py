"""What all backends have in common, and how to list them."""

import importlib
import importlib.util
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, TypeVar

from optidyno.core.errors import BackendUnavailable, InvalidInput

SYSTEMS = ("de", "boolgp", "bayes", "nemo")
DEVICES = ("cpu", "cuda")

Parity = Literal["exact", "rounding", "statistical"]


class Backend(ABC):
    """One way to run a system. Creating one imports nothing heavy."""

    name: str
    """What `backend=` takes to choose it."""
    parity: Parity
    """How closely it follows the reference. The contract tests hold it to this."""
    devices: tuple[str, ...] = ("cpu",)
    """Where it can run: "cpu", "cuda" or both."""

    @abstractmethod
    def why_not(self) -> str | None:
        """Why this backend cannot run here, with the remedy; None if it can."""

    def __repr__(self) -> str:
        return f"<backend {self.name}>"


@dataclass(repr=False, eq=False)
class Listed(Backend):
    """A line in a system's `BACKENDS`. Its code, and the libraries behind it, load on first use."""

    system: ClassVar[str]
    name: str
    module: str
    """In the system's `backends` package."""
    _: KW_ONLY
    devices: tuple[str, ...] = ("cpu",)
    parity: Parity = "exact"
    check: Callable[[], str | None] = lambda: None
    is_benched: bool = True
    """False keeps a slow reference out of `optidyno bench`."""

    def why_not(self) -> str | None:
        return self.check()

    @property
    def on_gpu(self) -> bool:
        return self.devices == ("cuda",)

    def call(self, function: str, *args: object, module: str | None = None) -> Any:
        """The function takes the backend's name first, so that one module can serve several."""
        loaded = importlib.import_module(f"optidyno.{self.system}.backends.{module or self.module}")
        return getattr(loaded, function)(self.name, *args)


AnyBackend = TypeVar("AnyBackend", bound=Backend)


def backends(system: str) -> list[Backend]:
    """Every backend of a system, whether or not it can run here."""
    if system not in SYSTEMS:
        raise InvalidInput(f"unknown system {system!r}; choose from {', '.join(SYSTEMS)}")
    return list(importlib.import_module(f"optidyno.{system}.backends").BACKENDS)


def benched(system: str, device: str) -> list[str]:
    """The names of those that `optidyno bench` runs there."""
    listed = (each for each in backends(system) if isinstance(each, Listed) and each.is_benched)
    return [each.name for each in listed if device in each.devices]


def require(name: str, among: Sequence[AnyBackend], device: str | None = None) -> AnyBackend:
    """The backend of that name, which must run on any `device` given. It never falls back."""
    for backend in among:
        if backend.name == name:
            if device and device.partition(":")[0] not in backend.devices:
                raise InvalidInput(f"backend {name!r} does not run on device {device!r}")
            if reason := backend.why_not():
                raise BackendUnavailable(f"backend {name!r} is unavailable: {reason}")
            return backend
    names = ", ".join(backend.name for backend in among)
    raise InvalidInput(f"unknown backend {name!r}; choose from auto, {names}")


def first_usable(*among: AnyBackend) -> AnyBackend:
    """The first that can run here, or else the first, whose `why_not` then has the remedy."""
    return next((backend for backend in among if not backend.why_not()), among[0])


def is_installed(module: str) -> bool:
    """It does not import the module."""
    try:
        return bool(sys.modules.get(module) or importlib.util.find_spec(module))
    except ImportError:  # its parent package is missing
        return False


def how_to_install(extra: str) -> str:
    return f'run pip install ".[{extra}]" in optidyno\'s source folder'


def why_missing(module: str, extra: str) -> str | None:
    """None if the module is installed, or else the remedy. It does not import the module."""
    return None if is_installed(module) else f"{module} is not installed; {how_to_install(extra)}"
