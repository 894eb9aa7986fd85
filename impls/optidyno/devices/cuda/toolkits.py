"""Finds NVRTC and the headers that go with it.

One environment can hold CUDA 12's and CUDA 13's, as the `cuda12` extra and torch from PyPI do.
cuda-pathfinder would always give the newer, so it is asked only for what no wheel has.
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from optidyno.devices.cuda import extras

# Where NVIDIA's wheels put things, by CUDA's major version.
_LIBRARIES = {
    13: ("cu13/lib/libnvrtc.so.13", "cu13/bin/*/nvrtc64_130_0.dll"),
    12: ("cuda_nvrtc/lib/libnvrtc.so.12", "cuda_nvrtc/bin/nvrtc64_120_0.dll"),
}
HEADERS = {
    "cudart": ("cuda_runtime.h", {13: "cu13/include", 12: "cuda_runtime/include"}),
    "nvcc": ("crt/mma.h", {13: "cu13/include", 12: "cuda_nvcc/include"}),
    "cccl": ("cuda/std/version", {13: "cu13/include/cccl", 12: "cuda_cccl/include"}),
    "curand": ("curand_kernel.h", {13: "cu13/include", 12: "curand/include"}),
}
"""For each library, one of its headers and their folders."""


class Toolkit:
    """One NVRTC. It is called through ctypes, since cuda-bindings serves one major version."""

    def __init__(self, path: Path) -> None:
        # NVRTC loads these by name, and its own folder is not always searched.
        for each in path.parent.glob("*nvrtc-builtins[.6]*"):
            if ".alt" not in each.name:
                ctypes.CDLL(str(each))
        self.library = library = ctypes.CDLL(str(path))
        library.nvrtcGetErrorString.restype = ctypes.c_char_p
        major, minor, count = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
        library.nvrtcGetNumSupportedArchs(ctypes.byref(count))
        library.nvrtcGetSupportedArchs(listed := (ctypes.c_int * count.value)())
        self.version, self.architectures = (major.value, minor.value), tuple(listed)


def _wheel_folders() -> list[Path]:
    return [folder for each in sys.path if (folder := Path(each, "nvidia").absolute()).is_dir()]


@cache
def _in_wheel(major: int) -> Toolkit | None:
    for folder in _wheel_folders():
        for path in (each for pattern in _LIBRARIES[major] for each in folder.glob(pattern)):
            with suppress(OSError):
                return Toolkit(path)
    return None


@cache
def _in_system() -> Toolkit | None:
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return Toolkit(Path(load_nvidia_dynamic_lib("nvrtc").abs_path))
    except (ImportError, OSError, RuntimeError):
        return None


def installed() -> Iterator[Toolkit]:
    """CuPy's own version first, and otherwise the newest. Each loads when it is reached."""
    for major in sorted(_LIBRARIES, key=lambda each: not extras.has_cupy_for(each)):
        if toolkit := _in_wheel(major):
            yield toolkit
    if toolkit := _in_system():
        yield toolkit


@cache
def header_folder(library: str, major: int) -> str | None:
    """From that version's wheel, or else from a CUDA toolkit. Never another version's wheel."""
    (header, folders), wheels = HEADERS[library], _wheel_folders()
    for each in wheels if major in folders else ():
        if (each / folders[major] / header).is_file():
            return str(each / folders[major])
    try:
        from cuda.pathfinder import find_nvidia_header_directory

        found: str | None = find_nvidia_header_directory(library)
    except (ImportError, RuntimeError):
        return None
    return None if not found or any(map(Path(found).is_relative_to, wheels)) else found
