"""A job's differentiated program. Calls that differ only in their data share the work."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from optidyno.compiler.codegen.gpu.cuda import type_of
from optidyno.compiler.codegen.text import to_text
from optidyno.compiler.ir import Program
from optidyno.compiler.passes.derivatives import Differentiated, with_tangents
from optidyno.compiler.refusal import Unsupported
from optidyno.de.fitting.backends import staging
from optidyno.de.fitting.job import Job

Made = TypeVar("Made")


class Staged(NamedTuple):
    program: Program
    """It still has its `TANGENT`s."""
    is_split: bool

    @classmethod
    def of(cls, job: Job, is_split: bool) -> "Staged":
        """Raises `Unsupported`."""
        if (program := staging.staged(job, is_split)).device_tables:
            raise Unsupported("reads data on a GPU")
        return cls(program, is_split)

    def differentiated(self) -> Differentiated:
        return with_tangents(self.program, self.program.dim)

    def compiled(self, make: Callable[..., Made], *options: Any) -> Made:
        """`make(differentiated, *options)`, which must not keep the program's tables of data."""
        types = "".join(map(type_of, self.program.values()))
        known = _remembered(to_text(self.program), types, make, options)
        if not known:
            known.append(make(self.differentiated(), *options))
        return known[0]  # type: ignore[no-any-return]


@lru_cache(maxsize=64)
def _remembered(*key: Any) -> list[Any]:
    return []
