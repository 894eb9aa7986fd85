"""Worker processes for benchmarks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


@contextmanager
def one_thread_each(count: int | None = None) -> Iterator[Any]:
    """An executor, by default with a process for each core."""
    import loky

    pool = loky.ProcessPoolExecutor(count or loky.cpu_count(), env=ONE_THREAD)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
