"""Kernels whose blocks wait for each other. PyCUDA cannot launch those, so the driver does."""

import ctypes
from functools import lru_cache

from optidyno.devices.cuda import driver
from optidyno.devices.cuda.driver import Device


@lru_cache(maxsize=64)
def _module(cubin: bytes, ordinal: int) -> ctypes.c_void_p:
    module = ctypes.c_void_p()
    driver.call("cuModuleLoadData", ctypes.byref(module), cubin)
    return module


class CooperativeKernel:
    """Takes one struct. It runs in the current context, on the stream that the runtimes use."""

    def __init__(self, cubin: bytes, name: str, threads: int, device: Device) -> None:
        self._function, self._threads = ctypes.c_void_p(), threads
        module = _module(cubin, device.ordinal)
        driver.call("cuModuleGetFunction", ctypes.byref(self._function), module, name.encode())
        each = driver.ask(
            "cuOccupancyMaxActiveBlocksPerMultiprocessor",
            self._function,
            threads,
            ctypes.c_size_t(),
        )
        self.most_blocks = each * device.multiprocessors
        """That can run at once."""

    def launch(self, blocks: int, argument: bytes, is_cooperative: bool) -> None:
        """If `is_cooperative`, the driver runs all the blocks at once, or refuses."""
        shape = blocks, 1, 1, self._threads, 1, 1
        arguments = self._function, *shape, 0, None, (ctypes.c_char_p * 1)(argument)
        if is_cooperative:
            driver.call("cuLaunchCooperativeKernel", *arguments)
        else:
            driver.call("cuLaunchKernel", *arguments, None)
