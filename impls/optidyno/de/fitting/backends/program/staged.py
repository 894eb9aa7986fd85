"""A job's staged model. Calls that differ only in their data share what is made from it."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from optidyno.compiler.codegen.gpu.cuda import type_of
from optidyno.compiler.codegen.text import to_text
from optidyno.compiler.ir import Program
from optidyno.compiler.passes.derivatives import Differentiated
from optidyno.de.fitting.backends.program import curve, sums
from optidyno.de.fitting.job import Job

Made = TypeVar("Made")


class Staged:
    """Anything may raise `Unsupported`."""

    def __init__(self, job: Job) -> None:
        self._job = job

    @cached_property
    def model(self) -> Program:
        """Its tables are also those of any program that is made from it."""
        return curve.staged(self._job)

    def _options(self, is_split: bool) -> sums.Options:
        layout, may_omit = self._job.observations.layout, self._job.observations.may_omit
        return sums.Options(self._job.loss, math.prod(layout), layout[-1], may_omit, is_split)

    def split(self) -> Differentiated:
        """The sums, in a form whose points can be shared out."""
        return sums.differentiated(self.model, self._options(is_split=True))

    def compiled(self, make: Callable[..., Made], *args: Any) -> Made:
        """`make(differentiated, *args)`, which must not keep the program's tables."""
        types, options = "".join(map(type_of, self.model.values())), self._options(is_split=False)
        known: list[Made] = _remembered(to_text(self.model), types, options, make, args)
        if not known:
            known.append(make(sums.differentiated(self.model, options), *args))
        return known[0]


@lru_cache(maxsize=64)
def _remembered(*key: Any) -> list[Any]:
    return []
