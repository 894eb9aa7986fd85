"""The backends. Listing one here enrols it in the contract tests and `doctor`.

Each one's code, and the libraries behind it, load only at its first suggestion.
"""

import importlib
import warnings
from dataclasses import dataclass
from functools import cache

from optidyno.backend import Backend, Parity, require, why_missing
from optidyno.bayes.engine import Engine
from optidyno.cuda.driver import why_no_gpu

_GPU_WINS_FROM = 1000
"""Trials. docs/performance.md has the measurement."""


@dataclass(repr=False, eq=False)
class BayesBackend(Backend):
    name: str
    parity: Parity
    module: str
    """Within this package. Its `engine` takes the backend's name."""
    needs: tuple[str, ...] = ()

    def why_not(self) -> str | None:
        missing = (why_missing(module, "torch") for module in self.needs)
        return next(filter(None, missing), None)


class _OnGpu(BayesBackend):
    def why_not(self) -> str | None:
        if reason := why_no_gpu() or super().why_not():
            return reason
        try:
            torch = importlib.import_module("torch")
        except (ImportError, OSError) as error:
            return f"torch does not load ({error}); install it again"
        if not torch.cuda.is_available():
            return "this torch cannot use the GPU; install a CUDA build that suits the driver"
        return None


_NUMBA = BayesBackend("numba", "statistical", "tuned")
_CUDA = _OnGpu("cuda", "statistical", "torch_algebra", ("torch",))
BACKENDS = (
    BayesBackend("sequential", "exact", "reference", ("torch",)),
    BayesBackend("stacked", "statistical", "reference", ("torch",)),
    BayesBackend("processes", "rounding", "reference", ("torch",)),
    BayesBackend("greenlet", "rounding", "reference", ("torch", "greenlet")),
    _NUMBA,
    _CUDA,
)


@cache
def _engine(name: str) -> Engine:
    module = importlib.import_module(f"{__name__}.{require(name, BACKENDS).module}")
    engine: Engine = module.engine(name)
    return engine


class Choice:
    """The backend that was asked for, or for "auto", the one that suits the study's size."""

    def __init__(self, asked: str) -> None:
        self.asked, self._may_move = asked, asked == "auto"
        self.name = _NUMBA.name if self._may_move else asked

    def check(self) -> None:
        require(self.name, BACKENDS)

    def engine(self, trials: int) -> Engine:
        if self._may_move:
            is_worth_it = trials >= _GPU_WINS_FROM and not _CUDA.why_not()
            self.name = (_CUDA if is_worth_it else _NUMBA).name
        return _engine(self.name)

    def leave_gpu(self, trouble: Exception) -> bool:
        """Whether "auto" had chosen the GPU. The objective may well have filled it."""
        if not (self._may_move and self.name == _CUDA.name):
            return False
        warnings.warn(f"the sampler is going back to the CPU: {trouble}", RuntimeWarning, 2)
        self._may_move, self.name = False, _NUMBA.name
        return True
