"""Which of optidyno's extras suits a driver and a card.

Run as a program, it prints this machine's, or nothing if there is none.
"""

import importlib.metadata
from collections.abc import Iterable

from optidyno.core.backend import how_to_install
from optidyno.devices.cuda import driver

_OLDEST_ARCHITECTURE = {13: 75, 12: 50}
"""By CUDA's major version, newest first."""


def major_for(driver_major: int, architectures: Iterable[int]) -> int | None:
    """The newest CUDA that the driver runs, and that has every card that any CUDA has."""
    usable = [each for each in architectures if each >= min(_OLDEST_ARCHITECTURE.values())]
    for major, oldest in _OLDEST_ARCHITECTURE.items():
        if usable and major <= driver_major and oldest <= min(usable):
            return major
    return None


def has_cupy_for(major: int) -> bool:
    return any(importlib.metadata.distributions(name=f"cupy-cuda{major}x"))


def remedy(architecture: int | None = None) -> str:
    """What to install for such a card, on this machine's driver if it has one."""
    newest = max(_OLDEST_ARCHITECTURE)
    driver_major = newest if driver.why_no_gpu() else driver.version()[0]
    if driver_major < min(_OLDEST_ARCHITECTURE):
        return f"update the NVIDIA driver to 525 or later, and {how_to_install('cuda12')}"
    if not (major := major_for(driver_major, [architecture or _OLDEST_ARCHITECTURE[newest]])):
        return "optidyno needs a card of compute capability 5.0 or more"
    # Both of CuPy's packages write to one folder.
    others = [each for each in _OLDEST_ARCHITECTURE if each != major and has_cupy_for(each)]
    first = "".join(f"run pip uninstall cupy-cuda{each}x, then " for each in others)
    return first + how_to_install(f"cuda{major}")


def for_this_machine() -> str | None:
    """It asks NVML, which sees every card and needs no CUDA library."""
    import pynvml

    try:
        pynvml.nvmlInit()
        cards = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
        capabilities = [pynvml.nvmlDeviceGetCudaComputeCapability(each) for each in cards]
        driver_major = pynvml.nvmlSystemGetCudaDriverVersion() // 1000
    except pynvml.NVMLError:
        return None
    major = major_for(driver_major, (10 * first + second for first, second in capabilities))
    return f"cuda{major}" if major else None


if __name__ == "__main__":
    print(for_this_machine() or "")
