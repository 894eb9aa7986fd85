"""Compiles CUDA C to a cubin that either runtime can load. It needs no GPU."""

import ctypes
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from optidyno.core.errors import BackendUnavailable
from optidyno.devices import cache as disk
from optidyno.devices.cuda import driver, extras, toolkits
from optidyno.devices.cuda.toolkits import Toolkit

# Without fused multiply-add, the GPU's arithmetic rounds as NumPy's does.
_OPTIONS = ("--std=c++17", "--fmad=false", "--generate-line-info")
_EMPTY_KERNEL = 'extern "C" __global__ void empty(int) {}'
_OLDEST_FOR_OWN_KERNELS = 70
_WHEELS = {12: "nvidia-cuda-nvrtc-cu12", 13: "nvidia-cuda-nvrtc"}


class CompileError(BackendUnavailable):
    """Carries the compiler's log."""


@cache
def toolkit_for(architecture: int | None) -> Toolkit:
    """The first that has that architecture, and whose code any driver here can load.

    Raises `BackendUnavailable`, with the remedy.
    """
    driver_version = None if driver.why_no_gpu() or not architecture else driver.version()
    reasons, upgrade = [], ""
    for toolkit in toolkits.installed():
        major, minor = toolkit.version
        if driver_version and major > driver_version[0]:
            reasons.append(
                f"the installed NVRTC {major}.{minor} needs a driver for CUDA {major}, "
                f"and this driver is for CUDA {driver_version[0]}.{driver_version[1]}"
            )
        elif architecture and architecture not in toolkit.architectures:
            reasons.append(
                f"the installed NVRTC {major}.{minor} cannot compile for "
                f"compute capability {architecture / 10:.1f}"
            )
            wanted = extras.major_for((driver_version or (max(_WHEELS),))[0], [architecture])
            if major == wanted:  # so the card is newer, and the extra is satisfied as it is
                upgrade = f", then pip install --upgrade {_WHEELS[major]}"
        else:
            return toolkit
    reason = reasons[0] if reasons else "CUDA's compiler, NVRTC, was not found"
    raise BackendUnavailable(f"{reason}; {extras.remedy(architecture)}{upgrade}")


def why_no_compiler(architecture: int | None = None) -> str | None:
    """With an architecture, why no kernel compiles for such a card."""
    try:
        if architecture:
            empty_kernel(architecture)
        else:
            toolkit_for(None)
    except CompileError as error:
        return f"{' '.join(str(error).split())[:200]}; {extras.remedy(architecture)}"
    except BackendUnavailable as reason:
        return str(reason)
    return None


@cache
def empty_kernel(architecture: int) -> bytes:
    """A cubin with `empty(int)`, to try the compiler and the driver on."""
    key = disk.key_of(toolkit_for(architecture).version, _EMPTY_KERNEL, architecture)
    return disk.fetch(key, lambda: compile_source(_EMPTY_KERNEL, "empty.cu", (), architecture)[0])


def header_folder(library: str, architecture: int | None = None) -> str | None:
    """Where a CUDA library's headers are, for the compiler that such a card gets."""
    return toolkits.header_folder(library, toolkit_for(architecture).version[0])


def header_folders(architecture: int) -> list[str]:
    """All that are installed."""
    found = (header_folder(library, architecture) for library in toolkits.HEADERS)
    return list(dict.fromkeys(filter(None, found)))


def why_no_headers(architecture: int) -> str | None:
    for library, (header, _) in toolkits.HEADERS.items():
        if not header_folder(library, architecture):
            return f"CUDA's {header} is not installed; {extras.remedy(architecture)}"
    return None


def why_too_old(architecture: int) -> str | None:
    """For optidyno's own kernels, which use Volta's `__grid_constant__` and warp functions."""
    if architecture >= _OLDEST_FOR_OWN_KERNELS:
        return None
    return (
        f"this card has compute capability {architecture / 10:.1f}, and optidyno's kernels need "
        f"{_OLDEST_FOR_OWN_KERNELS / 10:.1f}; with the cuda12 extra, it can run only nemo.Kernel"
    )


@lru_cache(maxsize=64)
def compile_cubin(
    kernels: Path, problem: str, architecture: int, include: tuple[str, ...] = ()
) -> bytes:
    """Compile a `.cu` file, which sees `problem` as the header "problem.cuh".

    With any folders to `include`, it also sees CUDA's own headers, ahead of them.
    """
    if reason := why_too_old(architecture):
        raise BackendUnavailable(reason)
    folders = kernels.parent, Path(__file__).parent
    include = (*header_folders(architecture), *include) if include else ()
    options = [*_OPTIONS, *(f"-I{each}" for each in (*folders, *include))]
    source, version = kernels.read_text(encoding="utf-8"), toolkit_for(architecture).version
    own = (path.read_bytes() for each in folders for path in sorted(each.glob("*.cu*")))
    key = disk.key_of(version, kernels.name, _OPTIONS, include, architecture, problem, *own)
    return disk.fetch(
        key, lambda: compile_source(source, kernels.name, options, architecture, problem=problem)[0]
    )


def _strings(*texts: str) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * len(texts))(*(each.encode() for each in texts))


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
    library, program = toolkit_for(architecture).library, ctypes.c_void_p()

    def call(function: str, *args: object) -> None:
        if status := getattr(library, function)(*args):
            cause = library.nvrtcGetErrorString(status).decode()
            raise BackendUnavailable(f"{function} failed with {cause}")

    def fetch(function: str) -> bytes:
        call(f"{function}Size", program, ctypes.byref(size := ctypes.c_size_t()))
        call(function, program, content := ctypes.create_string_buffer(size.value))
        return content.raw

    flags = _strings(*options, f"--gpu-architecture=sm_{architecture}")
    headers = _strings(problem), _strings("problem.cuh")
    call("nvrtcCreateProgram", ctypes.byref(program), source.encode(), name.encode(), 1, *headers)
    try:
        if kernel:
            call("nvrtcAddNameExpression", program, kernel.encode())
        if library.nvrtcCompileProgram(program, len(flags), flags):
            log = fetch("nvrtcGetProgramLog").decode(errors="replace").rstrip("\0\n")
            if "open source file" in log and (reason := why_no_headers(architecture)):
                log = f"{reason}\n{log}"
            raise CompileError(f"the CUDA code did not compile:\n{log}")
        symbol = ctypes.c_char_p()
        if kernel:
            call("nvrtcGetLoweredName", program, kernel.encode(), ctypes.byref(symbol))
        return fetch("nvrtcGetCUBIN"), (symbol.value or b"").decode()
    finally:
        library.nvrtcDestroyProgram(ctypes.byref(program))
