"""What `optidyno bench de` runs, with its targets."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

from optidyno.devices.cuda import driver
from optidyno.harness.bench.de_contenders import CONTENDERS, Contender
from optidyno.harness.bench.de_worker import Row, measure_apart
from optidyno.harness.bench.de_workloads import ANY_PEER, FULL, QUICK, Workload
from optidyno.harness.bench.findings import Findings, Request, Step, Target


def _rate(row: Row) -> float:
    return row.evaluations_per_second or 0


def _ratio(row: Row, rows: Sequence[Row], peer: str = ANY_PEER) -> float | None:
    rivals = (each for each in rows if each.is_peer and peer in (ANY_PEER, each.contender))
    best = max(map(_rate, rivals), default=0)
    return _rate(row) / best if best and _rate(row) else None


def judge(workload: Workload, rows: Sequence[Row]) -> Findings[Row]:
    """The targets are those that could be judged, for our fastest backend."""
    targets = []
    if ours := max((each for each in rows if not each.is_peer), key=_rate, default=None):
        for peer, least in workload.speed_targets:
            if ratio := _ratio(ours, rows, peer):
                targets.append(Target(f"speed ≥ {least:g}× {peer}", ratio, ratio >= least))
        if (most := workload.memory_target) and ours.gpu_bytes:
            multiple = ours.gpu_bytes / workload.population_bytes
            targets.append(Target(f"memory ≤ {most:g}× the population", multiple, multiple <= most))
    compared = [replace(each, ratio_to_best_peer=_ratio(each, rows)) for each in rows]
    sizes = {key: value for key, value in asdict(workload).items() if "target" not in key}
    return Findings(workload.name, compared, targets, sizes)


def _measure(contender: Contender, workload: Workload, is_quick: bool) -> Row:
    reason = (workload.device == "cuda" and driver.why_no_gpu()) or contender.why_not(workload)
    if not reason and is_quick and contender.is_slow_to_start:
        reason = "it is slow to compile, so --quick leaves it out"
    if reason:
        return Row(contender=contender.name, is_peer=contender.is_peer, skipped=reason)
    return measure_apart(contender, workload, seconds=0.5 if is_quick else 2.0)


def _compare(workload: Workload, is_quick: bool) -> list[Findings[Row]]:
    entered = (each for each in CONTENDERS if workload.device in each.devices)
    return [judge(workload, [_measure(each, workload, is_quick) for each in entered])]


def plan(request: Request) -> list[Step]:
    workloads = QUICK if request.is_quick else FULL
    return [Step(each.device, partial(_compare, each, request.is_quick)) for each in workloads]
