"""What `tune` returns, and how it explains itself."""

import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

import optidyno
from optidyno.core import plots
from optidyno.core.errors import InvalidInput
from optidyno.core.result import History
from optidyno.nemo import macros, plot
from optidyno.nemo.formats import t4
from optidyno.nemo.history import OK, Trial
from optidyno.nemo.preferences import Prefer
from optidyno.nemo.spaces.parameters import is_number, label_of
from optidyno.nemo.types import Config


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(optidyno.Result):
    """What `tune` returns: the chosen configuration, and every trial.

    `value` is the first-ranked metric, and `evaluations` counts distinct configurations.
    """

    solution: Config
    """The chosen configuration."""
    metrics: dict[str, float]
    """What was measured of it, by name."""
    prefer: tuple[Prefer, ...]
    """The ranking that chose it."""
    thresholds: dict[str, float]
    """The worst value allowed, for each ranked metric but the last."""
    reference: Trial
    """The best on the first metric alone. The answer's sacrifices and gains are against it."""
    start: Trial | None
    """The first of `x0`."""
    trials: tuple[Trial, ...]
    """One for each configuration that was measured, in order."""
    units: Mapping[str, str] = field(default_factory=dict)
    """Of the metrics whose unit is known, such as `{"time": "ms"}`."""

    def __post_init__(self) -> None:
        # A table's metric is named in the letter case that it was ranked in.
        ranked = {each.metric.casefold(): each.metric for each in self.prefer}
        vars(self)["units"] = {
            name if name in self.metrics else ranked.get(name.casefold(), name): unit
            for name, unit in vars(self).get("units", {}).items()  # an old pickle has none
        }
        if self.history is None:  # as in an old pickle, which has only the last of the times
            seconds = [*[math.nan] * (len(self.trials) - 1), self.seconds]
            vars(self)["history"] = best_so_far(self.trials, self.prefer[0], seconds)

    def _summary(self) -> dict[str, object]:
        metrics = ", ".join(f"{n.metric}={self.metrics[n.metric]:.6g}" for n in self.prefer)
        return super()._summary() | {"solution": described(self.solution), "metrics": metrics}

    @property
    def measurements(self) -> int:
        """Repeats included."""
        return sum(each.measurements for each in self.trials)

    @cached_property
    def front(self) -> tuple[Trial, ...]:
        """The trials that no other matches or beats on every ranked metric."""
        good = [each for each in self.trials if each.status == OK]
        signs = [-1 if each.maximise else 1 for each in self.prefer]
        costs = np.array([[n.metrics[each.metric] for each in self.prefer] for n in good]) * signs
        rows, front = np.lexsort(costs.T[::-1]), []
        while len(rows):
            front.append(good[rows[0]])
            rows = rows[(costs[rows] < costs[rows[0]]).any(axis=1)]
        return tuple(front)

    def explain(self) -> str:
        """The answer, with what it gave up and gained."""
        return "\n".join(self._explanation())

    def _explanation(self) -> Iterator[str]:
        yield f"chosen: {described(self.solution)}"
        for name in (each.metric for each in self.prefer):
            limit = (
                f" (threshold {figure(self.thresholds[name])})" if name in self.thresholds else ""
            )
            yield f"  {name}: {figure(self.metrics[name])}{limit}"
        first = self.prefer[0].metric
        if all(self.metrics[n.metric] == self.reference.metrics[n.metric] for n in self.prefer):
            yield f"It has the best {first} found, and gave up nothing."
        else:
            yield f"Against the best {first} ({described(self.reference.config)}):"
            yield from self._changes(self.reference)
        if self.start and self.start.status == OK:
            yield "Against the start:"
            yield from self._changes(self.start)

    def _changes(self, other: Trial) -> Iterator[str]:
        for each in self.prefer:
            before, after = other.metrics[each.metric], self.metrics[each.metric]
            if after == before:
                yield f"  the same {each.metric}"
                continue
            verb = "gained" if (after > before) == each.maximise else "gave up"
            size = f"{abs(after / before - 1):.1%}" if before else f"{abs(after):.4g}"
            yield f"  {verb} {size} in {each.metric}: {figure(before)} to {figure(after)}"

    def to_json(self, *, solution_only: bool = False) -> str:
        """The answer and every trial, in the format "optidyno-tuning", or the solution alone."""
        if solution_only:
            return json.dumps(_labels(self.solution), indent=1)

        def record(trial: Trial) -> dict[str, Any]:
            return vars(trial) | {"config": _labels(trial.config)}

        plain = ("value", "metrics", "evaluations", "measurements", "seconds", "compile_seconds")
        return json.dumps(
            {"format": "optidyno-tuning", "version": 1, "solution": _labels(self.solution)}
            | {name: getattr(self, name) for name in (*plain, "stop", "backend", "seed", "notes")}
            | {
                "units": self.units,
                "prefer": [asdict(each) for each in self.prefer],
                "thresholds": {k: v if is_number(v) else None for k, v in self.thresholds.items()},
                "reference": record(self.reference),
                "start": self.start and record(self.start),
                "front": [record(each) for each in self.front],
                "trials": [record(each) for each in self.trials],
            },
            indent=1,
        )

    def to_t4(self, units: Mapping[str, str] | None = None) -> str:
        """Every trial, in the T4 results format.

        Args:
            units: Those that the result does not know, such as `{"time": "ms"}`.
        """
        measured = {name for each in self.trials for name in each.metrics}
        if not isinstance(units, Mapping | None) or not measured.issuperset(units or ()):
            names = ", ".join(sorted(measured))
            raise InvalidInput(f"units must be a dict for some of {names}, not {units!r:.80}")
        known = t4.joined_units(self.units, units or {})
        return t4.written(self.trials, [each.metric for each in self.prefer], known)

    def to_header(self, *, prefix: str = "", quote: Collection[str] = ()) -> str:
        """The solution as a C header, with a macro for each parameter.

        Args:
            prefix: Goes before each macro's name.
            quote: The parameters to define as strings. Otherwise `float4` is a type's name.
        """
        defined = macros.definitions(self.solution, prefix, quote)
        lines = (f"#define {name} {text}".rstrip() for name, text in defined.items())
        return "\n".join(["/* The configuration that optidyno chose. */", *lines, ""])

    def to_flags(self, *, prefix: str = "", quote: Collection[str] = ()) -> list[str]:
        """The macros of `to_header` as a compiler's arguments, such as `["-Dtile=16"]`."""
        defined = macros.definitions(self.solution, prefix, quote)
        return [macros.flag(name, text) for name, text in defined.items()]

    def plot(self, path: str | PathLike[str] | None = None) -> Any:
        """The points, the Pareto front, the thresholds and the choice, as a Matplotlib figure."""
        shown = plot.TradeOff(self.prefer, self.trials, self.front, self.thresholds, self.solution)
        return plots.drawn(shown.draw, path)


def _labels(config: Config) -> Config:
    return {name: label_of(value) for name, value in config.items()}


def figure(value: float) -> str:
    """To four digits, or all of a whole number's, since a size may differ only in its last."""
    return f"{value:.0f}" if value % 1 == 0 and 1 <= abs(value) < 1e12 else f"{value:.4g}"


def described(config: Config) -> str:
    """On one line, for messages."""
    shown = {k: f"{v:.6g}" if isinstance(v, float) else v for k, v in _labels(config).items()}
    return ", ".join(f"{name}={value}" for name, value in shown.items())


def best_so_far(trials: Sequence[Trial], first: Prefer, seconds: Sequence[float]) -> History:
    """The best of the first-ranked metric after each trial, by the trials' final medians."""
    sign, counts = -1 if first.maximise else 1, np.arange(1, len(trials) + 1)
    costs = [sign * n.metrics[first.metric] if n.status == OK else math.inf for n in trials]
    best = sign * np.minimum.accumulate(costs)
    return History(counts, best, np.ones_like(counts), np.array(seconds[: len(trials)]))
