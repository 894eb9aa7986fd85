"""The runtime on PyCUDA."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import Any

import pycuda.driver as cuda
from numpy.typing import NDArray

from optidyno.devices.cuda.runtime import Launch, Runtime, Shape, in_3d


@cache
def _context(ordinal: int) -> Any:
    """The primary one, so that CuPy and torch can share the process."""
    cuda.init()
    return cuda.Device(ordinal).retain_primary_context()


@lru_cache(maxsize=64)
def _module(cubin: bytes, ordinal: int) -> Any:
    return cuda.module_from_buffer(cubin)


class PycudaRuntime(Runtime):
    errors = cuda.Error

    @staticmethod
    def check_driver() -> None:
        cuda.init()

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
            function.set_attribute(
                cuda.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes
            )
        function.prepare(parameters)
        grid, block = in_3d(blocks), in_3d(threads)
        return partial(function.prepared_async_call, grid, block, None, shared_size=shared_bytes)

    def _activate(self) -> None:
        _context(self.device.ordinal).push()

    def _deactivate(self) -> None:
        cuda.Context.pop()

    def _allocate(self, size: int) -> tuple[object, int] | None:
        try:
            memory = cuda.mem_alloc(size)
        except cuda.MemoryError:
            return None
        return memory, int(memory)

    def _copy_in(self, address: int, array: NDArray[Any]) -> None:
        cuda.memcpy_htod(address, array)

    def _copy_out(self, array: NDArray[Any], address: int) -> None:
        cuda.memcpy_dtoh(array, address)
