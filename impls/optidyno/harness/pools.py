"""Worker processes for benchmarks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from optidyno.harness.worker import ONE_THREAD


@contextmanager
def one_thread_each(count: int | None = None) -> Iterator[Any]:
    """An executor, by default with a process for each core."""
    import loky

    pool = loky.ProcessPoolExecutor(count or loky.cpu_count(), env=ONE_THREAD)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
