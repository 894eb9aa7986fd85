"""What a bench is asked for, what it found, and whether that is good enough."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar


class Request(NamedTuple):
    is_quick: bool = False
    device: str | None = None
    data: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One contender on one workload. Each system adds its figures, which are None if absent."""

    contender: str
    is_peer: bool = False
    skipped: str | None = None


Row = TypeVar("Row", bound=Entry, covariant=True)


@dataclass(frozen=True)
class Target:
    goal: str
    measured: float
    is_met: bool


@dataclass(frozen=True)
class Findings(Generic[Row]):
    name: str
    rows: Sequence[Row]
    targets: list[Target]
    sizes: dict[str, Any] = field(default_factory=dict)

    def to_record(self) -> dict[str, Any]:
        record = asdict(self)
        return {"name": self.name, **record.pop("sizes"), **record}


class Step(NamedTuple):
    device: str
    run: Callable[[], Sequence[Findings[Entry]]]
