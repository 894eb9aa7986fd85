"""A problem for a tuner, and the counted objective that holds the tuner to its budget."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from optidyno import nemo
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import OVERRAN, BadAnswer, Stop
from optidyno.harness.compare.workload import Run

Key = tuple[Any, ...]
Costs = tuple[float, ...]

_MOST_ASKS_EACH = 10


@dataclass(frozen=True)
class Tuning:
    """A problem for a tuner."""

    space: dict[str, Any]
    prefer: Sequence[nemo.Prefer]
    budget: int
    costs: Callable[[Key], Costs | None]
    """Of a configuration's values, in the order of `prefer`. None is a failure."""
    table: Mapping[Key, Costs | None] | None = None
    """Every configuration that exists, where they are recorded."""

    def answer(self, costs: Sequence[Costs]) -> Costs:
        """The best on the last metric, among those within each earlier one's leeway."""
        for level, each in enumerate(self.prefer):
            best = min(row[level] for row in costs)
            limit = best + each.leeway * (abs(best) if each.kind == "relative" else 1)
            costs = [row for row in costs if row[level] <= limit]
        return min(costs, key=lambda row: row[::-1])


def costs_of(table: nemo.Table, prefer: Sequence[nemo.Prefer]) -> dict[Key, Costs | None]:
    """Every configuration's."""
    return {
        tuple(n.config.values()): tuple(n.metrics[each.metric] for each in prefer)
        if n.status == "ok"
        else None
        for n in nemo.tune(table, prefer=prefer, backend="exhaustive").trials
    }


def tune(
    tuning: Tuning, contender: Contender, seed: int, budget: int, **more: Any
) -> tuple[list[Costs | None], Run]:
    """What it measured, in order. Repeats are free, as are configurations that do not exist."""
    tried: dict[Key, Costs | None] = {}
    notes, asks = set(), iter(range(_MOST_ASKS_EACH * budget))

    def allowed(config: Mapping[str, Any]) -> bool:
        key = tuple(config[name] for name in tuning.space)
        if tuning.table is not None:
            return key in tuning.table
        kinds = zip(key, tuning.space.values(), strict=True)
        return all(
            n in kind if isinstance(kind, list) else kind[0] <= n <= kind[1] for n, kind in kinds
        )

    def func(config: Mapping[str, Any]) -> dict[str, float] | None:
        if not (isinstance(config, Mapping) and tuning.space.keys() <= config.keys()):
            raise BadAnswer(f"the objective takes a dict with {', '.join(tuning.space)}")
        key = tuple(config[name] for name in tuning.space)
        if next(asks, None) is None:
            notes.add(f"it asked {_MOST_ASKS_EACH} times for each evaluation, and was stopped")
            raise Stop
        if key not in tried and allowed(config):
            if len(tried) == budget:
                notes.update([OVERRAN] * (not contender.restarts))
                raise Stop
            tried[key] = tuning.costs(key)
        costs = tried.get(key)
        return dict(zip((n.metric for n in tuning.prefer), costs, strict=True)) if costs else None

    offered = {
        "func": func,
        "space": dict(tuning.space),
        "prefer": list(tuning.prefer),
        "allowed": allowed,
    }
    if contender.task == "nemo.replay":
        offered["table"] = tuning.table
    with suppress(Stop):
        contender(**offered, **more, max_evals=budget, seed=seed)
    if not tried:
        raise BadAnswer("it measured no configuration of the space")
    return list(tried.values()), {"evaluations": len(tried), "notes": sorted(notes)}
