"""The runtime on CuPy."""

import ctypes
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cupy
from numpy.typing import NDArray

from optidyno.devices.cuda.runtime import Launch, Runtime, Shape, in_3d

_OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation
_MAX_DYNAMIC_SHARED_BYTES = 8  # CUfunction_attribute


@lru_cache(maxsize=64)
def _module(cubin: bytes, ordinal: int) -> Any:
    module = cupy.cuda.Module()
    module.load(cubin)
    return module


class CupyRuntime(Runtime):
    @staticmethod
    def check_driver() -> None:
        cupy.cuda.runtime.getDeviceCount()

    def _kernel(
        self,
        cubin: bytes,
        name: str,
        parameters: Sequence[str],
        blocks: Shape,
        threads: Shape,
        shared_bytes: int,
    ) -> Launch:
        function = _module(cubin, self.device.ordinal).get_function(name)
        if shared_bytes:
            cupy.cuda.driver.funcSetAttribute(function.ptr, _MAX_DYNAMIC_SHARED_BYTES, shared_bytes)
        # Packed here, because CuPy's own conversion of a struct takes longer than a small kernel.
        pack = struct.Struct("".join(parameters))
        packed = ctypes.create_string_buffer(pack.size)
        ends = (struct.calcsize("".join(parameters[: n + 1])) for n in range(len(parameters)))
        starts = [end - struct.calcsize(code) for end, code in zip(ends, parameters, strict=True)]
        places = (ctypes.c_void_p * len(starts))(*(ctypes.addressof(packed) + n for n in starts))
        shape = (*in_3d(blocks), *in_3d(threads), shared_bytes)

        def launch(*args: Any) -> None:
            pack.pack_into(packed, 0, *args)
            cupy.cuda.driver.launchKernel(function.ptr, *shape, 0, ctypes.addressof(places), 0)

        return launch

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
