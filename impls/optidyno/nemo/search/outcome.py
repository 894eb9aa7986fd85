"""Turns a session into its `Result`."""

from collections import Counter
from collections.abc import Iterator

from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.result import Stop
from optidyno.nemo.history import OK, Trial, combined
from optidyno.nemo.result import Result, best_so_far, described
from optidyno.nemo.search.session import Session


def trial_of(session: Session, row: int) -> Trial:
    """A row of the history, in the user's terms."""
    measurements = session.history.measurements[row]
    overall = combined(measurements)
    return Trial(
        config=session.plan.space.config(session.history.point(row)),
        metrics=dict(overall.metrics),
        status=overall.status,
        detail=overall.detail,
        measurements=len(measurements),
    )


def result_of(session: Session, stop: Stop) -> Result:
    """Raises an error with the first cause if no configuration has worked."""
    history, plan, loop = session.history, session.plan, session.loop
    trials = tuple(trial_of(session, row) for row in range(len(history)))
    if stop is Stop.BROKEN and not history.successes:
        raise ObjectiveError(
            " ".join(["no configuration had worked when the run stopped.", *loop.notes])
        )
    if not trials:
        raise InvalidInput(
            "no configuration that meets the restrictions could be found. If there is one, give it "
            "as x0; write an equality of reals as an expression, such as 'a + b == 1'"
        )
    if not history.successes:
        raise ObjectiveError(
            f"none of the {len(trials):,} configurations tried worked. The first, "
            f"{described(trials[0].config)}, ended as {trials[0].status}: {trials[0].detail}"
        )
    verdict, ranking = history.verdict(), plan.ranking
    chosen = trials[verdict.leaders[-1]]
    loop.tally.value = chosen.metrics[ranking.metrics[0]]
    limits = zip(ranking.metrics, ranking.signs.tolist(), verdict.thresholds, strict=False)
    start = history.rows.get(plan.starts[0]) if plan.starts else None
    outcome = loop.outcome(stop)
    outcome["notes"] = (*_notes(session, trials, verdict.leaders[-1]), *outcome["notes"])
    outcome["history"] = best_so_far(trials, ranking.preferences[0], session.seconds)
    return Result(
        **outcome,
        solution=chosen.config,
        backend=plan.backend.name,
        metrics=chosen.metrics,
        prefer=ranking.preferences,
        thresholds={name: sign * limit for name, sign, limit in limits},
        reference=trials[verdict.leaders[0]],
        start=None if start is None else trials[start],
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
    if session.ended == Stop.STALLED:
        yield "The restrictions leave so few configurations that no new one could be found."
