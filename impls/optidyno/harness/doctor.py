"""What works on this machine, and the remedy for what does not."""

from typing import NamedTuple

from optidyno import meter
from optidyno.boolgp.proof import compiled, sat
from optidyno.core import files
from optidyno.core.backend import SYSTEMS, backends, why_missing
from optidyno.core.errors import BackendUnavailable, InvalidInput
from optidyno.devices import cache
from optidyno.devices.cuda import driver, nvrtc
from optidyno.devices.cuda.selection import why_no_runtime, why_not_open
from optidyno.harness import machine
from optidyno.harness.compare.contender import built_in


class Finding(NamedTuple):
    """One thing that optidyno can use. `why_not` is None if it works."""

    name: str
    why_not: str | None
    detail: str = ""


def _cache() -> Finding:
    try:
        folder = cache.folder()
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        files.check_writable(folder / "file")
        count, damaged = cache.survey()
    except (OSError, RuntimeError, InvalidInput) as error:
        return Finding(
            "cache",
            f"{error}; every run compiles afresh, so set XDG_CACHE_HOME to a folder of yours",
        )
    state = f"; {damaged:,} damaged, which will be rebuilt when needed" if damaged else ""
    return Finding("cache", None, f"{folder}, {count:,} files{state}")


def _gpu(ordinal: int) -> list[Finding]:
    """The card, and the compiler and headers that it gets."""
    name = f"cuda:{ordinal}"
    try:
        gpu, (major, minor) = driver.device(ordinal), driver.version()
    except BackendUnavailable as reason:
        return [Finding(name, str(reason))]
    detail = f"{gpu.name}, sm_{gpu.architecture}, driver for CUDA {major}.{minor}"
    runtimes = [each for each in ("cupy", "pycuda") if not why_no_runtime(each, ordinal)]
    card = Finding(name, why_not_open(runtimes[0], name) if runtimes else None, detail)
    if why_not := nvrtc.why_no_compiler(gpu.architecture):
        return [card, Finding(f"{name} NVRTC", why_not)]
    version = ".".join(map(str, nvrtc.toolkit_for(gpu.architecture).version))
    headers = Finding(f"{name} headers", nvrtc.why_no_headers(gpu.architecture))
    return [card, Finding(f"{name} NVRTC", None, version), headers]


def examine() -> dict[str, list[Finding]]:
    """The findings, by heading."""
    gpus = [each for ordinal in range(driver.device_count()) for each in _gpu(ordinal)]
    return {
        "Devices": [
            Finding("cpu", None, f"{machine.cpu_model()}, {machine.describe()['num_cpu']} cores"),
            *(gpus or [Finding("cuda", driver.why_no_gpu() or "CUDA sees no GPU")]),
        ],
        **{
            f"Backends: {system}": [Finding(each.name, each.why_not()) for each in backends(system)]
            for system in SYSTEMS
        },
        "Compiled code": [_cache()],
        "Energy meters": [
            Finding("GPU (NVML)", meter.why_no_energy("gpu")),
            Finding("CPU (RAPL)", meter.why_no_energy("cpu")),
        ],
        "Peers for bench": [
            Finding(name, each.why_not(), each.version or "")
            for name, each in {n.needs[0]: n for n in reversed(built_in()) if n.needs}.items()
        ],
        "For proofs": [
            Finding("PySAT", sat.why_no_solver()),
            Finding("C compiler", compiled.why_no_compiler()),
        ],
        "For record and gate": [
            Finding(name, why_missing(name, "gate")) for name in ("asv", "setuptools")
        ],
    }
