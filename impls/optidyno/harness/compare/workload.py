"""What a workload is, and how one that is timed repeats its work."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from optidyno import meter
from optidyno.harness.compare.contender import Contender

Run = dict[str, Any]
"""One run's figures, by the keys in `measures.py`. "notes" lists what the contender did wrong,
and "details" holds what is kept for the run but not averaged."""
Rows = list[dict[str, Any]]

BEST_PEER, RATE = "best peer", "evaluations_per_second"
_RUNS_KEPT = 25


class Request(NamedTuple):
    """What `optidyno bench` was asked for."""

    is_quick: bool = False
    is_long: bool = False
    device: str | None = None
    data: Path | None = None
    keywords: str = ""
    jobs: int | None = None
    timeout: float | None = None

    @property
    def seconds(self) -> float:
        """How long timed work is repeated for."""
        return 0.3 if self.is_quick else 1.5

    def find(self, *names: str) -> Path | None:
        """The first of those files that is in the data folder, or in a folder within it."""
        found = (self.data.glob(f"{in_}{n}") for in_ in ("", "*/") for n in names if self.data)
        return next((path for paths in found for path in sorted(paths)), None)


class Goal(NamedTuple):
    """Limits on one of our figures; or, given a peer, on how many times better than its ours is."""

    text: str
    key: str
    least: float = -math.inf
    most: float = math.inf
    peer: str | None = None
    of: str | None = None
    """Which of our contenders it is for, if not the default."""


def faster(times: float, peer: str, key: str = RATE) -> Goal:
    """The goal of so many times that contender's speed."""
    return Goal(f"speed ≥ {times:g}× {peer}", key, times, peer=peer)


@dataclass(frozen=True)
class Workload:
    """A problem with its budget, and the function that runs a contender on it and scores that."""

    name: str
    tasks: tuple[str, ...]
    """Those of the contenders that may enter."""
    measure: Callable[[Contender, Any], list[Run]]
    cases: Sequence[Any]
    """Such as seeds. They are spread over processes, unless the work is timed."""
    _: KW_ONLY
    device: str = "cpu"
    is_timed: bool = False
    has_all_cores: bool = False
    """Otherwise work that is timed on a CPU is held to one."""
    goals: Sequence[Goal] = ()
    sizes: dict[str, Any] = field(default_factory=dict)
    """For the file."""
    absent: str | None = None
    """Why it cannot run here."""
    uses_data: bool = False
    leaves_out: tuple[str, ...] = ()
    """The names of contenders that would take hours here, and show nothing."""
    pool: Callable[[Sequence[Run]], dict[str, float]] | None = None
    """Gives a row's figures that come from all its runs together, and not from an average."""
    finish: Callable[[Rows], None] | None = None
    """Changes the rows so far, where one must be set against another."""
    parts: Callable[[Rows], Iterable[tuple["Workload", Rows]]] | None = None
    """From the rows so far, those of each part of the work that is also recorded apart."""

    @property
    def system(self) -> str:
        return self.tasks[0].partition(".")[0]

    def admits(self, contender: Contender) -> bool:
        is_able = contender.task in self.tasks and self.device in contender.devices
        return is_able and contender.name not in self.leaves_out


def place(device: str) -> str:
    """How a timed workload's name begins."""
    return "GPU" if device == "cuda" else "1 CPU core"


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that a call takes, and what it gives."""
    started = time.perf_counter()
    given = work()
    return time.perf_counter() - started, given


def warm_up(contender: Contender, work: Callable[[], Any]) -> float:
    """Leave nothing to load or build. Gives the seconds of the first call, made before that."""
    first, _ = timed(work)
    if contender.build:
        contender.build()
        work()
    return first


def repeated(
    work: Callable[[int], Any], device: str, seconds: float
) -> tuple[list[tuple[float, Any]], meter.Reading]:
    """Call warm work with one seed after another: the first calls, timed, and the energy of one."""
    calls: list[tuple[float, Any]] = []

    def call() -> None:
        taken, given = timed(lambda: work(len(calls) + 1))
        calls.append((taken, given if len(calls) < _RUNS_KEPT else None))

    reading = meter.measure(call, seconds=seconds, gpu=0 if device == "cuda" else None)
    return calls[:_RUNS_KEPT], reading


def energy(reading: meter.Reading, unit: str, count: float) -> Run:
    """Each device's joules for one of the `count` units of work in a call, or why not."""
    figures: Run = {}
    for device, used in (("gpu", reading.gpu), ("cpu", reading.cpu)):
        figures[f"{device}_joules_per_{unit}"] = used.joules and used.joules / count
        figures[f"{device}_idle_watts"] = used.idle_watts
        figures[f"why_no_{device}_energy"] = used.why_not
    return figures
