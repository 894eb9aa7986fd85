"""Questions for the CUDA driver itself. They need no Python package, and suit every runtime."""

import ctypes
import math
import sys
import uuid
from dataclasses import dataclass
from functools import cache

from optidyno.core.errors import BackendUnavailable

# CUdevice_attribute, from cuda.h
_MULTIPROCESSORS, _MAJOR, _MINOR, _SHARED_BYTES_OPT_IN = 16, 75, 76, 97
_KILOHERTZ, _SINGLE_TO_DOUBLE = 13, 87

_THREADS_PER_MULTIPROCESSOR, _MOST_LOCAL_BYTES = 2048, 2**17


@dataclass(frozen=True)
class Device:
    ordinal: int
    name: str
    uuid: str
    architecture: int
    """90 for compute capability 9.0."""
    multiprocessors: int
    shared_bytes: int
    """The most shared memory that one block can ask for."""
    memory: float = math.inf
    """In bytes."""
    cycles_per_second: float = 1.98e9
    float64_slowdown: int = 2
    """Against float32."""

    def bytes_for_threads(self, each: int) -> int:
        """The driver sets a kernel's local memory aside for every thread that the GPU can hold."""
        return each * self.multiprocessors * _THREADS_PER_MULTIPROCESSOR

    def has_room_in_threads(self, each: int) -> bool:
        return each <= _MOST_LOCAL_BYTES and self.bytes_for_threads(each) <= 0.75 * self.memory


@cache
def _library() -> ctypes.CDLL | str:
    try:
        library = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver was found; this needs an NVIDIA GPU and its driver"
    if status := library.cuInit(0):
        cause = _name_of(library, status)
        return f"CUDA found no usable GPU ({cause}); check nvidia-smi and CUDA_VISIBLE_DEVICES"
    return library


def _name_of(library: ctypes.CDLL, status: int) -> str:
    name = ctypes.c_char_p()
    library.cuGetErrorName(status, ctypes.byref(name))
    return name.value.decode() if name.value else f"error {status}"


def call(function: str, *args: object) -> None:
    library = _library()
    if isinstance(library, str):
        raise BackendUnavailable(library)
    if not hasattr(library, function):
        raise BackendUnavailable(f"the NVIDIA driver lacks {function}; update it to 525 or later")
    if status := getattr(library, function)(*args):
        raise BackendUnavailable(f"{function} failed with {_name_of(library, status)}")


def ask(function: str, *args: object) -> int:
    answer = ctypes.c_int()
    call(function, ctypes.byref(answer), *args)
    return answer.value


def why_no_gpu() -> str | None:
    library = _library()
    return library if isinstance(library, str) else None


def version() -> tuple[int, int]:
    """The newest CUDA that the driver was made for. It runs code from any of that major version."""
    major, rest = divmod(ask("cuDriverGetVersion"), 1000)
    return major, rest // 10


def device_count() -> int:
    return 0 if why_no_gpu() else ask("cuDeviceGetCount")


@cache
def device(ordinal: int = 0) -> Device:
    """The GPU that CUDA calls by this number. Other tools may number it differently."""
    if not why_no_gpu() and not 0 <= ordinal < device_count():
        raise BackendUnavailable(f"there is no GPU {ordinal}; CUDA sees {device_count()}")
    handle = ask("cuDeviceGet", ordinal)
    name, identity = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
    call("cuDeviceGetName", name, len(name), handle)
    call("cuDeviceGetUuid_v2", identity, handle)
    major, minor, multiprocessors, shared_bytes = (
        ask("cuDeviceGetAttribute", attribute, handle)
        for attribute in (_MAJOR, _MINOR, _MULTIPROCESSORS, _SHARED_BYTES_OPT_IN)
    )
    identifier = str(uuid.UUID(bytes=identity.raw))
    memory = ctypes.c_size_t()
    call("cuDeviceTotalMem_v2", ctypes.byref(memory), handle)
    sizes = multiprocessors, shared_bytes, memory.value
    kilohertz, slowdown = (
        ask("cuDeviceGetAttribute", each, handle) for each in (_KILOHERTZ, _SINGLE_TO_DOUBLE)
    )
    speeds = 1e3 * kilohertz, slowdown
    return Device(ordinal, name.value.decode(), identifier, 10 * major + minor, *sizes, *speeds)


@cache
def open_context(ordinal: int) -> ctypes.c_void_p:
    """The primary context, which CuPy, torch, JAX and Numba all share. It stays open."""
    context = ctypes.c_void_p()
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), ask("cuDeviceGet", ordinal))
    return context


def synchronise(ordinal: int) -> None:
    """Wait for all of this process's work on the device. It opens no context of its own."""
    flags, active, current = ctypes.c_uint(), ctypes.c_int(), ctypes.c_void_p()
    call("cuCtxGetCurrent", ctypes.byref(current))
    if current.value:  # may be a private context, as pycuda.autoinit makes
        call("cuCtxSynchronize")
    handle = ask("cuDeviceGet", ordinal)
    call("cuDevicePrimaryCtxGetState", handle, ctypes.byref(flags), ctypes.byref(active))
    if active.value and open_context(ordinal).value != current.value:
        call("cuCtxPushCurrent_v2", open_context(ordinal))
        try:
            call("cuCtxSynchronize")
        finally:
            call("cuCtxPopCurrent_v2", ctypes.byref(current))


def parameter_sizes(cubin: bytes, name: str) -> list[int] | None:
    """A kernel's, in bytes, in the current context. None if the driver is older than 12.4."""
    if not (describe := getattr(_library(), "cuFuncGetParamInfo", None)):
        return None
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    offset, size, sizes = ctypes.c_size_t(), ctypes.c_size_t(), list[int]()
    call("cuModuleLoadData", ctypes.byref(module), cubin)
    try:
        call("cuModuleGetFunction", ctypes.byref(function), module, name.encode())
        while not describe(
            function, ctypes.c_size_t(len(sizes)), *map(ctypes.byref, (offset, size))
        ):
            sizes.append(size.value)
    finally:
        call("cuModuleUnload", module)
    return sizes
