"""Finds and reads what a report is made of."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from optidyno.core import files
from optidyno.core.backend import why_missing
from optidyno.core.errors import InvalidInput
from optidyno.harness.compare import store
from optidyno.harness.compare.store import Comparison
from optidyno.harness.history import asv_results, changes, pytest_results
from optidyno.harness.history.readings import History, Run
from optidyno.harness.report import calibration

if TYPE_CHECKING:
    from optidyno.harness.builds.project import Project

RESULTS = (Path("results"), Path(".asv/results"), Path(".benchmarks"))
COMPARISONS = "comparisons"
"""The folder of a project's current bench files, where a new run takes the place of an old one."""
SUFFIXES = (".json", ".json5")
"""In results/ it is the second, since asv takes every .json there for one of its own."""
_MOST_BYTES, _MOST_SCORES = 16 * 2**20, 2000
_REMEDY = (
    "run `optidyno record HEAD` in a project with benchmarks, or run "
    "`optidyno bench --quick --json bench.json` and then `optidyno report bench.json`"
)


@dataclass
class Evidence:
    """All that a report draws on."""

    workloads: list[Comparison] = field(default_factory=list)
    history: History = field(default_factory=History)
    paths: set[Path] = field(default_factory=set)
    """Every file that was read, with links resolved."""
    runs: list[Run] = field(default_factory=list)
    uncommitted: int = 0
    """How many of pytest-benchmark's files were left out, since no commit holds what they ran."""
    project: str = ""
    """The name of the one that the history is of, if that is known."""

    @cached_property
    def changes(self) -> list[changes.Change]:
        return changes.find(self.history)

    def of(self, system: str) -> list[Comparison]:
        return [each for each in self.workloads if each.system == system]


class _Bench(NamedTuple):
    date: str
    workloads: list[Comparison]


def gather(given: Sequence[Path]) -> Evidence:
    """With none given: the results of this checkout, or else the bench files in this folder."""
    evidence, project = Evidence(), _project_here()
    configured = [project.folder("results_dir")] if project else []
    usual = {each.resolve(): each for each in (*configured, *RESULTS) if each.is_dir()}
    for path in given or usual.values():
        _add(evidence, path)
    if not (given or evidence.paths):
        _add(evidence, Path())
    # Results are often kept outside the repository, or in one of their own.
    if evidence.runs:
        home = project.repository if project else Path()
        places = (each if each.is_dir() else each.parent for each in given or usual)
        evidence.history = History.of(evidence.runs, [home, *places])
        is_known = any(each.commit.subject for each in evidence.history.readings)
        if project and is_known and evidence.history.repository == home:
            evidence.project = project.config.project
    if not (any(each.measures for each in evidence.workloads) or evidence.history.readings):
        if evidence.uncommitted:
            raise InvalidInput(
                "pytest-benchmark ran only on uncommitted code; commit, and run it again"
            )
        place = ", ".join(map(str, given)) or "results/ or this folder"
        raise InvalidInput(f"there are no measurements in {place}; {_REMEDY}")
    if sum(len(each.scores) + 1 for each in evidence.workloads) > _MOST_SCORES:
        raise InvalidInput(f"the bench files hold more than the limit of {_MOST_SCORES:,} rows")
    evidence.workloads = list(_told_apart(evidence.workloads))
    return evidence


def _project_here() -> "Project | None":
    """A report needs neither asv nor a project, and so a fault in either only goes unused."""
    if not why_missing("asv", "gate"):
        from optidyno.harness.builds.project import find_project

        with suppress(InvalidInput):
            return find_project(None)
    return None


def _add(evidence: Evidence, path: Path) -> None:
    if not path.exists():
        raise InvalidInput(f"there is no file or folder {path}")
    if (path / asv_results.LISTING).is_file():
        with _reading(evidence, path / asv_results.LISTING) as document:
            listing = asv_results.benchmarks(document)
        for each in asv_results.result_files(path):
            with _reading(evidence, each) as document:
                evidence.runs.append(asv_results.read_run(listing, document))
    if not path.is_dir():
        evidence.workloads += _read(evidence, path).workloads
        return
    for each in (*_known_in(path), *sorted(path.glob(pytest_results.SAVED))):
        _add(evidence, each)
    kept = [_read(evidence, each) for each in _known_in(path / COMPARISONS)]
    evidence.workloads += _current(kept)


def _known_in(folder: Path) -> list[Path]:
    return sorted(n for n in folder.glob("*") if n.suffix in SUFFIXES and _is_readable(n))


def _read(evidence: Evidence, path: Path) -> _Bench:
    """Adds the run, if the file is pytest-benchmark's. No file is read twice."""
    if path.resolve() not in evidence.paths:
        with _reading(evidence, path) as document:
            if pytest_results.KEY not in document:
                return _Bench(str(document.get("date", "")), _workloads(document))
            if run := pytest_results.read_run(document):
                evidence.runs.append(run)
            else:
                evidence.uncommitted += 1
    return _Bench("", [])


def _current(benches: Sequence[_Bench]) -> list[Comparison]:
    dated = [(bench.date, each) for bench in benches for each in bench.workloads]
    by_name = defaultdict(list)
    for date, each in dated:
        by_name[each.name].append((date, each))
    return [
        each
        for date, each in dated
        if not any(when > date and replaces(other, each) for when, other in by_name[each.name])
    ]


def replaces(later: Comparison, earlier: Comparison) -> bool:
    """Whether it is the same workload, run again beside at least the same peers."""
    is_same = (later.system, later.name) == (earlier.system, earlier.name)
    return is_same and _measured(later) >= _measured(earlier)


def _measured(workload: Comparison) -> set[str | None]:
    """The peers that have a figure, and None for any of our own, whose names may change."""
    scores = (each for measure in workload.measures for each in workload.having(measure.key))
    return {each.name if each.is_peer else None for each in scores}


def _is_readable(path: Path) -> bool:
    """A folder may hold any other JSON. A damaged file of a known kind is still reported."""
    try:
        text = files.read_text(path, _MOST_BYTES)
    except (InvalidInput, OSError):
        return False
    is_marked = any(f'"{each}"' in text for each in (store.FORMAT, pytest_results.KEY))
    return is_marked or bool(calibration.START.match(text))


def _workloads(document: dict[str, Any]) -> list[Comparison]:
    if document.get("format") == store.FORMAT:
        return store.read(document)
    if found := calibration.read(document):
        return found
    raise InvalidInput(
        "it is not from `optidyno bench --json` or pytest-benchmark; "
        "for asv's results, name the folder"
    )


@contextmanager
def _reading(evidence: Evidence, path: Path) -> Iterator[dict[str, Any]]:
    try:
        try:
            document = json.loads(files.read_text(path, _MOST_BYTES))
        except InvalidInput:
            raise
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"it is not JSON ({error})") from None
        yield store.converted(document, dict[str, Any])
    except InvalidInput as error:
        raise InvalidInput(f"cannot read {path}: {error}") from None
    evidence.paths.add(path.resolve())


def _told_apart(workloads: Sequence[Comparison]) -> Iterator[Comparison]:
    seen: Counter[tuple[str, str, str]] = Counter()
    for each in workloads:
        seen[key := (each.system, each.machine, each.name)] += 1
        yield each if seen[key] == 1 else replace(each, name=f"{each.name}, run {seen[key]}")
