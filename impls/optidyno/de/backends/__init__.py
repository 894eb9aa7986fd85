"""The backends. Listing one here enrols it in the tests, the suite, `doctor` and `bench`."""

from functools import partial

from optidyno.core.backend import why_missing
from optidyno.de.backends.contract import DEBackend
from optidyno.de.backends.cuda.header import HEADERS
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.selection import why_no_runtime


def _why_no_stepwise() -> str | None:
    if reason := why_no_runtime("pycuda"):
        return reason
    missing = [library for library in HEADERS if nvrtc.header_folder(library) is None]
    return (
        f"the headers of {missing[0]} were not found; install the CUDA toolkit" if missing else None
    )


def _fused(runtime: str) -> DEBackend:
    return DEBackend(
        runtime,
        "cuda.classic.single",
        devices=("cuda",),
        check=partial(why_no_runtime, runtime),
        adaptive="cuda.adaptive.start",
        compiles=True,
    )


BACKENDS = (
    DEBackend("numpy", "numpy.classic", adaptive="numpy.adaptive"),
    DEBackend("numba", "numba.classic", adaptive="numba.adaptive", compiles=True),
    DEBackend(
        "torch",
        "torch",
        devices=("cpu", "cuda"),
        check=partial(why_missing, "torch", "torch"),
        adaptive="torch",
    ),
    DEBackend(
        "pycuda-stepwise",
        "cuda.stepwise.run",
        devices=("cuda",),
        parity="statistical",
        check=_why_no_stepwise,
        compiles=True,
    ),
    _fused("cupy"),
    _fused("pycuda"),
)
