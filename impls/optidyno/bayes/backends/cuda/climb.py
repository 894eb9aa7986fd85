"""Launches `climb.cu` on torch's tensors."""

import math
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from optidyno.bayes.acquisition import function
from optidyno.bayes.acquisition.function import Goal, Maxima
from optidyno.bayes.acquisition.maximiser import STARTS
from optidyno.bayes.arrays import Floats
from optidyno.bayes.backends.numba import acquisition, ascent
from optidyno.bayes.backends.tuned.engine import TunedAcquisition
from optidyno.bayes.backends.tuned.model import TunedModel
from optidyno.devices.cuda import driver, nvrtc
from optidyno.devices.cuda.cooperative import CooperativeKernel

_THREADS, _STRIP = 512, 16
_BARRIER_WORDS = 16
_MODEL, _CLIMB = struct.Struct("6Q2qd"), struct.Struct("6Q3q" "2Qq" "5Q3q")  # fmt: skip
_SHARED_CONSTANTS = {
    function: "GRADIENT_TOLERANCE MOST_ITERATIONS LEAST_VARIANCE LEAST_SHARE",
    acquisition: "LOG_ROOT_TAU FAR_BELOW FAR_ABOVE",
    ascent: "MEMORY VECTORS FIRST_MOVE LONGEST_MOVE SHORTEST_STEP SUFFICIENT_SHARE SMALL_GAIN "
    "PATIENCE RACE_SMALL_GAIN RACE_REACH",
}


def compile_kernel(architecture: int) -> bytes:
    """With the constants of the CPU's kernels."""
    constants = {"TEAM_THREADS": _THREADS, "BANK_WORDS": 0, "STRIP": _STRIP, "STARTS": STARTS}
    for module, names in _SHARED_CONSTANTS.items():
        constants |= {name: getattr(module, name) for name in names.split()}
    header = "".join(f"constexpr auto {name} = {value!r};\n" for name, value in constants.items())
    return nvrtc.compile_cubin(Path(__file__).with_suffix(".cu"), header, architecture)


class Climber:
    """The kernel, loaded on one GPU. torch must have made that the current one."""

    def __init__(self, device: Any) -> None:
        self._device, gpu = device, driver.device(device.index)
        self._kernel = CooperativeKernel(compile_kernel(gpu.architecture), "climb", _THREADS, gpu)
        self._most_blocks = min(self._kernel.most_blocks, gpu.multiprocessors)

    def climb(
        self, models: Sequence[TunedModel], goal: Goal, bounds: Floats, lengths: Floats, race: bool
    ) -> Maxima:
        """`bounds` has each start's point, lower bounds and upper bounds."""
        starts, _, dim = bounds.shape
        alive: list[Any] = []  # until the kernel has finished with them

        def address(tensor: Any) -> int:
            alive.append(tensor)
            return int(tensor.data_ptr())

        def put(array: Any) -> int:
            return address(torch.tensor(np.ascontiguousarray(array), device=self._device))

        def zeros(*shape: int) -> Any:
            return torch.zeros(shape, dtype=torch.float64, device=self._device)

        def described(model: TunedModel) -> bytes:
            (weights, scale), known, whitener, alpha = model.posterior
            work, moments = zeros(4, STARTS, len(alpha)), zeros(STARTS, dim + 1, 2)
            arrays = map(address, (known, whitener, alpha, weights, work, moments))
            return _MODEL.pack(*arrays, len(alpha), len(whitener), scale)

        (edges, lower, upper), caps = goal.boxes, np.where(models[0].categorical, 1.0, np.inf)
        vectors, standings = zeros(starts, ascent.VECTORS, dim), zeros(starts, 3)
        vectors[:, :3] = torch.from_numpy(bounds)
        job = _CLIMB.pack(
            address(zeros(_BARRIER_WORDS)),
            put(np.frombuffer(b"".join(map(described, models)), np.uint8)),
            *map(address, (vectors, zeros(starts, dim))),
            *(put(lengths), address(standings), len(models), starts, race),
            *(put(bounds[:, 0]), put(caps), dim),
            *map(put, (edges, lower, upper, goal.limits)),
            *(address(zeros(starts, edges.size, 3)), *edges.shape, len(upper)),
        )
        rows = max(len(model.posterior.alpha) for model in models)
        blocks = min(math.ceil(rows / _STRIP), self._most_blocks)
        self._kernel.launch(blocks, job, is_cooperative=blocks > 1)
        ends = torch.cat([vectors[:, ascent.POINT], standings], dim=1).cpu().numpy()
        return Maxima(ends[:, :dim], ends[:, dim], float(ends[:, dim + 1].mean()))


class GpuAcquisition(TunedAcquisition):
    """Climbs on the GPU. It takes up to STARTS starts, as a suggestion has."""

    def __init__(self, models: Sequence[TunedModel], goal: Goal, climber: Climber) -> None:
        super().__init__(models, goal)
        self._climb = lambda *problem: climber.climb(models, goal, *problem)

    def climb(
        self, starts: Floats, lower: Floats, upper: Floats, lengths: Floats, race: bool = False
    ) -> Maxima:
        if len(starts) > STARTS:
            return super().climb(starts, lower, upper, lengths, race)
        return self._climb(np.stack([starts, lower, upper], axis=1), lengths, race)
