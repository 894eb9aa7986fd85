"""What `minimize` and `Optimizer` report."""

from dataclasses import dataclass

import optidyno


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(optidyno.Result):
    """What `minimize` returns."""

    violation: float = 0.0
    """The total by which the solution breaks the constraints. If it is not 0, `value` is inf."""
