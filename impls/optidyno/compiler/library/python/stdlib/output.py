"""Printing, logging and warning. Python takes the points that reach them."""

import logging
import warnings
from functools import partial
from typing import Any

from optidyno.compiler.library import native
from optidyno.compiler.library.registry import rule
from optidyno.compiler.refusal import NeedsPython
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound.objects import known
from optidyno.compiler.values.scalar import raising

_LEVELS = {name: getattr(logging, name.upper()) for name in ("debug", "info", "warning", "error")}
_LEVELS |= {"exception": logging.ERROR, "critical": logging.CRITICAL}


def _emit(name: str, /, *args: Any, **keywords: Any) -> None:
    if not builder().guard or "file" in keywords:  # the objective might read a file back
        raise NeedsPython(f"calls {name}, which has effects")
    raising.defer_if(True, f"called {name}")


@rule(logging.Logger.isEnabledFor, always=True)
def _is_enabled(logger: Any, level: Any) -> bool:
    if type(logger) not in (logging.Logger, logging.RootLogger):
        raise NeedsPython(f"logs through a {type(logger).__name__}")
    return bool(logger.isEnabledFor(known(level, "a level of logging")))


def _log(name: str, logger: Any, /, *args: Any, **keywords: Any) -> None:
    if _is_enabled(logger, _LEVELS[name]):
        _emit(name)


rule(print, always=True)(partial(_emit, "print"))
rule(warnings.warn, always=True)(partial(_emit, "warn"))
rule(logging.getLogger, always=True)(
    lambda name=None: native.evaluate(logging.getLogger, known(name, "a logger's name"))
)
for _name in _LEVELS:
    rule(getattr(logging.Logger, _name), always=True)(partial(_log, _name))
    rule(getattr(logging, _name), always=True)(partial(_log, _name, logging.root))
