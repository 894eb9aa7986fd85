"""Gives each revision fresh processes at each restart, and runs its discovery and its caches."""

import random
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from optidyno.harness.builds.builder import Build, Builder
from optidyno.harness.gate import suites
from optidyno.harness.gate.cases import Case, cases_of
from optidyno.harness.gate.sampling.processes import START_SECONDS, Failure, Server

_CACHE_SEED = 0


@dataclass(eq=False)
class Revision:
    """A built commit or working tree, with the suite to run on it."""

    build: Build
    suite: Path
    builder: Builder
    caches: dict[str, Path | Failure] = field(default_factory=dict)
    """The folder that each `setup_cache` filled."""

    @cached_property
    def placed(self) -> suites.PlacedSuite:
        return suites.place(self.suite, self.build, self.builder)

    def timeout(self, case: Case | None = None) -> float:
        """For one request about that case, or with none, for importing the suite."""
        default = float(self.builder.project.config.default_benchmark_timeout)
        if case is None:
            return max(default, START_SECONDS)
        return float(case.benchmark["timeout"] or default) * len(case.indexes)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.build.folder / "tmp"))


@dataclass(frozen=True)
class Launcher:
    """What interpreters are run under, and how many times as long they may then take."""

    command: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    slowdown: float = 1


PLAINLY = Launcher()


class Restart:
    """One set of fresh interpreters. They share a hash seed, and each has its own memory layout."""

    def __init__(self, draws: random.Random, launcher: Launcher = PLAINLY) -> None:
        self._draws, self._launcher = draws, launcher
        self._hash_seed = draws.randrange(1, 2**32)
        self._servers: dict[tuple[Revision, str], Server] = {}

    def close(self) -> None:
        for server in self._servers.values():
            server.close()

    def server(self, revision: Revision, preload: str = "") -> Server:
        """It starts in the background. `preload` names a module to import before any fork."""
        if revision.builder.project.config.launch_method == "spawn":
            preload = ""
        server = self._servers.get((revision, preload))
        if server is None or not server.is_open:
            variables = {
                "PYTHONHASHSEED": str(self._hash_seed),
                "_GATE_PADDING": "x" * self._draws.randrange(4096),
            }
            placed = revision.placed
            variables |= placed.variables | self._launcher.variables
            arguments = placed.arguments(preload)
            server = Server(revision.build, arguments, variables, self._launcher.command)
            self._servers[revision, preload] = server
        return server

    @contextmanager
    def worker(
        self, revision: Revision, timeout: float, folder: Path | None = None, preload: str = ""
    ) -> Iterator[Server]:
        """A server, with a new worker that runs in `folder`, or else in an empty one."""
        server = self.server(revision, preload)
        timeout *= self._launcher.slowdown
        server.timeout = max(timeout, revision.timeout())
        server.start_worker()
        server.timeout, home = timeout, folder or revision.new_folder()
        try:
            server.ask("enter", folder=str(home))
            yield server
        except BaseException:
            server.close()
            raise
        server.end_worker()
        if folder is None:
            shutil.rmtree(home, ignore_errors=True)

    def cache_folder(self, revision: Revision, case: Case) -> Path | None:
        """Runs the case's `setup_cache`, if it has one, the first time that a side needs it."""
        key = case.benchmark["cache_key"]
        if key is None:
            return None
        if key not in revision.caches:
            folder = revision.new_folder()
            timeout = max(case.benchmark["cache_timeout"], revision.timeout(case))
            try:
                with self.worker(revision, timeout, folder) as worker:
                    worker.ask("fill_cache", place=case.benchmark["place"], seed=_CACHE_SEED)
                revision.caches[key] = folder
            except Failure as failure:
                if failure.is_skip:  # asv_runner runs this one benchmark's own setup there too
                    raise
                revision.caches[key] = Failure(f"{failure} in setup_cache", failure.output)
        outcome = revision.caches[key]
        if isinstance(outcome, Failure):
            raise outcome
        return outcome

    def discover(self, revision: Revision) -> tuple[dict[str, Case], dict[str, str]]:
        """The cases by name, and the traceback of each module or benchmark that did not load."""
        fatal: dict[str, str] = {}
        while True:
            folder = revision.new_folder()
            (importing := folder / "importing").touch()
            try:
                with self.worker(revision, revision.timeout(), folder) as worker:
                    found = worker.ask("discover", avoid=list(fatal), progress=str(importing))
                break
            except Failure as failure:
                # An import ended the process or hung, so go again without that module.
                module = importing.read_text() or revision.suite.name
                fatal[module] = f"{failure.output}\n{failure}"
                if module == revision.suite.name:
                    return {}, fatal
        cases = (case for benchmark in found["benchmarks"] for case in cases_of(benchmark))
        return {case.name: case for case in cases}, found["failures"] | fatal
