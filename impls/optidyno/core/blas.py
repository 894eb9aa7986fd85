"""Holds BLAS to one thread while a model is at work.

On matrices this small, NumPy's and SciPy's pools of threads only get in each other's way.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  loads SciPy's BLAS, so that the controller finds it
from threadpoolctl import ThreadpoolController

# The limit is the whole process's, so two searches' threads could each restore the other's.
_TURN = threading.RLock()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For the whole process, while the block runs."""
    with _TURN, _libraries().limit(limits=1):
        yield
