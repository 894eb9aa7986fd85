"""What a benchmark found, and whether that is good enough."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Row = TypeVar("Row")


@dataclass(frozen=True)
class Target:
    goal: str
    measured: float
    is_met: bool


@dataclass(frozen=True)
class Findings(Generic[Row]):
    name: str
    rows: list[Row]
    targets: list[Target]
