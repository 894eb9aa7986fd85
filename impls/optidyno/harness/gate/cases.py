"""Splits a benchmark into cases, each of which is one row of the report."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from optidyno.harness.gate.statistics.rules import Quantity, Rule


@dataclass(frozen=True)
class Case:
    """One benchmark at one combination of its parameters."""

    benchmark: dict[str, Any]
    """As the worker's `discovery` describes it."""
    parameters: tuple[str, ...]
    indexes: list[int]
    """One combination of parameters, or one for each seed."""

    @property
    def name(self) -> str:
        """As asv writes it."""
        suffix = f"({', '.join(self.parameters)})" if self.parameters else ""
        return f"{self.benchmark['name']}{suffix}{self.benchmark.get('variables', '')}"

    @property
    def module(self) -> str:
        """What a server imports for it. Cases that have the same one share a server."""
        return str(self.benchmark["module"])

    @property
    def keywords(self) -> str:
        """What `-k` searches: asv's spelling, and pytest's."""
        identifier = "-".join(each.strip("'\"") for each in self.parameters)
        return f"{self.name} {self.benchmark['name']}[{identifier}]"

    def is_within(self, place: str) -> bool:
        """`place` is the dotted name of a package, module or function, or for pytest a path."""
        dotted = ".".join(filter(None, self.benchmark["place"][:3]))
        return f"{dotted}.".startswith((f"{place}.", f"{place}/"))

    def rule(self, configured: dict[re.Pattern[str], float], default: float) -> Rule:
        matching = [each for pattern, each in configured.items() if pattern.match(self.name)]
        threshold = max(matching, default=default)
        return Rule.of(self.benchmark["unit"], self.benchmark["settings"], threshold)


def cases_of(benchmark: dict[str, Any]) -> Iterator[Case]:
    """One for each combination of parameters. An accuracy keeps all its seeds in one case."""
    is_accuracy = Rule.of(benchmark["unit"], {}, 0).quantity is Quantity.ACCURACY
    is_seed = [is_accuracy and name.lower() == "seed" for name in benchmark["param_names"]]
    groups = defaultdict(list)
    for index, label in enumerate(benchmark["labels"]):
        kept = tuple(value for value, drop in zip(label, is_seed, strict=True) if not drop)
        groups[kept].append(index)
    return (Case(benchmark, parameters, indexes) for parameters, indexes in groups.items())
