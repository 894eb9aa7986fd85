"""The `workers` argument, and sending a user's function to other processes."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from optidyno.core import checks
from optidyno.core.errors import InvalidInput

MOST_WORKERS = 4096
_ORPHAN_CHECK_SECONDS = 1.0


class Portable:
    """Pickled only if an executor needs it, and then once, by a pickler that takes lambdas."""

    def __init__(self, function: Callable[..., Any], what: str) -> None:
        self._function, self._what = function, what

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    @cached_property
    def pickled(self) -> bytes:
        return pickled(self._function, self._what)

    def __reduce__(self) -> tuple[Any, ...]:
        return _last_unpickled, (self.pickled,)


def pickled(thing: object, what: str) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(thing))
    except Exception as error:  # whatever the user's objects raise
        raise InvalidInput(
            f"{what} cannot be sent to other processes ({error}); "
            "a ThreadPoolExecutor needs no copy"
        ) from error


def unpickled(pickled: bytes) -> Any:
    import cloudpickle

    return cloudpickle.loads(pickled)


@lru_cache(maxsize=1)
def _last_unpickled(pickled: bytes) -> Any:
    return unpickled(pickled)


def end_with_parent(parent: int | None = None) -> None:
    """Has this process end once the one with that pid has, by default the one that started it."""
    import psutil

    def watch(parent: int) -> None:
        while os.name == "posix" and os.getppid() == parent:
            time.sleep(_ORPHAN_CHECK_SECONDS)
        # Windows never changes a parent's pid, and a fork server stands between the two.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_ORPHAN_CHECK_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, args=[parent or os.getppid()], daemon=True).start()


def _ignore_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def processes(count: int, among: int | None = None) -> Any:
    """An executor that takes lambdas. Its workers share the cores among their BLAS threads.

    `among` is how many processes do so, if some are of other executors.
    """
    import loky

    threads = str(max(loky.cpu_count() // (among or count), 1))
    names = (f"{each}_NUM_THREADS" for each in ("OMP", "OPENBLAS", "MKL"))
    env = {name: os.environ.get(name, threads) for name in names}
    return loky.ProcessPoolExecutor(count, initializer=_ignore_ctrl_c, env=env)


def width(executor: Any) -> int:
    """How many tasks it runs at once, or if it does not say, the number of cores."""
    if client := getattr(executor, "_client", None):  # Dask's, whose cluster may grow or shrink
        count = sum(client.nthreads().values())
    else:
        names = "_max_workers", "max_workers", "num_workers"
        counts = (getattr(executor, each, None) for each in names)
        count = next((each for each in counts if isinstance(each, int)), os.cpu_count() or 1)
    return int(min(max(count, 1), MOST_WORKERS))


def checked_workers(workers: Any) -> Any:
    """None, a number above 1, or an executor."""
    if hasattr(workers, "get_executor"):  # a Dask client
        return workers.get_executor(pure=False)
    if workers is None or hasattr(workers, "submit"):
        return workers
    if not isinstance(workers, int | np.integer):
        raise InvalidInput(f"workers must be a number or an executor, not {workers!r:.80}")
    if workers == -1:
        from loky import cpu_count

        workers = cpu_count()
    return None if checks.count("workers", workers, MOST_WORKERS) == 1 else int(workers)
