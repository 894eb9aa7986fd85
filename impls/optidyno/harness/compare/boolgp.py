"""What `optidyno bench boolgp` runs, with its targets."""

import random
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from optidyno import boolgp, meter
from optidyno.boolgp.backends import BY_NAME
from optidyno.core.backend import benched, why_missing
from optidyno.core.errors import BackendUnavailable, InvalidInput
from optidyno.harness.bench.findings import Entry, Findings, Request, Step, Target

PEER = "deap"
_TIMES_THE_PEER = 300
_MOST_SECONDS = 180  # the longest target
_PROGRAMS, _NODES = 256, 255
_TURNS, _SECONDS_PER_TURN = 9, 0.1


@dataclass(frozen=True, kw_only=True)
class Row(Entry):
    """Medians over the runs."""

    runs: list[dict[str, Any]] = field(default_factory=list)
    operations_per_second: float | None = None
    seconds: float | None = None
    gpu_bytes: int | None = None
    """The peak, the CUDA context included."""
    gpu_joules_per_operation: float | None = None


Comparison = Findings[Row]


def random_program(nodes: int, inputs: tuple[str, ...], seed: int) -> str:
    """Each gate divides its leaves at random."""
    draws, pending, backwards = random.Random(seed), [(nodes + 1) // 2], []
    while pending:
        if (leaves := pending.pop()) == 1:
            backwards.append(draws.choice(inputs))
        else:
            backwards.append(draws.choice(("and", "or", "nand", "nor")))
            pending += (some := draws.randrange(1, leaves)), leaves - some
    return " ".join(reversed(backwards))


def _evaluation(inputs: int, cases: int) -> list[Comparison]:
    """The contenders take turns on the same programs, so that a busy machine slows them alike."""
    problem = boolgp.multiplexer(inputs)
    programs = [random_program(_NODES, problem.inputs, seed) for seed in range(_PROGRAMS)]

    def ours(backend: str, repeats: int) -> float:
        options: dict[str, Any] = {"cases": cases, "threads": 1, "seed": 1}
        return boolgp.score(programs, problem, backend=backend, repeats=repeats, **options).seconds

    reasons = {name: BY_NAME[name].why_not() for name in benched("boolgp", "cpu")}
    timers = {name: partial(ours, name) for name, reason in reasons.items() if not reason}
    reasons[PEER] = why_missing(PEER, "peers")
    if not reasons[PEER]:
        from optidyno.harness.bench.peers import deap

        timers[PEER] = partial(_time, deap.prepare(programs, problem, cases))
    repeats = {name: int(_SECONDS_PER_TURN / timer(1)) + 1 for name, timer in timers.items()}
    turns = [{name: timers[name](n) / n for name, n in repeats.items()} for _ in range(_TURNS)]
    rates = {
        name: _PROGRAMS * _NODES * cases / statistics.median(turn[name] for turn in turns)
        for name in timers
    }
    rows = [
        Row(
            contender=name,
            is_peer=name == PEER,
            runs=[{"seconds": turn[name]} for turn in turns],
            operations_per_second=rate,
        )
        for name, rate in rates.items()
    ]
    rows += [Row(contender=n, is_peer=n == PEER, skipped=why) for n, why in reasons.items() if why]
    targets = []
    if PEER in rates:
        ratio, least = rates["numba"] / rates[PEER], _TIMES_THE_PEER
        targets.append(Target(f"speed ≥ {least}× {PEER}", ratio, ratio >= least))
    return [Comparison(f"1 CPU core, evaluating {problem.name} on {cases:,} cases", rows, targets)]


def _time(work: Callable[[], object], repeats: int) -> float:
    started = time.perf_counter()
    for _ in range(repeats):
        work()
    return time.perf_counter() - started


def _on_a_gpu(measure: Callable[[str], Row]) -> list[Row]:
    """Backends of one module load the same kernels, so the first that works stands for them."""
    rows, done = [], set()
    for backend in benched("boolgp", "cuda"):
        try:
            if BY_NAME[backend].module not in done:
                rows.append(measure(backend))
                done.add(BY_NAME[backend].module)
        except (BackendUnavailable, InvalidInput) as refusal:  # such as too little memory
            rows.append(Row(contender=backend, skipped=str(refusal)))
    return rows


def _solve(problem: boolgp.Problem, seeds: int, backend: str) -> Row:
    def evolve(**options: Any) -> boolgp.Result:
        result = boolgp.evolve(
            problem, backend=backend, progress=False, max_seconds=_MOST_SECONDS, **options
        )
        if result.interrupted:
            raise KeyboardInterrupt
        return result

    evolve(max_generations=1, shrink=0)  # compiles the kernels, or raises
    memory = meter.gpu_memory(partial(evolve, max_generations=20, shrink=0))
    results = [evolve(seed=seed) for seed in range(1, seeds + 1)]
    steady: list[boolgp.Result] = []
    reading = meter.measure(lambda: steady.append(evolve(seed=1, max_generations=300, shrink=0)))
    joules, operations = reading.gpu.joules, steady[0].operations
    fields = ("seed", "proof", "generations", "splits", "seconds", "shrink_seconds", "operations")
    return Row(
        contender=backend,
        runs=[
            {name: getattr(each, name) for name in fields} | {"gates": each.solution.gate_count}
            for each in results
        ],
        operations_per_second=statistics.median(each.operations / each.seconds for each in results),
        seconds=statistics.median(each.seconds for each in results),
        gpu_bytes=memory.peak,
        gpu_joules_per_operation=joules and joules / operations,
    )


def _solving(
    inputs: int, seeds: int, most_seconds: float, least_rate: float = 0
) -> list[Comparison]:
    rows = _on_a_gpu(partial(_solve, boolgp.multiplexer(inputs), seeds))
    targets = []
    for row in (row for row in rows if row.runs):
        assert row.seconds and row.operations_per_second
        is_met = row.seconds <= most_seconds and all(run["proof"] for run in row.runs)
        targets.append(Target(f"proved in ≤ {most_seconds:g} s", row.seconds, is_met))
        if least_rate:
            rate = row.operations_per_second
            targets.append(Target(f"≥ {least_rate:.1e} GPop/s", rate, rate >= least_rate))
        if least_rate and row.gpu_bytes:
            targets.append(Target("≤ 1 GiB", row.gpu_bytes / 2**30, row.gpu_bytes <= 2**30))
    return [Comparison(f"GPU, solving mux{inputs}", rows, targets)]


def _sweep(backend: str) -> Row:
    problem, runs = boolgp.multiplexer(37), list[dict[str, Any]]()
    for seed in range(3):  # each program is new, so that compiling it is part of its time
        program = random_program(1001, problem.inputs, seed)
        circuit = boolgp.Circuit.from_programs(program, problem.inputs)
        seconds = _time(partial(boolgp.count_errors, circuit, problem, backend=backend), 1)
        runs.append({"seconds": seconds, "gates": circuit.gate_count})
    return Row(contender=backend, runs=runs, seconds=statistics.median(n["seconds"] for n in runs))


def _validation() -> list[Comparison]:
    rows = _on_a_gpu(_sweep)
    targets = [Target("≤ 1 s", row.seconds, row.seconds <= 1) for row in rows if row.seconds]
    return [Comparison("GPU, all 2³⁷ cases of a 1,001-node program", rows, targets)]


QUICK = (Step("cpu", partial(_evaluation, 20, 2048)), Step("cuda", partial(_solving, 20, 3, 1.5)))
FULL = (
    *QUICK,
    Step("cpu", partial(_evaluation, 37, 8192)),
    Step("cuda", partial(_solving, 37, 3, 20, 1.5e14)),
    Step("cuda", partial(_solving, 70, 1, 180)),
    Step("cuda", _validation),
)


def plan(request: Request) -> Sequence[Step]:
    return QUICK if request.is_quick else FULL
