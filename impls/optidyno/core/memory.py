"""Refuses work that would otherwise end in `MemoryError`, or with the process being killed."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from optidyno.core.errors import InvalidInput

_ALWAYS_FITS = 2**24
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def require(needed: int, by: str) -> None:
    """`by` names what needs so many more bytes."""
    if needed > _ALWAYS_FITS and needed > (room := min(_rooms()))[0]:
        raise InvalidInput(
            f"{by} needs {needed / 2**30:,.2f} GiB, and {room[1]} {room[0] / 2**30:,.2f}"
        )


def _rooms() -> Iterator[tuple[int, str]]:
    """The bytes that each limit leaves, and how to say so."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    yield psutil.virtual_memory().total, "this machine has"
    if psutil.LINUX:
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield max(limit - taken, 0), "this process's memory limit leaves"
        for limit in _cgroup_limits():
            yield max(limit - used.rss, 0), "the memory limit of this container or job leaves"


def _cgroup_limits() -> Iterator[int]:
    """Those of this process's control group and of each above it, in either version's layout."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, own = line.split(":", 2)
            name, group = "memory.limit_in_bytes" if controllers else "memory.max", Path(own[1:])
            for each in (group, *group.parents):
                with suppress(OSError, ValueError):  # it has no such file, or says "max"
                    yield int((_CGROUPS / controllers / each / name).read_text())
