"""The cuda backend's engine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import torch

from optidyno.bayes.acquisition.function import Acquisition, Goal
from optidyno.bayes.backends.cuda.algebra import TorchAlgebra
from optidyno.bayes.backends.cuda.climb import Climber, GpuAcquisition
from optidyno.bayes.backends.tuned.engine import TunedEngine
from optidyno.bayes.backends.tuned.model import TunedModel
from optidyno.bayes.engine import Engine, Model
from optidyno.core.errors import BackendUnavailable
from optidyno.devices.cuda.runtime import one_line
from optidyno.devices.cuda.selection import why_no_torch


def _require_usable(device: Any) -> None:
    if torch.device(device).type != "cuda":
        return
    if reason := why_no_torch(torch.device(device).index):
        raise BackendUnavailable(reason)
    try:
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        raise BackendUnavailable(f"torch cannot use {device}: {one_line(error)}") from error


class TorchEngine(TunedEngine):
    """The tuned engine, with its models on a torch device. The host drives the local searches."""

    def __init__(self, device: Any) -> None:
        _require_usable(device)
        super().__init__(partial(TorchAlgebra, device=device))

    @contextmanager
    def working(self) -> Iterator[None]:
        try:
            with super().working(), torch.inference_mode():
                yield
        except torch.OutOfMemoryError:
            raise BackendUnavailable(
                'the GPU has too little free memory for this many trials; "numba" needs none'
            ) from None


class KernelEngine(TorchEngine):
    """Also runs the local searches on the GPU."""

    def __init__(self, device: Any) -> None:
        _require_usable(device)
        self._device = device
        with self.working():
            torch.cuda.synchronize()  # which makes the context current in this thread
            self._climber = Climber(device)
        super().__init__(device)

    @contextmanager
    def working(self) -> Iterator[None]:
        # The kernel runs on the default stream, whichever the objective has left current.
        stream = torch.cuda.default_stream(self._device)
        with super().working(), torch.cuda.device(self._device), torch.cuda.stream(stream):
            yield

    def acquisition(self, models: Sequence[Model], goal: Goal) -> Acquisition:
        return GpuAcquisition(cast(Sequence[TunedModel], models), goal, self._climber)


def engine(name: str, device: str = "cuda") -> Engine:
    """On the GPU that `device` numbers, or else on torch's current one."""
    number = device.partition(":")[2]
    ordinal = int(number) if number else torch.cuda.current_device()
    if ordinal >= (count := torch.cuda.device_count()):
        raise BackendUnavailable(f"there is no GPU {ordinal}; torch sees {count}")
    try:
        return KernelEngine(torch.device("cuda", ordinal))
    except BackendUnavailable:  # the backend needs only torch, and no compiler may suit the card
        return TorchEngine(torch.device("cuda", ordinal))
