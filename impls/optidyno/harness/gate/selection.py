"""Chooses the cases to compare, from those that BASE's and HEAD's suites hold."""

import random
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from optidyno.core.errors import InvalidInput
from optidyno.harness.gate.cases import Case
from optidyno.harness.gate.report import Row, Verdict
from optidyno.harness.gate.sampling.restarts import Restart, Revision
from optidyno.harness.gate.statistics.rules import Quantity, Rule


@dataclass(frozen=True)
class SelectedCase:
    """A case to compare."""

    case: Case
    rule: Rule
    is_new: bool = False
    original: tuple[Revision, Case] | None = None
    """BASE with its own suite, and the case in it, if the suite has changed."""

    @property
    def always_runs_apart(self) -> bool:
        """A process has one peak of memory, and one first call."""
        return self.rule.quantity is Quantity.MEMORY or self.case.benchmark["times_first_call"]


def select_cases(
    original: Revision,
    head: Revision,
    selects: Callable[[str], bool],
    configured: dict[re.Pattern[str], float],
    threshold: float,
) -> tuple[list[SelectedCase], list[Row]]:
    """The cases to measure, and the rows of those that cannot be. `original` has BASE's suite."""
    with closing(Restart(random.Random(0))) as restart:
        for revision in (head, original):
            restart.server(revision)
        (cases, failures), (originals, _) = map(restart.discover, (head, original))
    has_changed = _contents(original.suite) != _contents(head.suite)
    selected, rows = [], []
    for name, case in cases.items():
        if selects(case.keywords):
            before = (original, originals[name]) if has_changed and name in originals else None
            try:
                rule = case.rule(configured, threshold)
                selected.append(SelectedCase(case, rule, has_changed and not before, before))
            except InvalidInput as error:
                rows.append(Row(name, Verdict.BROKEN, str(error)))

    gone = [
        case for name, case in originals.items() if name not in cases and selects(case.keywords)
    ]
    unselected: list[Row] = []
    for place, traceback in failures.items():
        lost = [case for case in gone if case.is_within(place)]
        gone = [case for case in gone if not case.is_within(place)]
        cause = traceback.strip().splitlines()[-1]
        row = Row(place.partition(".")[2] or place, Verdict.BROKEN, _why_not(cause), traceback)
        rows += [replace(row, name=case.name) for case in lost]
        if not lost:
            (rows if selects(row.name) else unselected).append(row)
    if not selected and not rows:  # what was asked for may be in there
        rows = unselected
    rows += [Row(case.name, Verdict.REMOVED, "HEAD's suite does not have it") for case in gone]

    if not selected and all(row.verdict is Verdict.REMOVED for row in rows):
        some = ", ".join(list(cases)[:3])
        raise InvalidInput(
            f"no benchmark matches -k; it looks for parts of names such as {some}"
            if cases
            else f"{head.suite.name} holds no benchmarks; check benchmark_dir in asv.conf.json"
        )
    return selected, rows


def _why_not(cause: str) -> str:
    remedy = "; install that, or pass --asv-env" if "No module named" in cause else ""
    return f"on HEAD it does not load ({cause}){remedy}"


def _contents(suite: Path) -> dict[Path, bytes]:
    return {path.relative_to(suite): path.read_bytes() for path in suite.rglob("*.py")}
