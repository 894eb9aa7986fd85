"""The runtime on CuPy."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cupy
from numpy.typing import NDArray

from optidyno.cuda.runtime import Launch, Runtime

_OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation
_MAX_DYNAMIC_SHARED_BYTES = 8  # CUfunction_attribute


@lru_cache(maxsize=64)
def _module(cubin: bytes, ordinal: int) -> Any:
    module = cupy.cuda.Module()
    module.load(cubin)
    return module


class CupyRuntime(Runtime):
    def kernel(
        self,
        cubin: bytes,
        name: str,
        parameters: Sequence[Any],
        blocks: int,
        threads: int,
        shared_bytes: int = 0,
    ) -> Launch:
        function = _module(cubin, self.device.ordinal).get_function(name)
        if shared_bytes:
            cupy.cuda.driver.funcSetAttribute(function.ptr, _MAX_DYNAMIC_SHARED_BYTES, shared_bytes)
        grid, block, stream = (blocks,), (threads,), cupy.cuda.Stream.null
        return lambda *args: function(grid, block, args, shared_bytes, stream)

    def _activate(self) -> None:
        self._previous = cupy.cuda.runtime.getDevice()
        cupy.cuda.runtime.setDevice(self.device.ordinal)

    def _deactivate(self) -> None:
        cupy.cuda.runtime.setDevice(self._previous)

    def _allocate(self, size: int) -> tuple[object, int] | None:
        try:
            memory = cupy.cuda.Memory(size)  # not from CuPy's pool, which would keep it afterwards
        except cupy.cuda.runtime.CUDARuntimeError as error:
            if error.status == _OUT_OF_MEMORY:
                return None
            raise
        return memory, memory.ptr

    def _copy_in(self, address: int, array: NDArray[Any]) -> None:
        runtime = cupy.cuda.runtime
        runtime.memcpy(address, array.ctypes.data, array.nbytes, runtime.memcpyHostToDevice)

    def _copy_out(self, array: NDArray[Any], address: int) -> None:
        runtime = cupy.cuda.runtime
        runtime.memcpy(array.ctypes.data, address, array.nbytes, runtime.memcpyDeviceToHost)
