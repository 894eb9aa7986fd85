"""One run of the gate, from two revisions to a report."""

import os
import random
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from optidyno.core.errors import InvalidInput, OptidynoError
from optidyno.harness import commits
from optidyno.harness.builds.builder import WORKING_TREE, Builder
from optidyno.harness.builds.project import Project, find_project
from optidyno.harness.gate import keywords
from optidyno.harness.gate.bisection import Bisection
from optidyno.harness.gate.comparison import Comparer
from optidyno.harness.gate.report import Report, Verdict
from optidyno.harness.gate.sampling.restarts import Revision
from optidyno.harness.gate.selection import select_cases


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
    if os.name != "posix":
        raise InvalidInput("the gate needs fork(); on Windows, run it under WSL")
    selects = keywords.matcher(options.keywords)
    project = find_project(options.config)
    configured = project.thresholds()
    if options.suite and not options.suite.is_dir():
        raise InvalidInput(f"there is no folder {options.suite}")
    report.base_commit = commits.resolve_one(project.repository, options.base)
    if options.head is not None:
        report.head_commit = commits.resolve_one(project.repository, options.head)
    revisions = report.base_commit, report.head_commit or WORKING_TREE

    show(f"building {report.base} and {report.head}")
    builder = Builder(project, scratch, options.asv_environment)
    base_build, head_build = builder.build(*revisions)
    committed = None if options.suite else project.suite_within(head_build.source)
    suite = committed or _copy_suite(project, options.suite, scratch)
    base, head = Revision(base_build, suite, builder), Revision(head_build, suite, builder)
    original = Revision(
        base_build, (committed and project.suite_within(base_build.source)) or suite, builder
    )

    selected, report.rows = select_cases(original, head, selects, configured, options.threshold)
    comparer = Comparer(base, report.seed, options.max_seconds, show)
    report.rows += comparer.compare(selected, head)
    if all(row.verdict in (Verdict.SKIPPED, Verdict.REMOVED) for row in report.rows):
        raise InvalidInput("every benchmark was skipped; select others, or supply what these need")
    if options.bisect:
        bisection = Bisection(comparer, *revisions)
        by_name = {each.case.name: each for each in selected}
        for index, row in enumerate(report.rows):
            if row.verdict is Verdict.REGRESSION:
                report.rows[index] = replace(row, culprit=bisection.find(by_name[row.name]))


def _copy_suite(project: Project, given: Path | None, scratch: Path) -> Path:
    """Importing it where it stands would write bytecode into the user's checkout."""
    suite = given.resolve() if given else project.folder("benchmark_dir")
    if not suite.is_dir():
        raise InvalidInput(f"there is no folder {suite}; check benchmark_dir in asv.conf.json")
    leftovers = shutil.ignore_patterns("__pycache__", ".*")
    return Path(shutil.copytree(suite, scratch / "suite" / suite.name, ignore=leftovers))
