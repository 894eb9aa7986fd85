"""What works on this machine, and the remedy for what does not."""

from typing import NamedTuple

from optidyno import meter
from optidyno.boolgp.proof import compiled, sat
from optidyno.core import files
from optidyno.core.backend import SYSTEMS, backends, why_missing
from optidyno.core.errors import InvalidInput
from optidyno.devices import cache
from optidyno.devices.cuda import driver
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


def examine() -> dict[str, list[Finding]]:
    """The findings, by heading."""
    gpus = [driver.device(ordinal) for ordinal in range(driver.device_count())]
    return {
        "Devices": [
            Finding("cpu", None, f"{machine.cpu_model()}, {machine.describe()['num_cpu']} cores"),
            *(
                Finding(f"cuda:{gpu.ordinal}", None, f"{gpu.name}, sm_{gpu.architecture}")
                for gpu in gpus
            ),
            *([] if gpus else [Finding("cuda", driver.why_no_gpu())]),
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
