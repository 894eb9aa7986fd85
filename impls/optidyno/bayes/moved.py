"""The earlier names of modules that users' pickles hold."""

import importlib
from typing import Any

from optidyno.core import aliases

_PACKAGE = "optidyno.bayes"

aliases.register(
    _PACKAGE,
    {
        "search": "minimizing.search",
        "trials": "minimizing.trials",
        "failures": "model.failures",
        "surrogate": "model.surrogate",
        "backends.algebra": "backends.tuned.algebra",
        "backends.cpu_algebra": "backends.tuned.cpu_algebra",
        "backends.tuned_model": "backends.tuned.model",
    },
)


def _forward(old: str, home: str, *names: str) -> None:
    """For names that have left a module or a package that still exists."""

    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module '{_PACKAGE}.{old}' has no attribute {name!r}")
        return getattr(importlib.import_module(f"{_PACKAGE}.{home}"), name)

    vars(importlib.import_module(f"{_PACKAGE}.{old}"))["__getattr__"] = find


_forward("model", "standalone", "Improvement", "Model")
_forward("backends.tuned", "backends.tuned.engine", "TunedAcquisition", "TunedEngine")
_forward("space", "minimizing.box", "Box")
