"""The work of `optidyno bench nemo`. Each module that is listed here has a `plan` of its own."""

from collections.abc import Iterator

from optidyno.harness.compare.workload import Request, Workload
from optidyno.harness.compare.workloads.nemo import autotuning, budgets, priors, trade_offs


def plan(request: Request) -> Iterator[Workload]:
    """Timings come first, while no other worker is about."""
    for module in (autotuning, trade_offs, budgets, priors):
        yield from module.plan(request)
