"""Compiles CUDA C to a cubin that either runtime can load. It needs no GPU."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from optidyno.core.backend import why_missing
from optidyno.core.errors import BackendUnavailable
from optidyno.devices import cache as disk

# Without fused multiply-add, the GPU's arithmetic rounds as NumPy's does.
_OPTIONS = ("--std=c++17", "--fmad=false", "--generate-line-info")


class CompileError(BackendUnavailable):
    """Carries the compiler's log."""


@cache
def why_no_compiler() -> str | None:
    if reason := why_missing("cuda.bindings", "cuda13"):
        return reason
    from cuda.bindings import nvrtc

    try:
        nvrtc.nvrtcVersion()
    except Exception:  # the type depends on the version of cuda-bindings
        return 'the NVRTC library was not found; install the CUDA toolkit, or the "cuda13" extra'
    return None


def header_folder(library: str) -> str | None:
    """Where a CUDA library's headers are, whether a wheel or a toolkit installed them."""
    from cuda.pathfinder import find_nvidia_header_directory

    folder: str | None = find_nvidia_header_directory(library)
    return folder


@lru_cache(maxsize=64)
def compile_cubin(
    kernels: Path, problem: str, architecture: int, include: tuple[str, ...] = ()
) -> bytes:
    """Compile a `.cu` file, which sees `problem` as the header "problem.cuh"."""
    folders = kernels.parent, Path(__file__).parent
    options = [*_OPTIONS, *(f"-I{each}" for each in (*folders, *include))]
    source = kernels.read_text(encoding="utf-8")
    own = (path.read_bytes() for each in folders for path in sorted(each.glob("*.cu*")))
    key = disk.key_of(_version(), kernels.name, _OPTIONS, include, architecture, problem, *own)
    return disk.fetch(
        key, lambda: compile_source(source, kernels.name, options, architecture, problem=problem)[0]
    )


def _version() -> tuple[int, ...]:
    from cuda.bindings import nvrtc

    return tuple(nvrtc.nvrtcVersion()[1:])


def compile_source(
    source: str,
    name: str,
    options: Sequence[str],
    architecture: int,
    *,
    problem: str = "",
    kernel: str = "",
) -> tuple[bytes, str]:
    """The cubin, and the symbol in it for `kernel`, which C++ may have mangled."""
    from cuda.bindings import nvrtc

    def checked(outcome: tuple[Any, ...]) -> Any:
        if outcome[0] != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            raise BackendUnavailable(f"NVRTC failed with {outcome[0]}")
        return outcome[-1]

    flags = [each.encode() for each in (*options, f"--gpu-architecture=sm_{architecture}")]
    headers = [problem.encode()], [b"problem.cuh"]
    program = checked(nvrtc.nvrtcCreateProgram(source.encode(), name.encode(), 1, *headers))
    try:
        if kernel:
            checked(nvrtc.nvrtcAddNameExpression(program, kernel.encode()))
        (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), flags)
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = bytearray(checked(nvrtc.nvrtcGetProgramLogSize(program)))
            checked(nvrtc.nvrtcGetProgramLog(program, log))
            text = log.decode(errors="replace").rstrip("\0\n")
            raise CompileError(f"the CUDA code did not compile:\n{text}")
        cubin = bytearray(checked(nvrtc.nvrtcGetCUBINSize(program)))
        checked(nvrtc.nvrtcGetCUBIN(program, cubin))
        symbol = kernel and checked(nvrtc.nvrtcGetLoweredName(program, kernel.encode())).decode()
        return bytes(cubin), symbol
    finally:
        nvrtc.nvrtcDestroyProgram(program)
