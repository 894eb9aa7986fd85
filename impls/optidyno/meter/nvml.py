"""A GPU's energy and memory, from NVML."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import pynvml

from optidyno.core.errors import BackendUnavailable
from optidyno.devices.cuda import driver
from optidyno.meter.counter import Counter, Unavailable
from optidyno.meter.sampled import SampledPower

_MIG = "this GPU is a MIG slice, and only the whole card has counters"
_ABSENT = (pynvml.NVML_ERROR_NOT_SUPPORTED, pynvml.NVML_ERROR_FUNCTION_NOT_FOUND)


@contextmanager
def _asking(what: str) -> Iterator[None]:
    try:
        yield
    except pynvml.NVMLError as error:
        raise Unavailable(f"NVML cannot {what}: {error}") from None
    except BackendUnavailable as error:
        raise Unavailable(str(error)) from None


class NvmlCounter(Counter):
    """The counters of the GPU with that number in CUDA."""

    shortest_window = 0.5  # five ticks on an H100
    idle_window = 0.15
    poll_period = 0.001

    def __init__(self, ordinal: int) -> None:
        if "MIG-" in os.environ.get("CUDA_VISIBLE_DEVICES", ""):
            raise Unavailable(_MIG)
        with _asking("find this GPU, which may be a MIG slice"):
            # By UUID, because NVML and CUDA number GPUs differently.
            identity = f"GPU-{driver.device(ordinal).uuid}"
            pynvml.nvmlInit()
            self._handle = pynvml.nvmlDeviceGetHandleByUUID(identity)

    def joules(self) -> float:
        with _asking("read this GPU's energy"):
            return float(pynvml.nvmlDeviceGetTotalEnergyConsumption(self._handle)) / 1000

    def has_energy(self) -> bool:
        """Cards before Volta have none."""
        with _asking("read this GPU's energy"):
            try:
                pynvml.nvmlDeviceGetTotalEnergyConsumption(self._handle)
            except pynvml.NVMLError as error:
                if error.value not in _ABSENT:
                    raise
                return False
        return True

    def watts(self) -> float:
        with _asking("read this GPU's energy or its power"):
            return float(pynvml.nvmlDeviceGetPowerUsage(self._handle)) / 1000

    def bytes_used(self) -> int:
        with _asking("read this GPU's memory use"):
            # The first version of this call counts the driver's reserve as used.
            return int(pynvml.nvmlDeviceGetMemoryInfo(self._handle, pynvml.nvmlMemory_v2).used)


def open_counter(ordinal: int) -> Counter:
    """That GPU's energy counter, or else its power."""
    card = NvmlCounter(ordinal)
    return card if card.has_energy() else SampledPower(card.watts)
