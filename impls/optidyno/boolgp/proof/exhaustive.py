"""Runs a miter over every case, a stretch at a time, so that it can stop between stretches."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from optidyno.boolgp.backends.job import Sweep
from optidyno.boolgp.circuits import words

MOST_INPUTS = 37


def _stretches(
    sweep: Sweep, inputs: int, pause: Callable[[], None]
) -> Iterator[tuple[int, int | None]]:
    total = words.columns_for(2**inputs)
    size = min(sweep.columns, total)
    starts = range(0, total, size)
    with ThreadPoolExecutor(sweep.threads) as pool:
        # A GPU's context belongs to this thread.
        spread = pool.map if sweep.threads > 1 else map
        for first in range(0, len(starts), sweep.threads):
            pause()
            yield from spread(lambda start: sweep.run(start, size), starts[first:][: sweep.threads])


def first_case(sweep: Sweep, inputs: int, pause: Callable[[], None]) -> int | None:
    """The lowest-numbered case that gives 1."""
    return next((case for _, case in _stretches(sweep, inputs, pause) if case is not None), None)


def count_cases(sweep: Sweep, inputs: int) -> int:
    return sum(ones for ones, _ in _stretches(sweep, inputs, lambda: None))
