"""Chooses the cases to compare, from those that BASE's and HEAD's suites hold."""

import random
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.harness.builds.project import Project
from optidyno.harness.gate import suites
from optidyno.harness.gate.cases import Case
from optidyno.harness.gate.report import Row, Verdict
from optidyno.harness.gate.sampling.restarts import Restart, Revision
from optidyno.harness.gate.statistics.rules import Quantity, Rule
from optidyno.harness.gate.worker.prepared import SETTINGS

_RISE = " (the call's rise)"
_RISE_FLOOR_BYTES = 2**20  # the kernel counts pages in batches, and allocators take them so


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
    suffix: str = "",
) -> tuple[list[SelectedCase], list[Row]]:
    """The cases to measure, and the rows of those that cannot be. `original` has BASE's suite.

    `suffix` ends every name.
    """
    with closing(Restart(random.Random(0))) as restart:
        for revision in (head, original):
            restart.server(revision)
        (cases, failures), (originals, _) = map(restart.discover, (head, original))
    project = head.builder.project
    has_changed = suites.contents(project, original.suite) != suites.contents(project, head.suite)
    cases, originals = (
        {name: _with(case, variables=suffix) for name, case in each.items()}
        for each in (cases, originals)
    )
    chosen = {name: case for name, case in cases.items() if selects(case.keywords)}
    if project.pytest:  # its start is slow, so one server collects all the files
        files = "\n".join(dict.fromkeys(case.module for case in chosen.values()))
        chosen = {name: _with(case, module=files) for name, case in chosen.items()}
    gone = [
        case for name, case in originals.items() if name not in cases and selects(case.keywords)
    ]
    moved = {_identity(case): case for case in gone}
    selected, rows = [], []
    for name, case in chosen.items():
        earlier = originals.get(name) or moved.get(_identity(case))
        before = (original, earlier) if has_changed and earlier else None
        try:
            if unknown := case.benchmark["settings"].keys() - SETTINGS:
                raise InvalidInput(
                    f"its marker takes unit, {', '.join(SETTINGS)}; not {min(unknown)}"
                )
            rule = case.rule(configured, threshold)
        except InvalidInput as error:
            rows.append(Row(case.name, Verdict.BROKEN, str(error)))
            continue
        selected.append(SelectedCase(case, rule, has_changed and name not in originals, before))
        if case.benchmark.get("is_peak_memory"):
            selected.append(_rise_in(selected[-1]))

    unselected: list[Row] = []
    for place, traceback in failures.items():
        lost = [case for case in gone if case.is_within(place)]
        gone = [case for case in gone if not case.is_within(place)]
        cause = traceback.strip().splitlines()[-1]
        name = _name_of(place, head)
        row = Row(name + suffix, Verdict.BROKEN, _why_not(cause, project), traceback)
        rows += [replace(row, name=case.name) for case in lost]
        if cause.startswith("Skipped: "):
            row = Row(row.name, Verdict.SKIPPED, f"it was skipped ({cause.partition(' ')[2]})")
        if not lost:
            is_wanted = selects(row.name) and suites.may_hold_benchmarks(project, head.suite, place)
            (rows if is_wanted else unselected).append(row)
    if not selected and not rows:  # what was asked for may be in there
        rows = unselected
    rows += [Row(case.name, Verdict.REMOVED, "HEAD's suite does not have it") for case in gone]

    if not selected and all(row.verdict is Verdict.REMOVED for row in rows):
        some = ", ".join(list(cases)[:3])
        raise InvalidInput(
            f"no benchmark matches -k; it looks for parts of names such as {some}"
            if cases
            else suites.why_empty(project, head.suite)
        )
    return selected, rows


def worst_of_each(rows: list[Row]) -> list[Row]:
    """One row for each `peakmem_` case, from those of its peak and of its call's rise."""
    by_name = {row.name: row for row in rows}
    order = [Verdict.BROKEN, Verdict.REGRESSION, Verdict.INCONCLUSIVE, *Verdict]
    for name in [name for name in by_name if name.endswith(_RISE)]:
        rise, peak = by_name.pop(name), by_name[name.removesuffix(_RISE)]
        if order.index(rise.verdict) < min(order.index(peak.verdict), order.index(Verdict.NEW)):
            note = "; ".join(filter(None, ["this is what the call itself adds", rise.note]))
            by_name[peak.name] = replace(rise, name=peak.name, note=note)
    return list(by_name.values())


def _rise_in(peak: SelectedCase) -> SelectedCase:
    def rise(case: Case) -> Case:
        place, suffix = case.benchmark["place"], case.benchmark["variables"]
        return _with(case, place=[*place, "rise"], variables=suffix + _RISE)

    rule = replace(peak.rule, floor=max(peak.rule.floor, _RISE_FLOOR_BYTES))
    original = peak.original and (peak.original[0], rise(peak.original[1]))
    return replace(peak, case=rise(peak.case), rule=rule, original=original)


def _with(case: Case, **details: Any) -> Case:
    return replace(case, benchmark=case.benchmark | details)


def _identity(case: Case) -> tuple[Any, ...]:
    """What a benchmark keeps when it moves to another file."""
    return case.benchmark["version"], case.parameters, case.benchmark["name"].partition("::")[2]


def _name_of(place: str, head: Revision) -> str:
    """Of a file, module or benchmark that did not load."""
    if pytest := head.builder.project.pytest:
        return str(pytest) if place == head.suite.name else place
    return place.partition(".")[2] or place


def _why_not(cause: str, project: Project) -> str:
    other = "name another --python" if project.pytest else "pass --asv-env"
    remedy = f"; install that, or {other}" if "No module named" in cause else ""
    return f"on HEAD it does not load ({cause}){remedy}"
