"""Runs the asv suite on chosen commits with no network, and stores the results as asv does."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asv import util
from asv.benchmarks import Benchmarks
from asv.console import log
from asv.environment import ExistingEnvironment
from asv.machine import Machine
from asv.results import Results
from asv.runner import run_benchmarks

from optidyno.errors import InvalidInput
from optidyno.files import check_writable, write_atomically
from optidyno.harness import asv_config, commits, machine, snapshots
from optidyno.harness.building import BuildFailed, Installation, environment_with, search_path

CONFIG = Path("asv.conf.json")
_WHERE_IS = (
    "import importlib, json, sys; print(json.dumps(importlib.import_module(sys.argv[1]).__file__))"
)


@dataclass(frozen=True)
class Recording:
    commit: str
    path: Path | None
    problem: str | None


def record(specs: list[str], pattern: str | None, name: str | None) -> Iterator[Recording]:
    """Run it beside asv.conf.json. One commit's failure does not stop the rest."""
    if not CONFIG.is_file():
        raise InvalidInput(f"there is no {CONFIG} here; run this at the top of a checkout")
    config = asv_config.load(CONFIG)
    description = machine.describe() | ({"machine": name} if name is not None else {})
    if not re.fullmatch(r"\w[\w.+-]*", description["machine"]):
        raise InvalidInput("a machine name may hold only letters, digits and . _ + -")
    try:
        re.compile(pattern or "")
    except re.error as error:
        raise InvalidInput(f"{pattern!r} is not a regular expression: {error}") from None
    hashes = commits.resolve(Path(config.repo), specs)
    Path(config.results_dir).mkdir(parents=True, exist_ok=True)
    check_writable(Path(config.results_dir, "benchmarks.json"))
    log.enable()
    for commit in hashes:
        try:
            yield _record_one(config, commit, description, pattern)
        except (BuildFailed, util.UserError) as error:
            yield Recording(commit, None, str(error))
        log.flush()


def _record_one(
    config: Any, commit: str, description: dict[str, str], pattern: str | None
) -> Recording:
    repository = Path(config.repo)
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        top = repository / commits.git(repository, "rev-parse", "--show-cdup")
        snapshots.copy_commit(top, commit, source)
        source /= commits.git(repository, "rev-parse", "--show-prefix")
        with Installation(
            f"commit {commit[:8]}", source / config.repo_subdir, Path(scratch)
        ) as pip:
            site = pip.wait(config.install_timeout)
        with environment_with(search_path(site)):
            _check_loaded(config.project, site, Path(config.benchmark_dir).resolve().parent)
            environment = ExistingEnvironment(config, "same", {}, {})
            suite = Benchmarks.discover(
                config, _NoRepository(), [environment], [commit], regex=pattern
            )
            if not suite:
                raise InvalidInput(f"no benchmark matches {pattern!r}")
            milliseconds = 1000 * int(commits.git(repository, "show", "-s", "--format=%ct", commit))
            # asv's own name for this environment would hold the interpreter's path.
            python = "{}.{}".format(*sys.version_info)
            results = Results(
                description | {"python": python},
                {},
                commit,
                milliseconds,
                python,
                f"existing-py{python}",
                {},
            )
            results.load_data(config.results_dir)
            log.set_nitems(len(suite))
            run_benchmarks(
                suite,
                environment,
                results,
                show_stderr=True,
                record_samples=True,
                launch_method="spawn",
            )
        path = _store(config, suite, results, description, Path(scratch, "results"))
    failed = sorted(name for name, status in results.errcode.items() if status)
    return Recording(
        commit, path, f"these benchmarks failed: {', '.join(failed)}" if failed else None
    )


def _check_loaded(package: str, site: Path, suite_parent: Path) -> None:
    """Imports the package as a benchmark will: asv puts the suite's parent folder first."""
    done = subprocess.run(
        [sys.executable, "-c", _WHERE_IS, package], cwd=suite_parent, capture_output=True, text=True
    )
    if done.returncode:
        raise BuildFailed(
            f"{package} does not import: {done.stderr.strip().rpartition(chr(10))[2]}"
        )
    loaded = json.loads(done.stdout.splitlines()[-1])
    if not loaded or not Path(loaded).resolve().is_relative_to(site.resolve()):
        raise BuildFailed(f"the benchmarks would load {loaded} instead of the commit's own code")


class _NoRepository:
    """Discovery falls back on other commits to install, and here there is only the one."""

    def get_hash_from_name(self, branch: str | None) -> None:
        return None


def _store(config: Any, suite: Any, results: Any, description: dict[str, str], draft: Path) -> Path:
    """asv writes files in place, so let it write to a draft folder and move them from there."""
    results.save(str(draft))
    (written,) = (path.relative_to(draft) for path in draft.rglob("*.json"))
    util.write_json(
        str(draft / written.parent / "machine.json"), dict(description), Machine.api_version
    )
    final, config.results_dir = Path(config.results_dir), str(draft)
    try:
        suite.save()
    finally:
        config.results_dir = str(final)
    (final / written.parent).mkdir(exist_ok=True)
    for name in ("benchmarks.json", written.parent / "machine.json", written):
        write_atomically(final / name, (draft / name).read_text(encoding="utf-8"))
    return final / written
