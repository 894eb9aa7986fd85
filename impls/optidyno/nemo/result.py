"""What `tune` returns, and how it explains itself."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

import optidyno
from optidyno.core import checks
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.result import Stop
from optidyno.nemo.history import OK, Trial, combined
from optidyno.nemo.preferences import Prefer
from optidyno.nemo.search.session import Session
from optidyno.nemo.spaces.parameters import is_number, label_of
from optidyno.nemo.types import Config


@dataclass(frozen=True, kw_only=True, eq=False)
class Result(optidyno.Result):
    """`value` is the first-ranked metric, and `evaluations` counts distinct configurations."""

    solution: Config
    metrics: dict[str, float]
    prefer: tuple[Prefer, ...]
    thresholds: dict[str, float]
    """The worst value allowed, for each ranked metric but the last."""
    reference: Trial
    """The best on the first metric alone. The answer's sacrifices and gains are against it."""
    start: Trial | None
    trials: tuple[Trial, ...]

    def __repr__(self) -> str:
        return f"<Result {self.solution} with {self.metrics}>"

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
            limit = f" (threshold {self.thresholds[name]:.4g})" if name in self.thresholds else ""
            yield f"  {name}: {self.metrics[name]:.4g}{limit}"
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
            yield f"  {verb} {size} in {each.metric}: {before:.4g} to {after:.4g}"

    def to_json(self) -> str:
        def record(trial: Trial) -> dict[str, Any]:
            return vars(trial) | {"config": _labels(trial.config)}

        plain = ("value", "metrics", "evaluations", "measurements", "seconds", "compile_seconds")
        return json.dumps(
            {"format": "optidyno-tuning", "version": 1, "solution": _labels(self.solution)}
            | {name: getattr(self, name) for name in (*plain, "stop", "backend", "seed", "notes")}
            | {
                "prefer": [asdict(each) for each in self.prefer],
                "thresholds": {k: v if is_number(v) else None for k, v in self.thresholds.items()},
                "reference": record(self.reference),
                "start": self.start and record(self.start),
                "front": [record(each) for each in self.front],
                "trials": [record(each) for each in self.trials],
            },
            indent=1,
        )

    def plot(self, path: str | PathLike[str] | None = None) -> Any:
        """The points, the Pareto front, the thresholds and the choice, as a Matplotlib figure."""
        from optidyno.nemo import plot

        return plot.draw(self, None if path is None else checks.path("path", path))


def _labels(config: Config) -> Config:
    return {name: label_of(value) for name, value in config.items()}


def described(config: Config) -> str:
    shown = {k: f"{v:.6g}" if isinstance(v, float) else v for k, v in _labels(config).items()}
    return ", ".join(f"{name}={value}" for name, value in shown.items())


def trial_of(session: Session, row: int) -> Trial:
    measurements = session.history.measurements[row]
    overall = combined(measurements)
    return Trial(
        config=session.plan.space.config(session.history.point(row)),
        metrics=dict(overall.metrics),
        status=overall.status,
        detail=overall.detail,
        measurements=len(measurements),
    )


def result_of(session: Session, seconds: float, compile_seconds: float) -> Result:
    history, plan = session.history, session.plan
    trials = tuple(trial_of(session, row) for row in range(len(history)))
    if not trials:
        raise InvalidInput("no configuration that meets the restrictions could be found")
    if not history.successes:
        raise ObjectiveError(
            f"none of the {len(trials):,} configurations tried worked. The first, "
            f"{described(trials[0].config)}, ended as {trials[0].status}: {trials[0].detail}"
        )
    verdict, ranking = history.verdict(), plan.ranking
    chosen = trials[verdict.leaders[-1]]
    limits = zip(ranking.metrics, ranking.signs.tolist(), verdict.thresholds, strict=False)
    return Result(
        solution=chosen.config,
        value=chosen.metrics[ranking.metrics[0]],
        evaluations=len(trials),
        seconds=seconds,
        stop=session.stop or Stop.INTERRUPTED,
        backend=plan.backend.name,
        seed=session.seed,
        compile_seconds=compile_seconds,
        notes=(*_notes(session, trials, verdict.leaders[-1]), *session.notes),
        metrics=chosen.metrics,
        prefer=ranking.preferences,
        thresholds={name: sign * limit for name, sign, limit in limits},
        reference=trials[verdict.leaders[0]],
        start=trials[history.rows[plan.start]] if plan.start in history.rows else None,
        trials=trials,
    )


def _notes(session: Session, trials: tuple[Trial, ...], chosen: int) -> Iterator[str]:
    if session.resumed and session.log:
        yield f"{session.resumed:,} of the evaluations were taken from {session.log.path}."
    if bad := [each for each in trials if each.status != OK]:
        counts = ", ".join(
            f"{n:,} {status}" for status, n in Counter(n.status for n in bad).items()
        )
        yield f"Left out: {counts}. The first, {described(bad[0].config)}: {bad[0].detail:.300}"
    if any(each.status != OK for each in session.history.measurements[chosen]):
        yield f"The chosen configuration did not always work: {trials[chosen].detail:.300}"
    if session.stop == Stop.STALLED:
        yield "The restrictions leave so few configurations that no new one could be found."
