"""The recorded tables in which time alone counts, and a tuner's progress through one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from optidyno import nemo
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.workload import Request
from optidyno.harness.compare.workloads.nemo.tuning import Key, Tuning, costs_of, tune

PUBLIC = {
    ("convolution", "A100"): "convolution_a100.json.gz",
    ("convolution", "A4000"): "convolution_a4000.csv.gz",
    ("convolution", "MI250X"): "convolution_mi250x.csv.gz",
    ("dedispersion", "A100"): "dedispersion_a100.csv.gz",
    ("dedispersion", "MI250X"): "dedispersion_mi250x.csv.gz",
    ("pnpoly", "RTX 3090"): "pnpoly_rtx3090_t4.json.gz",
}
"""The file for each kernel and GPU."""
TRITON = "matmul", "attention"
ZEUS, ZEUS_METRICS = "zeus_summary_power_v100.csv", ("time_per_epoch", "average_power")
ZEUS_SPACES = (
    ("cifar100", "adadelta"),
    ("cifar100", "adam"),
    ("imagenet", "adadelta"),
    ("librispeech", "adamw"),
    ("movielens-1m", "adam"),
    ("sentiment140", "adamw"),
    ("squad", "adamw"),
)
"""The dataset and the optimizer of each that has over 30 configurations."""


class Progress(NamedTuple):
    """One run's."""

    slowdowns: Any
    """After each evaluation, the least time so far over the table's least."""
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Times:
    """A table of times."""

    tuning: Tuning
    times: dict[Key, float | None]
    """None is a failure."""
    configs: frozenset[Key]
    least: float
    most: float

    @staticmethod
    def of(table: nemo.Table, metric: str) -> "Times":
        costs = costs_of(table, prefer := [nemo.Prefer(metric)])
        times = {key: each[0] if each else None for key, each in costs.items()}
        working = list(filter(None, times.values()))
        tuning = Tuning(table.space, prefer, len(costs), costs.get, costs)
        return Times(tuning, times, frozenset(times), min(working), max(working))

    def progress(self, contender: Contender, seed: int, budget: int, **more: Any) -> Progress:
        """Until a configuration has worked, the slowest counts. The budget may exceed the table."""
        spendable = min(budget, len(self.configs))
        tried, run = tune(self.tuning, contender, seed, spendable, configs=self.configs, **more)
        found = [each[0] if each else self.most for each in tried]
        found += [self.most] * (budget - len(found))
        return Progress(np.minimum.accumulate(found) / self.least, run["notes"])


Tables = Callable[[], list[Times]]
"""Reads them, which each worker does once."""


def needs(file: str) -> str:
    """Why a workload is skipped."""
    return f"{file} is needed; name its folder with --data"


def from_files(
    request: Request, read: Callable[..., list[Times]], *files: str
) -> tuple[Tables, dict[str, Any]]:
    """What reads those files of the data folder, and the options of a workload that uses them."""
    paths = {file: request.find(file) for file in files}
    absent = next((needs(file) for file in files if not paths[file]), None)
    return partial(read, *paths.values()), {"uses_data": True, "absent": absent}


@cache
def _read(path: Path) -> Times:
    return Times.of(nemo.read(path), "time")


def public(*paths: Path) -> list[Times]:
    """One for each file."""
    return list(map(_read, paths))


@cache
def zeus(path: Path) -> list[Times]:
    """One for each space."""
    chosen = ({"dataset": dataset, "optimizer": optimizer} for dataset, optimizer in ZEUS_SPACES)
    return [Times.of(nemo.read(path, where=each), ZEUS_METRICS[0]) for each in chosen]


@cache
def triton(kernel: str) -> list[Times]:
    """One for each shape."""
    return [Times.of(each, "time_ms") for each in nemo.problems.triton(kernel).values()]
