"""Measures one contender on one workload, in a process of its own.

Libraries then cannot share threads or GPU memory, and a crash costs only its own row.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from optidyno import meter
from optidyno.core.errors import BackendUnavailable, InvalidInput
from optidyno.devices.cuda.nvrtc import CompileError
from optidyno.harness.bench.de_contenders import CONTENDERS, Contender, Outcome, Prepared
from optidyno.harness.bench.de_workloads import PROBLEM, Workload
from optidyno.harness.bench.findings import Entry
from optidyno.harness.bench.pools import ONE_THREAD

_TIMEOUT_SECONDS, _SEEDS_KEPT = 900, 25
_ENVIRONMENT = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


@dataclass(frozen=True, kw_only=True)
class Row(Entry):
    version: str | None = None
    failed: str | None = None
    setup: str = ""
    runs: int = 0
    evaluations_per_second: float | None = None
    seconds_per_generation: float | None = None
    spread: float | None = None
    """The interquartile range of the runs' rates, over their median."""
    error: float | None = None
    errors: list[float] = field(default_factory=list)
    """Of the first runs, by seed."""
    ratio_to_best_peer: float | None = None
    compile_seconds: float | None = None
    gpu_joules_per_evaluation: float | None = None
    gpu_idle_watts: float | None = None
    why_no_gpu_energy: str | None = None
    cpu_joules_per_evaluation: float | None = None
    cpu_idle_watts: float | None = None
    why_no_cpu_energy: str | None = None
    gpu_bytes: int | None = None
    """The peak, beyond an empty CUDA context."""


def measure_apart(contender: Contender, workload: Workload, seconds: float) -> Row:
    environment = os.environ | _ENVIRONMENT | (ONE_THREAD if workload.device == "cpu" else {})
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "row.json")
        request = [contender.name, asdict(workload), seconds, str(answer)]
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", __name__],
                input=json.dumps(request),
                env=environment,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
            last_words = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        except subprocess.TimeoutExpired:
            last_words = f"it took over {_TIMEOUT_SECONDS} s"
        if answer.exists():
            return Row(**json.loads(answer.read_text()))
    return Row(contender=contender.name, is_peer=contender.is_peer, failed=last_words)


def _prepare(contender: Contender, workload: Workload) -> tuple[Prepared, float, int | None]:
    """The warm contender, the seconds that took, and its GPU memory where that is a target."""
    timed: list[tuple[Prepared, float]] = []

    def prepare() -> Prepared:
        started = time.perf_counter()
        timed.append((contender.prepare(workload), time.perf_counter() - started))
        return timed[0][0]

    if not workload.memory_target:
        prepare()
        return *timed[0], None
    # From before it starts, because a library's memory pool keeps what warming up took.
    memory = meter.gpu_memory(lambda: prepare().run(0))
    return *timed[0], memory.peak - memory.before if memory.peak and memory.before else None


def measure(contender: Contender, workload: Workload, seconds: float) -> Row:
    prepared, compile_seconds, gpu_bytes = _prepare(contender, workload)
    outcomes: list[Outcome] = []
    reading = meter.measure(
        lambda: outcomes.append(prepared.run(len(outcomes))),
        seconds=seconds,
        gpu=0 if workload.device == "cuda" else None,
    )
    rates = [outcome.evaluations / outcome.seconds for outcome in outcomes]
    rate, evaluations = statistics.median(rates), outcomes[0].evaluations
    quartiles = statistics.quantiles(rates, method="inclusive") if len(rates) > 2 else None
    return Row(
        contender=contender.name,
        is_peer=contender.is_peer,
        version=contender.version,
        setup=prepared.setup,
        runs=len(outcomes),
        evaluations_per_second=rate,
        seconds_per_generation=workload.population / rate,
        spread=(quartiles[2] - quartiles[0]) / rate if quartiles else None,
        error=statistics.median(outcome.best for outcome in outcomes) - PROBLEM.minimum,
        errors=[outcome.best - PROBLEM.minimum for outcome in outcomes[:_SEEDS_KEPT]],
        compile_seconds=compile_seconds,
        gpu_joules_per_evaluation=reading.gpu.joules and reading.gpu.joules / evaluations,
        gpu_idle_watts=reading.gpu.idle_watts,
        why_no_gpu_energy=reading.gpu.why_not,
        cpu_joules_per_evaluation=reading.cpu.joules and reading.cpu.joules / evaluations,
        cpu_idle_watts=reading.cpu.idle_watts,
        why_no_cpu_energy=reading.cpu.why_not,
        gpu_bytes=gpu_bytes,
    )


def _serve() -> None:
    name, fields, seconds, answer = json.load(sys.stdin)
    workload = Workload(**fields)
    if workload.device == "cpu" and hasattr(os, "sched_setaffinity"):  # holds JAX to one core too
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    (contender,) = (each for each in CONTENDERS if each.name == name)
    try:
        row = measure(contender, workload, seconds)
    except CompileError as error:
        row = Row(contender=name, is_peer=contender.is_peer, failed=str(error))
    except (BackendUnavailable, InvalidInput) as refusal:  # such as too little GPU memory
        row = Row(contender=name, is_peer=contender.is_peer, skipped=str(refusal))
    Path(answer).write_text(json.dumps(asdict(row)))


if __name__ == "__main__":
    _serve()
