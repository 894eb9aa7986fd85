"""Finds out whether CuPy or PyCUDA works here, and opens it."""

import importlib

from optidyno.core.backend import why_missing
from optidyno.devices.cuda import driver, nvrtc
from optidyno.devices.cuda.runtime import Runtime

_EXTRAS = {"cupy": "cuda13", "pycuda": "pycuda"}


def why_no_runtime(name: str) -> str | None:
    if reason := driver.why_no_gpu() or why_missing(name, _EXTRAS[name]) or nvrtc.why_no_compiler():
        return reason
    try:
        importlib.import_module(f"optidyno.devices.cuda.{name}")
    except ImportError as error:
        cause = " ".join(str(error).split())[:200]
        return f"{name} does not import ({cause}); reinstall it for this machine's CUDA version"
    return None


def open_runtime(name: str, device: str | None) -> Runtime:
    """`device` is "cuda:N", or else the first GPU is used."""
    kind = getattr(importlib.import_module(f"{__package__}.{name}"), f"{name.title()}Runtime")
    runtime: Runtime = kind(int((device or "").partition(":")[2] or 0))
    return runtime
