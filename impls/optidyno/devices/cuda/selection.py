"""Finds out whether CuPy, PyCUDA or torch works on a GPU here, and opens the first two.

The facts come first: the driver's version, the card, and what NVRTC compiles for. Only then is a
library imported. The `why_no_` functions open no context.
"""

import importlib
from functools import partial

from optidyno.core.backend import is_installed, why_missing
from optidyno.core.errors import BackendUnavailable
from optidyno.devices.cuda import driver, extras, nvrtc
from optidyno.devices.cuda.runtime import Runtime, one_line

_OTHER_TORCH = "install a build that suits it, from pytorch.org/get-started"


def ordinal_of(device: str | None) -> int:
    """`device` is "cuda:N", or else the first GPU is meant."""
    return int((device or "").partition(":")[2] or 0)


def why_no_runtime(name: str, ordinal: int | None = None, *, is_own: bool = True) -> str | None:
    """Why "cupy" or "pycuda" cannot run a kernel on that GPU, or with None, on any.

    `is_own` is False for a user's kernel, which may suit an older card than optidyno's do.
    """
    if reason := driver.why_no_gpu():
        return reason
    try:
        if ordinal is not None:
            architecture = driver.device(ordinal).architecture
            return (is_own and nvrtc.why_too_old(architecture)) or _why_not_on(name, architecture)
        on = partial(why_no_runtime, name, is_own=is_own)
        return first if (first := on(0)) and all(map(on, range(1, driver.device_count()))) else None
    except BackendUnavailable as error:
        return str(error)


def _why_not_on(name: str, architecture: int) -> str | None:
    if not is_installed(name):
        if name == "cupy":
            return f"cupy is not installed; {extras.remedy(architecture)}"
        return why_missing(name, name)
    if reason := nvrtc.why_no_compiler(architecture):
        return reason
    try:
        _kind(name).check_driver()
    except Exception as error:  # a broken installation can raise anything as it is imported
        return f"{name} cannot use the GPU ({one_line(error)}); {_remedy(name, architecture)}"
    return None


def _remedy(name: str, architecture: int) -> str:
    if name == "cupy":
        return extras.remedy(architecture)
    return f"build it again with a toolkit for CUDA {driver.version()[0]}"


def _kind(name: str) -> type[Runtime]:
    module = importlib.import_module(f"{__package__}.{name}")
    kind: type[Runtime] = getattr(module, f"{name.title()}Runtime")
    return kind


def open_runtime(name: str, device: str | None) -> Runtime:
    """Raises `BackendUnavailable`, here or as its `with` block begins."""
    if reason := why_no_runtime(name, ordinal := ordinal_of(device), is_own=False):
        raise BackendUnavailable(reason)
    return _kind(name)(ordinal)


def why_not_open(name: str, device: str | None) -> str | None:
    """As `why_no_runtime`, but it opens a context there and runs a kernel."""
    if reason := why_no_runtime(name, ordinal_of(device)):
        return reason
    try:
        with open_runtime(name, device):
            return None
    except BackendUnavailable as error:
        return str(error)


def why_no_torch(ordinal: int | None = None) -> str | None:
    """Why torch cannot use that GPU, or with None, any. It imports torch."""
    if reason := driver.why_no_gpu() or why_missing("torch", "torch"):
        return reason
    try:
        torch = importlib.import_module("torch")
    except (ImportError, OSError) as error:
        return f"torch does not load ({one_line(error)}); install it again"
    try:
        if not torch.cuda.is_available():
            built = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU"
            major, minor = driver.version()
            return (
                f"this torch is built for {built}, and cannot use a driver for "
                f"CUDA {major}.{minor}; {_OTHER_TORCH}"
            )
        ordinals = range(driver.device_count()) if ordinal is None else [ordinal]
        cards, targets = list(map(driver.device, ordinals)), torch.cuda.get_arch_list()
    except BackendUnavailable as error:
        return str(error)
    if not targets or any(_runs_on(each, card.architecture) for each in targets for card in cards):
        return None
    return (
        f"this torch has no kernels for the {cards[0].name}, of compute capability "
        f"{cards[0].architecture / 10:.1f}; {_OTHER_TORCH}"
    )


def _runs_on(target: str, architecture: int) -> bool:
    """Machine code, "sm_80", runs on later cards of its major version. PTX runs on all later."""
    kind, _, number = target.partition("_")
    built = int(number.rstrip("af"))
    return built <= architecture and (kind == "compute" or built // 10 == architecture // 10)
