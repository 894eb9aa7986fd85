"""The work of `optidyno bench de`."""

from collections.abc import Iterator

from optidyno.harness.compare.workload import Request, Workload
from optidyno.harness.compare.workloads import accuracy, fits, throughput


def plan(request: Request) -> Iterator[Workload]:
    """Timings come first, while no other worker is about."""
    for module in (throughput, fits, accuracy):
        yield from module.plan(request)
