"""Runs every DE contender on every workload, compares them, and writes the JSON report."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from optidyno.cuda import driver
from optidyno.harness import machine
from optidyno.harness.contenders import CONTENDERS, Contender
from optidyno.harness.targets import Target
from optidyno.harness.worker import Row, measure_apart
from optidyno.harness.workloads import ANY_PEER, FULL, QUICK, Workload

FORMAT, FORMAT_VERSION = "optidyno-bench", 1


@dataclass(frozen=True)
class Comparison:
    workload: Workload
    rows: list[Row]

    def _fastest(self, wanted: Callable[[Row], bool]) -> Row | None:
        measured = [row for row in self.rows if row.evaluations_per_second and wanted(row)]
        return max(measured, key=lambda row: row.evaluations_per_second or 0, default=None)

    def ratio(self, row: Row, peer: str = ANY_PEER) -> float | None:
        rival = self._fastest(lambda other: other.is_peer and peer in (ANY_PEER, other.contender))
        if not (rival and rival.evaluations_per_second and row.evaluations_per_second):
            return None
        return row.evaluations_per_second / rival.evaluations_per_second

    def targets(self) -> list[Target]:
        """Those that could be judged, for our fastest backend."""
        ours = self._fastest(lambda row: not row.is_peer)
        if ours is None:
            return []
        targets = [
            Target(f"speed ≥ {least:g}× {peer}", ratio, ratio >= least)
            for peer, least in self.workload.speed_targets
            if (ratio := self.ratio(ours, peer))
        ]
        if (most := self.workload.memory_target) and ours.gpu_bytes:
            multiple = ours.gpu_bytes / self.workload.population_bytes
            targets.append(Target(f"memory ≤ {most:g}× the population", multiple, multiple <= most))
        return targets


def run(
    quick: bool, device: str | None, on_progress: Callable[[int, int, str], None]
) -> list[Comparison]:
    comparisons = [
        Comparison(each, []) for each in (QUICK if quick else FULL) if device in (None, each.device)
    ]
    entries = [
        (comparison, contender)
        for comparison in comparisons
        for contender in CONTENDERS
        if comparison.workload.device in contender.devices
    ]
    for done, (comparison, contender) in enumerate(entries):
        workload = comparison.workload
        on_progress(done, len(entries), f"{workload.name}: {contender.name}")
        if reason := _why_skip(contender, workload, quick):
            row = Row(contender=contender.name, is_peer=contender.is_peer, skipped=reason)
        else:
            row = measure_apart(contender, workload, seconds=0.5 if quick else 2.0)
        comparison.rows.append(row)
    return comparisons


def _why_skip(contender: Contender, workload: Workload, quick: bool) -> str | None:
    reason = (workload.device == "cuda" and driver.why_no_gpu()) or contender.why_not(workload)
    if not reason and quick and contender.is_slow_to_start:
        return "it is slow to compile, so --quick leaves it out"
    return reason


def to_records(comparisons: list[Comparison]) -> list[dict[str, Any]]:
    return [
        {
            "name": each.workload.name,
            **{key: value for key, value in asdict(each.workload).items() if "target" not in key},
            "rows": [asdict(row) | {"ratio_to_best_peer": each.ratio(row)} for row in each.rows],
            "targets": [asdict(target) for target in each.targets()],
        }
        for each in comparisons
    ]


def to_json(systems: dict[str, list[dict[str, Any]]]) -> str:
    report = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "machine": machine.describe(),
        "systems": systems,
    }
    return json.dumps(report, indent=1, ensure_ascii=False) + "\n"
