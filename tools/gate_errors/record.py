"""Keeps a calibration's runs, and sums them up beside the targets."""

import argparse
import json
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from scipy.stats import binomtest

from optidyno import InvalidInput
from optidyno.core.files import check_writable, write_atomically
from optidyno.harness import machine
from tools.gate_errors.scratch import Outcome

_LEAST_CAUGHT = {1.1: 0.9, 1.25: 0.99}
_MOST_RED = 0.01


@dataclass
class Record:
    path: Path
    runs: list[dict[str, Any]] = field(default_factory=list)

    def add(self, condition: str, tool: str, planted: dict[str, float], outcome: Outcome) -> None:
        """`planted` maps a benchmark's name to its true ratio. Passing rows are not kept."""
        run = {"condition": condition, "tool": tool, "planted": planted} | asdict(outcome)
        run["verdicts"] = {name: each for name, each in outcome.verdicts.items() if each != "pass"}
        run["ratios"] = {name: round(outcome.ratios[name], 3) for name in run["verdicts"]}
        run["seconds"] = round(outcome.seconds, 1)
        self.runs.append(run)
        print(json.dumps(run), flush=True)
        lines = ",\n".join(map(json.dumps, self.runs))
        header = f'"machine": {json.dumps(machine.describe())}'
        write_atomically(self.path, f'{{{header},\n"runs": [\n{lines}\n]}}\n')

    def summarise(self) -> None:
        groups: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for run in self.runs:
            groups[run["condition"]][run["tool"]].append(run)
        for condition, tools in groups.items():
            for tool, runs in tools.items():
                print(f"\n{tool}, {condition}")
                _print_rates(runs, has_targets=tool == "gate")
            _print_times(tools)


def from_command_line(description: str, rounds: int) -> tuple[Record, int]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("output", type=Path, help="a JSON file for every run's outcome")
    parser.add_argument("--rounds", type=int, default=rounds, help="default: %(default)s")
    arguments = parser.parse_args()
    try:
        check_writable(arguments.output)
    except InvalidInput as error:
        parser.error(str(error))
    return Record(arguments.output), arguments.rounds


def _print_rates(runs: list[dict[str, Any]], has_targets: bool) -> None:
    by_size: dict[float, Counter[str]] = defaultdict(Counter)
    for run in runs:
        for name, size in run["planted"].items():
            by_size[size][run["verdicts"].get(name, "pass")] += 1
    for size, verdicts in sorted(by_size.items()):
        caught, total = verdicts["regression"], verdicts.total()
        least = binomtest(caught, total, alternative="greater").proportion_ci().low
        target = _LEAST_CAUGHT.get(size) if has_targets else None
        print(
            f"  {size - 1:.0%} worse: {caught} of {total} caught, so at least {least:.1%} at 95% "
            f"confidence; {verdicts['inconclusive']} inconclusive"
            + ("" if target is None else _judge(caught / total >= target))
        )
    if statuses := Counter(run["status"] for run in runs if not run["planted"]):
        red, total = statuses[1], statuses.total()
        most = binomtest(red, total, alternative="less").proportion_ci().high
        print(
            f"  identical: {red} of {total} red, so at most {most:.1%} at 95% confidence; "
            f"{statuses[3]} inconclusive"
            + (_judge(red / total <= _MOST_RED) if has_targets else "")
        )
    blamed = sum(
        verdict == "regression" and name not in run["planted"]
        for run in runs
        for name, verdict in run["verdicts"].items()
    )
    print(f"  untouched benchmarks called regressions, in all {len(runs)} runs: {blamed}")


def _print_times(tools: dict[str, list[dict[str, Any]]]) -> None:
    seconds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for tool, runs in tools.items():
        for run in runs:
            sizes = " and ".join(f"{size - 1:.0%}" for size in sorted(set(run["planted"].values())))
            seconds[sizes or "identical"][tool].append(run["seconds"])
    print()
    for scenario, times in seconds.items():
        means = {tool: fmean(each) for tool, each in times.items()}
        figures = ", ".join(f"{tool} {mean:.1f} s" for tool, mean in means.items())
        verdict = _judge(means["gate"] <= means["asv"]) if "asv" in means else ""
        print(f"  mean time, {scenario}: {figures}{verdict}")


def _judge(is_met: bool) -> str:
    return " (target met)" if is_met else " (target MISSED)"
