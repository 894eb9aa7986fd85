"""What `optidyno bench bayes` runs, with its targets."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import optidyno
from optidyno.core.backend import benched, why_missing
from optidyno.core.errors import BackendUnavailable
from optidyno.harness.bench import bayes_studies as studies
from optidyno.harness.bench.bayes_studies import PEER, PLAIN, RASTRIGIN, Task
from optidyno.harness.bench.findings import Entry, Findings, Request, Step, Target
from optidyno.harness.bench.measures import regret_over
from optidyno.harness.bench.pools import one_thread_each

_FUNCTIONS, _DIMS = (1, 6, 10, 15, 20), (5, 20, 40)
_SEEDS, _REGRET_TRIALS = 10, 100
_TARGET_TRIALS = 2000
_SUGGESTIONS = 100  # enough there to take in one fit


@dataclass(frozen=True, kw_only=True)
class Row(Entry):
    runs: list[dict[str, Any]] = field(default_factory=list)
    seconds: float | None = None
    """The mean, for a whole study or for one suggestion."""
    speed_ratio: float | None = None
    regret_ratio: tuple[float, float, float] | None = None
    """The geometric mean ratio to the peer's regret, and the ends of its 95% interval."""
    cold_seconds: float | None = None
    gpu_joules: float | None = None
    gpu_bytes: int | None = None


Comparison = Findings[Row]


def why_no_peer() -> str | None:
    """Without greenlet, Optuna's sampler would quietly take its slower path."""
    return why_missing("torch", "peers") or why_missing("greenlet", "peers")


def _why_not(backend: str) -> str | None:
    return next(each.why_not() for each in optidyno.backends("bayes") if each.name == backend)


def _speed(name: str, tasks: Sequence[Task], least: float | None) -> list[Comparison]:
    """The two take turns in one process, so that a busy machine slows them alike."""
    reasons = {each: _why_not(each) for each in benched("bayes", "cpu")} | {PEER: why_no_peer()}
    runs: dict[str, list[Any]] = {each: [] for each, reason in reasons.items() if not reason}
    with one_thread_each(1) as pool:
        list(pool.map(studies.warm_up, runs))
        for task in tasks:
            for contender, done in runs.items():
                done.append(pool.submit(studies.whole, contender, task).result())
    seconds = {each: statistics.mean(run["seconds"] for run in runs[each]) for each in runs}
    ratios = {each: seconds[PEER] / seconds[each] for each in runs if PEER in runs and each != PEER}
    rows = [
        Row(
            contender=each,
            is_peer=each == PEER,
            skipped=reason,
            runs=runs.get(each, []),
            seconds=seconds.get(each),
            speed_ratio=ratios.get(each),
        )
        for each, reason in reasons.items()
    ]
    ratio = ratios.get("numba")
    targets = (
        [Target(f"speed ≥ {least:g}× {PEER}", ratio, ratio >= least)] if ratio and least else []
    )
    return [Comparison(f"1 CPU core, {tasks[0].trials} trials, {name}", rows, targets)]


def regret_ratio(
    ours: Sequence[dict[str, Any]], theirs: Sequence[dict[str, Any]]
) -> tuple[float, float, float]:
    """The runs are paired. The cells are fixed, so only the seeds within each are a sample."""
    from scipy.stats import t

    cells = defaultdict(list)
    for mine, other in zip(ours, theirs, strict=True):
        ratio = regret_over(mine["regret"], other["regret"])
        cells[mine["functions"], mine["dim"]].append(math.log(ratio))
    mean = statistics.mean(map(statistics.mean, cells.values()))
    error = math.sqrt(sum(statistics.variance(each) / len(each) for each in cells.values())) / len(
        cells
    )
    # One cell's degrees of freedom, since one cell can hold nearly all the variance.
    margin = error * t.ppf(0.975, min(map(len, cells.values())) - 1)
    return math.exp(mean), math.exp(mean - margin), math.exp(mean + margin)


def _regret() -> list[Comparison]:
    """Nothing here is timed, so it uses every core. A pair of runs shares its startup trials."""
    if reason := why_no_peer():
        return [Comparison("regret", [Row(contender=PEER, is_peer=True, skipped=reason)], [])]
    tasks = [
        Task((function,), dim, _REGRET_TRIALS, seed)
        for dim in _DIMS
        for function in _FUNCTIONS
        for seed in range(_SEEDS)
    ]
    with one_thread_each(None) as pool:
        started = {
            each: pool.map(partial(studies.whole, each), tasks) for each in (PEER, "numba", PLAIN)
        }
        runs = {each: [run | {"seconds": None} for run in done] for each, done in started.items()}

    def at(dim: int | None) -> Comparison:
        chosen = {each: [run for run in runs[each] if dim in (None, run["dim"])] for each in runs}
        ratios = {each: regret_ratio(chosen[each], chosen[PEER]) for each in ("numba", PLAIN)}
        rows = [
            Row(
                contender=each,
                is_peer=each == PEER,
                runs=done if dim else [],
                regret_ratio=ratios.get(each),
            )
            for each, done in chosen.items()
        ]
        mean, low, high = ratios["numba"]
        targets = (
            [Target("interval starts at or below 1", low, low <= 1)]
            if dim
            else [
                Target("ratio ≤ 1", mean, mean <= 1),
                Target("interval ends below 1.15", high, high < 1.15),
            ]
        )
        return Comparison(f"regret after {_REGRET_TRIALS} trials, D={dim or 'all'}", rows, targets)

    return [at(dim) for dim in (*_DIMS, None)]


def _resumed(backend: str, sizes: Sequence[int]) -> Iterator[Row]:
    if reason := _why_not(backend):
        yield from (Row(contender=backend, skipped=reason) for _ in sizes)
        return
    with one_thread_each(1) as pool:
        start = {"start_seconds": pool.submit(studies.warm_up, backend).result()}
        for trials in sizes:
            task = Task((15,), 20, trials, 0)
            count = _SUGGESTIONS if trials <= _TARGET_TRIALS else _SUGGESTIONS // 10
            try:
                run = pool.submit(studies.resumed, backend, task, count).result()
            except BackendUnavailable as refusal:  # such as too little memory
                yield Row(contender=backend, skipped=str(refusal))
                continue
            names = "seconds", "cold_seconds", "gpu_joules", "gpu_bytes"
            yield Row(
                contender=backend, runs=[run | start], **{name: run.get(name) for name in names}
            )


def _large(*sizes: int) -> list[Comparison]:
    """The CPU runs the smaller sizes too, to show where `auto` should move."""
    rows: dict[int, list[Row]] = {trials: [] for trials in sizes}

    def add(device: str, sizes: Sequence[int]) -> None:
        for backend in benched("bayes", device) if sizes else ():
            for trials, row in zip(sizes, _resumed(backend, sizes), strict=True):
                rows[trials].append(row)

    add("cuda", sizes)
    add("cpu", [each for each in sizes if each <= _TARGET_TRIALS and rows[each][0].runs])
    comparisons = []
    for trials in sorted(sizes):
        warm, cold, targets = rows[trials][0].seconds, rows[trials][0].cold_seconds, []
        if trials == _TARGET_TRIALS and warm and cold:
            targets = [
                Target("≤ 0.15 s", warm, warm <= 0.15),
                Target("≤ 2 s cold", cold, cold <= 2),
            ]
        name = f"a suggestion after {trials:,} trials, D=20"
        comparisons.append(Comparison(name, rows[trials], targets))
    return comparisons


def _floats(dim: int) -> list[Task]:
    return [Task((function,), dim, 300, 0) for function in _FUNCTIONS]


QUICK = (
    Step("cpu", partial(_speed, "D=5", [Task((RASTRIGIN,), 5, 60, 0)], None)),
    Step("cuda", partial(_large, _TARGET_TRIALS)),
)
FULL = (
    *(Step("cpu", partial(_speed, f"D={dim}", _floats(dim), 25)) for dim in _DIMS),
    Step("cpu", partial(_speed, "10 integers", [Task((15,), 10, 100, 0, is_integer=True)], 10)),
    Step("cpu", partial(_speed, "2 objectives, D=5", [Task((1, 15), 5, 100, 0)], 10)),
    Step("cpu", partial(_speed, "3 objectives, D=5", [Task((1, 6, 15), 5, 100, 0)], 10)),
    Step("cpu", _regret),
    # The target's size goes first, so that its cold start finds nothing prepared by another.
    Step("cuda", partial(_large, _TARGET_TRIALS, 500, 1000, 5000, 10_000)),
)


def plan(request: Request) -> Sequence[Step]:
    if reason := why_missing("ioh", "peers"):
        skipped = [Comparison("BBOB's functions", [Row(contender="bayes", skipped=reason)], [])]
        return [QUICK[0], Step(request.device or "cpu", lambda: skipped)]
    return QUICK if request.is_quick else FULL
