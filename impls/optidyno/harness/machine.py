"""Describes this machine by its hardware. Host names change between runs, and can be private."""

import os
import platform
import re
from functools import cache
from pathlib import Path

from optidyno.cuda import driver


@cache
def cpu_model() -> str:
    try:  # py-cpuinfo takes a second, so ask Linux first
        if found := re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.M):
            return found[1]
    except OSError:
        pass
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
