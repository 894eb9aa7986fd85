"""Describes this machine by its hardware. Host names change between runs, and can be private."""

import os
import platform
import re
from functools import cache
from pathlib import Path

from optidyno.devices.cuda import driver


def _cpu_field(name: str) -> str | None:
    try:
        found = re.search(rf"^{name}\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.M)
    except OSError:
        return None
    return found[1] if found else None


@cache
def cpu_model() -> str:
    # py-cpuinfo takes a second, so ask Linux first.
    if name := _cpu_field("model name"):
        family, model = _cpu_field("cpu family"), _cpu_field("model")
        # Virtual machines give whole generations of processors one name, such as "AMD EPYC".
        is_vague = family and model and not re.search(r"\d{3}", name)
        return f"{name}, family {family} model {model}" if is_vague else name
    import cpuinfo

    return str(cpuinfo.get_cpu_info().get("brand_raw") or platform.machine())


def describe() -> dict[str, str]:
    """The fields of asv's `machine.json`, and the GPU if there is one."""
    cores = str(os.cpu_count())
    gpu = None if driver.why_no_gpu() else driver.device().name
    memory = (
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 0
    )
    name = re.sub(r"\((R|TM)\)", "", gpu or f"{cpu_model()} {cores} cores")
    return {
        "machine": re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-"),
        "os": platform.system(),
        "arch": platform.machine(),
        "cpu": cpu_model(),
        "num_cpu": cores,
        "ram": f"{memory / 2**30:.0f}GB" if memory else "",
        **({"gpu": gpu} if gpu else {}),
    }
