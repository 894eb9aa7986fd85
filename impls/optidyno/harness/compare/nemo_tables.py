"""The recorded tables that tuners are compared on, and how an answer is scored."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from optidyno import nemo

SHARE, LEEWAY, POWER_MARGIN = 0.14, 0.2, 0.05

_ZEUS_SPACES = (
    ("cifar100", "adadelta"),
    ("cifar100", "adam"),
    ("imagenet", "adadelta"),
    ("librispeech", "adamw"),
    ("movielens-1m", "adam"),
    ("sentiment140", "adamw"),
    ("squad", "adamw"),
)


@dataclass(frozen=True)
class Source:
    name: str
    metrics: tuple[str, ...]
    """Time, and then power if the table has it."""
    path: Path | None = None
    where: tuple[tuple[str, str], ...] = ()

    @property
    def prefer(self) -> list[Any]:
        return [(self.metrics[0], LEEWAY), *self.metrics[1:]]


MATMUL = Source("H100 matrix product", ("time_ms", "power_w"))


def public_sources(folder: Path) -> Iterator[Source]:
    yield Source("A100 convolution, time only", ("time",), folder / "convolution_a100.json.gz")
    for dataset, optimizer in _ZEUS_SPACES:
        yield Source(
            f"V100 training, {dataset} with {optimizer}",
            ("time_per_epoch", "average_power"),
            folder / "zeus_summary_power_v100.csv",
            (("dataset", dataset), ("optimizer", optimizer)),
        )


Key = tuple[Any, ...]


class Truth(NamedTuple):
    table: nemo.Table
    costs: dict[Key, tuple[float, ...] | None]
    """By each configuration's values. None is a failure."""

    @property
    def budget(self) -> int:
        return round(SHARE * len(self.costs))

    def score(self, tried: Sequence[Key]) -> dict[str, Any]:
        """Every tuner's answer is picked by the same rule, from its first distinct tries."""
        seen = [each for key in [*dict.fromkeys(tried)][: self.budget] if (each := self.costs[key])]
        if not seen:
            return {"hit_rate": 0, "slowdown": None}
        everything = [each for each in self.costs.values() if each]
        chosen, ideal, fastest = answer(seen), answer(everything), min(everything)[0]
        is_hit = chosen[0] <= (1 + LEEWAY) * fastest and all(
            ours <= (1 + POWER_MARGIN) * least
            for ours, least in zip(chosen[1:], ideal[1:], strict=True)
        )
        return {"hit_rate": int(is_hit), "slowdown": chosen[0] / fastest}


def answer(costs: Sequence[tuple[float, ...]]) -> tuple[float, ...]:
    limit = (1 + LEEWAY) * min(costs)[0]
    return min(costs, key=lambda each: each[::-1] if each[0] <= limit else (math.inf,))


@cache
def truth_of(source: Source) -> Truth:
    table = (
        nemo.read(source.path, where=dict(source.where)) if source.path else nemo.problems.matmul()
    )
    costs = {
        tuple(each.config.values()): (
            tuple(each.metrics[name] for name in source.metrics) if each.status == "ok" else None
        )
        for each in nemo.tune(table, prefer=source.prefer, backend="exhaustive").trials
    }
    return Truth(table, costs)
