"""One run of the gate, from two revisions to a report."""

import random
import re
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from optidyno.core.errors import InvalidInput, OptidynoError
from optidyno.harness import commits
from optidyno.harness.builds.builder import WORKING_TREE, Builder
from optidyno.harness.builds.interpreter import find_python
from optidyno.harness.builds.project import Variables, find_project
from optidyno.harness.gate import keywords, suites
from optidyno.harness.gate.bisection import Bisection
from optidyno.harness.gate.comparison import Comparer
from optidyno.harness.gate.report import Report, Row, Verdict
from optidyno.harness.gate.sampling.counts import find_counter
from optidyno.harness.gate.sampling.restarts import Revision
from optidyno.harness.gate.selection import select_cases, worst_of_each


@dataclass(frozen=True)
class Options:
    """The arguments of `optidyno gate`."""

    base: str
    head: str | None
    keywords: str
    threshold: float
    max_seconds: float | None
    bisect: bool
    config: Path | None
    suite: Path | None
    asv_environment: str | None
    seed: int | None
    pytest: Path | None = None
    python: Path | None = None
    count: bool = False


def gate(options: Options, show: Callable[[str], None]) -> Report:
    """Compares, telling `show` its progress. Whatever stops it becomes the report's `problem`."""
    seed = random.randrange(2**31) if options.seed is None else options.seed
    report = Report(options.base, options.head or WORKING_TREE, seed=seed)
    began = time.monotonic()
    try:
        with tempfile.TemporaryDirectory(prefix="gate-", ignore_cleanup_errors=True) as scratch:
            _compare(report, options, Path(scratch).resolve(), show)
    except (OptidynoError, OSError) as error:
        report.problem = str(error) or repr(error)
    except Exception as error:  # Python would exit with 1, which here means a regression
        report.problem = f"the gate itself failed: {error!r}"
    report.rows.sort(key=lambda row: (list(Verdict).index(row.verdict), row.name))
    report.seconds = time.monotonic() - began
    return report


def _compare(report: Report, options: Options, scratch: Path, show: Callable[[str], None]) -> None:
    keywords.matcher(options.keywords)
    if options.suite and not options.suite.is_dir():
        raise InvalidInput(f"there is no folder {options.suite}")
    project = find_project(options.config, options.pytest)
    if project.pytest and options.suite:
        project = find_project(None, options.suite)
    if options.asv_environment is not None and (project.pytest or options.python):
        raise InvalidInput(
            "--asv-env and -E are for an asv suite, and choose the Python themselves"
        )
    project.thresholds()
    _resolve_revisions(report, options, project.repository)
    if project.pytest == Path() and not suites.paths(project, project.repository):
        raise InvalidInput(suites.why_empty(project, project.repository))
    builder = Builder(project, scratch, options.asv_environment)
    if options.asv_environment is None:
        needs_pytest = project.pytest is not None
        builder.python = find_python(options.python, project.home, needs_pytest=needs_pytest)

    combinations = project.variables()
    share = options.max_seconds and options.max_seconds / len(combinations)
    for variables in combinations:
        suffix = _suffix(variables, combinations)
        show(f"building {report.base} and {report.head}{suffix}")
        each = replace(builder, variables=variables)
        report.rows += _compare_builds(
            report, replace(options, max_seconds=share), each, suffix, show
        )
    if all(row.verdict in (Verdict.SKIPPED, Verdict.REMOVED) for row in report.rows):
        raise InvalidInput("every benchmark was skipped; select others, or supply what these need")


def _compare_builds(
    report: Report, options: Options, builder: Builder, suffix: str, show: Callable[[str], None]
) -> list[Row]:
    project = builder.project
    revisions = str(report.base_commit), report.head_commit or WORKING_TREE
    counter = find_counter(builder.scratch) if options.count else None
    base_build, head_build = builder.build(*revisions)
    committed = None if options.suite else suites.within(project, head_build.source)
    suite = committed or suites.from_checkout(project, options.suite, builder.scratch)
    base, head = Revision(base_build, suite, builder), Revision(head_build, suite, builder)
    original = Revision(
        base_build, (committed and suites.within(project, base_build.source)) or suite, builder
    )

    selects, configured = keywords.matcher(options.keywords), project.thresholds()
    selected, rows = select_cases(original, head, selects, configured, options.threshold, suffix)
    comparer = Comparer(base, report.seed, options.max_seconds, show, counter)
    rows += comparer.compare(selected, head, explains=True)
    if options.bisect:
        bisection = Bisection(comparer, *revisions)
        by_name = {each.case.name: each for each in selected}
        for index, row in enumerate(rows):
            if row.verdict is Verdict.REGRESSION:
                rows[index] = replace(row, culprit=bisection.find(by_name[row.name]))
    return worst_of_each(rows)


def _resolve_revisions(report: Report, options: Options, repository: Path) -> None:
    """As in `git diff`, A..B compares A with B, and A...B starts from where B left A."""
    base, dots, head = options.base, "", options.head
    if is_range := re.fullmatch(r"(.*?)(\.\.\.?)(.*)", options.base):
        if options.head is not None:
            raise InvalidInput(f"{options.base!r} names both revisions; give no other after it")
        base, dots, head = (part or "HEAD" for part in is_range.groups())
        report.base, report.head = base, head
    report.base_commit = commits.resolve_one(repository, base)
    if head is not None:
        report.head_commit = commits.resolve_one(repository, head)
    if dots == "...":
        try:
            ends = report.base_commit, str(report.head_commit)
            report.base_commit = commits.git(repository, "merge-base", *ends)
        except InvalidInput:
            raise InvalidInput(
                f"{base} and {head} share no commit here; a shallow clone needs "
                "`git fetch --unshallow`"
            ) from None
        report.base = f"the merge base with {base}"


def _suffix(variables: Variables, among: list[Variables]) -> str:
    """Names the variables that tell this combination from the others."""
    names = dict.fromkeys(name for each in among for name in each.running)
    differing = [name for name in names if len({each.running.get(name) for each in among}) > 1]
    values = variables.running
    words = [f"{name}={values[name]}" if name in values else f"no {name}" for name in differing]
    return f" [{', '.join(words)}]" if words else ""
