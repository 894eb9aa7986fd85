"""Describes this machine by its hardware. Host names change between runs, and can be private."""

import os
import platform
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import psutil

from optidyno.core.errors import BackendUnavailable
from optidyno.devices.cuda import driver
from optidyno.harness import units

_TRADEMARK = re.compile(r"\((R|TM)\)")


def _cpu_field(name: str) -> str | None:
    try:
        found = re.search(rf"^{name}\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.M)
    except OSError:
        return None
    return found[1] if found else None


@cache
def cpu_model() -> str:
    """The processor's name."""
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
    try:
        gpu = driver.device().name
    except BackendUnavailable:
        gpu = None
    name = _TRADEMARK.sub("", gpu or f"{cpu_model()} {cores} cores")
    return {
        "machine": re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-"),
        "os": platform.system(),
        "arch": platform.machine(),
        "cpu": cpu_model(),
        "num_cpu": cores,
        "ram": f"{psutil.virtual_memory().total / 2**30:.0f}GB",
        **({"gpu": gpu} if gpu else {}),
    }


def hardware(fields: Mapping[str, object], parts: tuple[str, ...] = ("gpu", "cpu")) -> str:
    """The first of those parts that a stored description has, or else the machine's name."""
    name = next(filter(None, map(fields.get, (*parts, "machine"))), "unknown")
    return _TRADEMARK.sub("", units.short_line(str(name)))
