"""The backends. Listing one here enrols it in the tests, the suite, `doctor` and `bench`."""

import importlib
import warnings
from functools import cache

from optidyno.bayes.engine import Engine
from optidyno.core.backend import Listed, Parity, require, why_missing
from optidyno.devices.cuda.driver import why_no_gpu

_GPU_WINS_FROM = 1000
"""Trials. docs/performance.md has the measurement."""


class BayesBackend(Listed):
    """Its module has `engine(name)`, which also gets the `device` if that names a GPU."""

    system = "bayes"


def _why_no_cuda() -> str | None:
    if reason := why_no_gpu() or why_missing("torch", "torch"):
        return reason
    try:
        torch = importlib.import_module("torch")
    except (ImportError, OSError) as error:
        return f"torch does not load ({error}); install it again"
    if not torch.cuda.is_available():
        return "this torch cannot use the GPU; install a CUDA build that suits the driver"
    return None


def _published(name: str, parity: Parity, needs: str = "torch") -> BayesBackend:
    def check() -> str | None:
        return why_missing("torch", "torch") or why_missing(needs, "torch")

    return BayesBackend(name, "reference.engine", parity=parity, check=check, is_benched=False)


_NUMBA = BayesBackend("numba", "tuned.engine", parity="statistical")
_CUDA = BayesBackend(
    "cuda", "cuda.engine", devices=("cuda",), parity="statistical", check=_why_no_cuda
)
BACKENDS = (
    _published("sequential", "exact"),
    _published("stacked", "statistical"),
    _published("processes", "rounding"),
    _published("greenlet", "rounding", "greenlet"),
    _NUMBA,
    _CUDA,
)


@cache
def _engine(name: str, device: str | None = None) -> Engine:
    engine: Engine = require(name, BACKENDS).call("engine", *[device] if device else [])
    return engine


class Choice:
    """The backend that was asked for, or for "auto", the one that suits the device or the study."""

    def __init__(self, asked: str, device: str | None = None) -> None:
        self.asked, self._may_move = asked, asked == "auto" and device is None
        self._device, self._gpu = device, None if device == "cpu" else device
        self.name = (_CUDA if self._gpu else _NUMBA).name if asked == "auto" else asked

    def check(self) -> None:
        """Raises if the backend is unknown, does not run on the device, or cannot run here."""
        require(self.name, BACKENDS, self._device)

    def engine(self, trials: int) -> Engine:
        """For a study of that size. The first call for a backend compiles its kernels."""
        if self._may_move:
            is_worth_it = trials >= _GPU_WINS_FROM and not _CUDA.why_not()
            self.name = (_CUDA if is_worth_it else _NUMBA).name
        return _engine(self.name, self._gpu)

    def leave_gpu(self, trouble: Exception) -> bool:
        """Whether "auto" had chosen the GPU. The objective may well have filled it."""
        if not (self._may_move and self.name == _CUDA.name):
            return False
        warnings.warn(f"the sampler is going back to the CPU: {trouble}", RuntimeWarning, 2)
        self._may_move, self.name = False, _NUMBA.name
        return True
