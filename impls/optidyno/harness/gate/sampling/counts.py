"""Takes one restart's counts of a case's instructions, on BASE and HEAD at once."""

import math
import platform
import shutil
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.harness.gate.sampling.paired import PairedSampler
from optidyno.harness.gate.sampling.processes import Failure, Server
from optidyno.harness.gate.sampling.restarts import Launcher
from optidyno.harness.gate.sampling.samples import HEAD, Samples, noting_failure
from optidyno.harness.gate.worker import counters

_LEAST_INSTRUCTIONS = 2e6  # in a sample, so that one growth of the heap is lost in it
_MOST_CALLS = 2000
_COUNTED_ONCE = 1e8  # instructions, which take callgrind a few seconds
_CALLGRIND_SLOWDOWN = 50
# An allocator's work depends on what was freed before, by up to 15% of a benchmark. glibc's cache
# of freed blocks has a fixed cost, so it is made large, and no memory goes back to the system.
_MALLOC = {"tcache_count": 65535, "trim_threshold": 1 << 40, "mmap_threshold": 1 << 25}
_VARIABLES = {
    "PYTHONMALLOC": "malloc",
    "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{name}={value}" for name, value in _MALLOC.items()),
}
# Where cores are of two kinds, a counter sees only one of them.
_SECOND_KIND_OF_CORE = Path("/sys/bus/event_source/devices/cpu_atom")


class CountingSampler(PairedSampler):
    """Counts do not depend on what else is running, so the sides need not take turns."""

    def calibrates(self) -> bool:
        return False

    def take_turns(
        self, workers: dict[int, Server], plans: list[Any], samples: Samples, until: float
    ) -> None:
        first = _ask_both(workers, samples, "counting.warm_up")
        if samples.failures:
            return
        each_call = max(each["values"][0] for each in first.values())
        number = min(math.ceil(_LEAST_INSTRUCTIONS / each_call), first[HEAD]["most"] or _MOST_CALLS)
        # The interpreter specialises a function only after several calls.
        replies = first if number == 1 else _ask_both(workers, samples, "counting.count", number)
        for sample in range(2 if each_call < _COUNTED_ONCE else 1):
            if (sample or number > 1) and not samples.failures:
                replies = _ask_both(workers, samples, "counting.count", number)
            for index, reply in replies.items():
                samples.add(index, reply)


def _ask_both(
    workers: dict[int, Server], samples: Samples, task: str, number: int | None = None
) -> dict[int, dict[str, Any]]:
    for worker in workers.values():
        worker.send(task, **({"number": number} if number else {}))
    replies = {}
    for index, worker in workers.items():
        with noting_failure(samples, index):
            reply = worker.receive()
            if reason := reply.get("why_not"):
                raise Failure(reason, is_skip=True)
            replies[index] = reply
    return replies


def find_counter(scratch: Path) -> Launcher:
    """How to start workers that can count: as they are, or else under valgrind."""
    if sys.platform != "linux" or platform.machine() not in counters.MACHINES:
        raise InvalidInput("--count needs Linux, on x86-64 or 64-bit Arm")
    if _has_hardware_counter():
        return Launcher(variables=_VARIABLES)
    if not (valgrind := shutil.which("valgrind")):
        raise InvalidInput("--count needs valgrind, as this CPU offers no counters; install it")
    files = str(scratch / "callgrind")
    options = ["--quiet", "--tool=callgrind", "--instr-atstart=no", "--dump-line=no", "--vgdb=no"]
    command = (valgrind, *options, f"--callgrind-out-file={files.replace('%', '%%')}.%p")
    return Launcher(command, _VARIABLES | {counters.CALLGRIND_FILES: files}, _CALLGRIND_SLOWDOWN)


def _has_hardware_counter() -> bool:
    """Some virtual machines open one that never moves."""
    with suppress(OSError), closing(counters.HardwareCounter()) as counter:
        with counter:
            sum(range(100))
        return counter.total > 0 and not _SECOND_KIND_OF_CORE.exists()
    return False
